package endpoint

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"bitflow.com/bitflow/libs/stream"
)

// Inlet is the step, as a [Source] sees it. Its methods may be called from any goroutine.
type Inlet struct {
	*Access
	// Log names the endpoint.
	Log *zap.Logger
	// Link is for Connect, which a listener holds for as long as it listens, and for Bytes. Deliver counts the samples.
	Link *Link
	// Consumer is the name of the step, or empty outside a pod.
	Consumer string
	// Dialect is how to read CSV that is ambiguous.
	Dialect stream.Dialect
	// Lasting ends a few seconds after a planned stop, and at once with any other end of Receive's context.
	Lasting context.Context

	in     input
	badLog rate.Sometimes
}

func (in input) inlet() *Inlet {
	return &Inlet{
		Access: in.access(in.opts), Log: in.opts.Log, Link: in.link, Consumer: in.opts.Consumer, Dialect: in.opts.Dialect, Lasting: in.aborted,
		in: in, badLog: rate.Sometimes{First: 3, Interval: 10 * time.Second},
	}
}

// Deliver has the step handle a sample, and so blocks while the step or its output is behind. The step may change the
// sample and its values, but does not keep them. After an error the step takes no more: acknowledge nothing further.
func (i *Inlet) Deliver(s *stream.Sample) error {
	i.Link.Samples.Add(1)
	return i.in.deliver(Origin{Input: i.in.position, Source: i.Link.Name}, s)
}

// Passed returns once the output's receiver has taken all that the step has emitted so far. It waits for no checkpoint,
// so it suits a sender that waits for its answer.
func (i *Inlet) Passed(ctx context.Context) error {
	if i.in.opts.Settle == nil {
		return nil
	}
	return i.in.opts.Settle(ctx)
}

// Secured returns nil once a crash can no longer undo the samples that had been delivered when it called mark: their
// results are passed on, and the step's state is in a checkpoint if it takes any. That may take a checkpoint interval,
// so go on delivering meanwhile. Closing urgent asks for the checkpoint now. mark must not block.
func (i *Inlet) Secured(ctx context.Context, urgent <-chan struct{}, mark func()) error {
	if i.in.opts.Secure == nil {
		mark()
		return i.Passed(ctx)
	}
	return i.in.opts.Secure(ctx, urgent, mark)
}

// Bad counts a message that cannot be read, and logs some of them.
func (i *Inlet) Bad(cause error) {
	total := i.Link.Bad.Add(1)
	i.Link.SetProblem(cause)
	i.badLog.Do(func() { i.Log.Warn("Skipping a bad message", zap.Error(cause), zap.Uint64("total", total)) })
}

// Retry repeats attempt, with a growing pause, until it returns nil or ctx ends. It logs each new error.
// One that is [Refused] also makes the step degraded.
func (i *Inlet) Retry(ctx context.Context, attempt func() error) {
	retry(ctx, i.Log, func() error {
		err := attempt()
		if IsRefused(err) {
			err = fmt.Errorf("%w: %w", errRefused, err)
		}
		return i.in.attempted(err)
	})
}
