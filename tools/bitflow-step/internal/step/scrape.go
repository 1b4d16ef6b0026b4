package step

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflow-step/internal/scrape"
)

const (
	// longestTick is how long a stop or a region's checkpoint may have to wait for its turn.
	longestTick = 100 * time.Millisecond
	// targetGap spreads many targets over the interval, so that their pages are not all in memory at once.
	targetGap = 20 * time.Millisecond
	// seriesGap spreads the samples of a page that is split. The output would drop the end of a burst, and so always the same.
	seriesGap = 10 * time.Microsecond
)

// Scrape emits a sample of each endpoint after every interval.
type Scrape struct {
	scrape.Options
	scrape.Tagging
	Inputs []scrape.Input
	Client *http.Client
}

// scraper has a goroutine for each input and each target, so that none waits for another. They hand
// their results to Tick, because a region takes its checkpoints between the calls of a step.
type scraper struct {
	Scrape
	rt      *sdk.Runtime
	shared  *scrape.Scraper
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	start   sync.Once

	lists   chan listed
	samples chan scraped
	sources [][]endpoint.Entry // for each input
	targets map[targetKey]context.CancelFunc
}

type listed struct {
	input   int
	sources []endpoint.Entry
}

type scraped struct {
	*stream.Sample
	// gone is closed once the target is no longer listed.
	gone <-chan struct{}
}

type targetKey struct {
	url  string
	tags stream.Tags
}

// New implements [sdk.Factory].
func (s Scrape) New(rt *sdk.Runtime) (sdk.Step, error) {
	step := &scraper{
		Scrape: s, rt: rt, shared: scrape.New(s.Options, s.Client),
		lists: make(chan listed), samples: make(chan scraped), sources: make([][]endpoint.Entry, len(s.Inputs)),
	}
	step.ctx, step.cancel = context.WithCancel(rt.Context())
	return step, nil
}

func (s *scraper) Tick(time.Time) (time.Duration, error) {
	s.start.Do(func() {
		for i := range s.Inputs {
			s.running.Go(func() { s.follow(i) })
		}
	})
	select {
	case list := <-s.lists:
		s.sources[list.input] = list.sources
		s.updateTargets()
	case result := <-s.samples:
		select {
		case <-result.gone:
		default:
			return 0, s.rt.Emit(result.Sample)
		}
	case <-time.After(longestTick):
	}
	return 0, nil
}

func (s *scraper) Close() error {
	s.cancel()
	s.running.Wait()
	return nil
}

// follow keeps Tick up to date on the sources of an input.
func (s *scraper) follow(input int) {
	in := s.Inputs[input]
	link, beat := link{rt: s.rt, name: in.String()}, beat{interval: s.Interval}
	for {
		began := time.Now()
		sources, err := in.Sources(s.ctx)
		if err == nil { // Unknown is not empty: the sources are most likely still there.
			handOver(s.ctx, s.lists, listed{input, sources})
		}
		if !in.IsList || s.ctx.Err() != nil {
			return
		}
		link.report(err)
		if !sleep(s.ctx, beat.next(began)) {
			return
		}
	}
}

func (s *scraper) updateTargets() {
	gone := s.targets
	s.targets = map[targetKey]context.CancelFunc{}
	var added []func(delay time.Duration)
	var refusal string
	defer func() { s.rt.SetDegraded("UnreadableSource", refusal) }()
	for _, source := range slices.Concat(s.sources...) {
		in, err := scrape.ParseInput(source.URL)
		if err == nil && in.IsList {
			err = errors.New("a source list cannot name another list")
		}
		key := targetKey{source.URL, s.Tags(source, in.String())}
		if err == nil {
			key.url = in.URL
		} else if refusal == "" {
			refusal = "a source cannot be read: " + err.Error()
		}
		if s.targets[key] != nil {
			continue
		}
		s.targets[key] = gone[key]
		if s.targets[key] != nil {
			delete(gone, key)
			continue
		}
		ctx, cancel := context.WithCancel(s.ctx)
		s.targets[key] = cancel
		if err != nil {
			s.running.Go(func() { s.refuse(ctx, err) })
		} else {
			added = append(added, func(delay time.Duration) { s.scrape(ctx, s.shared.Target(key.url, key.tags), in.String(), delay) })
		}
	}
	for _, cancel := range gone {
		cancel()
	}
	for i, run := range added {
		s.running.Go(func() { run(time.Duration(i) * min(targetGap, s.Interval/time.Duration(len(added)))) })
	}
}

// refuse has an entry that is no target count against the pod's connectivity for as long as it is listed.
func (s *scraper) refuse(ctx context.Context, err error) {
	link := link{rt: s.rt, name: err.Error()}
	link.report(err)
	<-ctx.Done()
	s.rt.ForgetConnection(link.name)
}

func (s *scraper) scrape(ctx context.Context, target *scrape.Target, name string, delay time.Duration) {
	defer s.rt.ForgetConnection(name)
	link, beat := link{rt: s.rt, name: name}, beat{interval: s.Interval}
	for sleep(ctx, delay) {
		began := time.Now()
		samples, err := target.Scrape(ctx)
		if ctx.Err() != nil {
			return
		}
		link.report(err)
		due := time.Now()
		for _, sample := range samples {
			sleep(ctx, time.Until(due))
			handOver(ctx, s.samples, scraped{sample, ctx.Done()})
			due = due.Add(min(time.Duration(len(sample.Values))*seriesGap, s.Interval/time.Duration(2*len(samples))))
		}
		delay = beat.next(began)
	}
}

func handOver[T any](ctx context.Context, to chan<- T, value T) {
	select {
	case to <- value:
	case <-ctx.Done():
	}
}

// sleep reports whether ctx has lasted that long.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
