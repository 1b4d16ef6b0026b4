// Package push is what remote write and OTLP have in common: requests that carry series, and that are answered.
package push

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/endpoint/gather"
)

const (
	// MaxBody is the most bytes in a request, packed and unpacked. It is what OTLP recommends.
	MaxBody = 20 << 20
	// Timeout is how long a request may take to arrive, or to be answered.
	Timeout = 30 * time.Second
	// Patience is how long a request waits for its turn. A Collector gives up after five seconds, and would not learn why.
	Patience = 3 * time.Second
	// Pause is what a sender is asked to wait before it tries again.
	Pause = time.Second

	defaultMaxSeries = 250_000
	tick             = 100 * time.Millisecond
)

var (
	// ErrBusy means that nothing of a request was taken, and that it should be sent again.
	ErrBusy = errors.New("the step is behind or stopping; try again")
	// ErrLargeBody is for a request past MaxBody.
	ErrLargeBody = fmt.Errorf("%w: the limit is %d MiB, packed and unpacked", gather.ErrTooLarge, MaxBody>>20)
)

// ParseInput reads the parameters that say how to gather. Those that are also allowed are left to the caller.
func ParseInput(address endpoint.Address, options *gather.Options, also ...string) (url.Values, error) {
	query, err := address.Parameters(append(also, "rates", "wait", "tolerance", "max_series")...)
	if err != nil {
		return nil, err
	}
	if address.URL.Port() == "" {
		return nil, errors.New("it needs a port to listen on")
	}
	if query.Has("rates") {
		if options.Rates, err = strconv.ParseBool(query.Get("rates")); err != nil {
			return nil, errors.New("rates is true or false")
		}
	}
	for name, duration := range map[string]*time.Duration{"wait": &options.Wait, "tolerance": &options.Tolerance} {
		if query.Has(name) {
			if *duration, err = time.ParseDuration(query.Get(name)); err != nil || *duration < 0 || *duration > 10*time.Minute {
				return nil, fmt.Errorf("%s is a duration from 0s to 10m", name)
			}
		}
	}
	options.MaxSeries = defaultMaxSeries
	if query.Has("max_series") {
		if options.MaxSeries, err = strconv.Atoi(query.Get("max_series")); err != nil || options.MaxSeries < 100 || options.MaxSeries > 100_000_000 {
			return nil, errors.New("max_series is a number from 100 to 100000000")
		}
	}
	return query, nil
}

// Intake gathers the requests of one input, one at a time, and delivers the samples.
//
// A request is answered once its points are gathered, and not when they are passed on: Prometheus sends the rest of a
// scrape only after that answer. The next request is taken when the step has handled the samples that were finished.
type Intake struct {
	*endpoint.Inlet
	gatherer *gather.Gatherer
	batch    gather.Batch
	jobs     chan job
	stopped  <-chan struct{}

	late                 int
	lateLog, rejectedLog rate.Sometimes
}

// Outcome says what became of a request's points.
type Outcome struct {
	Taken int
	gather.Rejection
}

type job struct {
	decode  func(*gather.Batch) error
	outcome *Outcome
	done    chan error
}

// Run gathers what serve takes, until ctx ends. serve has to return soon after its own context has.
func Run(ctx context.Context, in *endpoint.Inlet, options gather.Options, serve func(context.Context, *Intake) error) error {
	group, ctx := errgroup.WithContext(ctx)
	t := &Intake{Inlet: in, gatherer: gather.New(options), jobs: make(chan job), stopped: ctx.Done()}
	t.lateLog.Interval, t.rejectedLog.Interval = time.Minute, time.Minute
	group.Go(func() error { return serve(ctx, t) })
	group.Go(t.gather)
	return group.Wait()
}

// Take has a request decoded and gathered. No two calls of decode overlap. With an error, nothing was taken.
func (t *Intake) Take(ctx context.Context, decode func(*gather.Batch) error) (outcome Outcome, err error) {
	j := job{decode, &outcome, make(chan error, 1)}
	select {
	case t.jobs <- j:
		err = <-j.done
		return outcome, err
	case <-time.After(Patience):
	case <-t.stopped:
	case <-ctx.Done():
	}
	return outcome, ErrBusy
}

func (t *Intake) gather() (err error) {
	// Ticks are lost while the step is behind. So no sample gives up on points that we are holding back ourselves.
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for err == nil {
		select {
		case j := <-t.jobs:
			j.done <- t.add(j)
		case <-ticker.C:
			t.gatherer.Advance(tick)
		case <-t.stopped:
			return t.finish()
		}
		err = t.deliver()
	}
	_ = t.finish() // The step has ended, and knows why. This only tells of the loss.
	return err
}

func (t *Intake) finish() error {
	t.gatherer.Flush()
	return t.deliver()
}

func (t *Intake) add(j job) error {
	b := &t.batch
	defer b.Reset()
	if err := j.decode(b); err != nil {
		return err
	}
	undecoded := b.Count
	t.gatherer.Add(b)
	*j.outcome = Outcome{len(b.Points) - (b.Count - undecoded), b.Rejection}
	if b.Count > 0 {
		t.Link.Bad.Add(1)
		t.rejectedLog.Do(func() {
			t.Log.Warn("Rejecting some points of a request", zap.Int("points", b.Count), zap.Error(b.Cause))
		})
	}
	return nil
}

func (t *Intake) deliver() error {
	samples, late := t.gatherer.Take()
	if late > 0 {
		t.late += late
		t.lateLog.Do(func() {
			t.Log.Warn("Passing late points on in samples of their own; raise the input's wait", zap.Int("total", t.late))
		})
	}
	for i := range samples {
		if err := t.Deliver(&samples[i]); err != nil {
			t.Log.Warn("Losing gathered samples, as the step takes no more", zap.Int("samples", len(samples)-i))
			return err
		}
	}
	return nil
}
