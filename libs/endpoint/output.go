package endpoint

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/stream"
)

// closeGrace is how long clients that are behind get to catch up when an output closes.
var closeGrace = 5 * time.Second

// Output writes a stream to an endpoint.
//
// It goes at the pace of its fastest consumer, and while it has none, it waits. A client
// that falls far behind that pace misses samples, and stalls nobody. A file is a consumer too.
type Output struct{ to destination }

// destination is an output's work, as Output's methods describe it.
type destination interface {
	write(context.Context, *stream.Sample) error
	offer(*stream.Sample)
	hurry()
	flush(context.Context) error
	counts() Stats
	close(context.Context) error
}

// streamed is an output that writes one stream of bytes to each of its clients.
type streamed struct {
	*fanout
	endpoint   Endpoint
	disconnect context.CancelFunc
	finished   chan struct{}
}

// Open starts an output, which runs until it is closed. A file is appended to.
func Open(ctx context.Context, e Endpoint, opts Options) (*Output, error) {
	opts = opts.about("output", e)
	ctx = context.WithoutCancel(ctx) // A step that is told to stop still has its queues to write.
	var to destination
	err := e.security.checkFiles()
	if err == nil && e.sink != nil {
		to, err = openBatched(ctx, e, opts)
	} else if err == nil {
		to, err = openStreamed(ctx, e, opts)
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", e, err)
	}
	return &Output{to}, nil
}

func openStreamed(ctx context.Context, e Endpoint, opts Options) (*streamed, error) {
	ctx, disconnect := context.WithCancel(ctx)
	o := &streamed{endpoint: e, fanout: newFanout(e.format, opts), disconnect: disconnect, finished: make(chan struct{})}
	run, err := o.connect(ctx, opts)
	if err != nil {
		disconnect()
		return nil, err
	}
	go func() {
		defer close(o.finished)
		run()
	}()
	return o, nil
}

// connect does what can fail at once, and returns the rest of the work.
func (o *streamed) connect(ctx context.Context, opts Options) (run func(), err error) {
	e, f, access := o.endpoint, o.fanout, o.endpoint.access(opts)
	switch e.scheme {
	case schemeStd:
		return o.writeLocal(ctx, sendTo(os.Stdout), func() error { return nil }), nil
	case schemeFile:
		file := &outputFile{endpoint: e, log: opts.Log}
		if err := file.open(); err != nil {
			return nil, err
		}
		return o.writeLocal(ctx, file.send, file.close), nil
	case schemeTCP:
		link := opts.Links.Add(e.String(), false)
		toPeer := func(conn net.Conn) error {
			if err := access.identify(ctx, conn); err != nil {
				return err
			}
			defer link.Connect()()
			return f.serveConn(ctx, conn)
		}
		return func() { retry(ctx, opts.Log, func() error { return access.dial(ctx, toPeer) }) }, nil
	default:
		listener, err := access.Listen(ctx)
		serve := func(ctx context.Context, serve func(context.Context, *fanout) error) error { return serve(ctx, f) }
		return func() { serveClients(ctx, access, listener, serve) }, err
	}
}

// writeLocal has no peer to wait for and none to replace: it joins at once, and its failure is the output's.
func (o *streamed) writeLocal(ctx context.Context, send sender, finish func() error) func() {
	f := o.fanout
	c := f.join(silent, nil)
	return func() {
		defer f.leave(c)
		if err := errors.Join(f.serve(ctx, c, send), finish()); err != nil {
			f.update(func() { f.failure = fmt.Errorf("write %s: %w", o.endpoint, err) })
		}
	}
}

// Write queues a copy of s. Unless the output is live, it waits until a client is ready or ctx ends.
func (o *Output) Write(ctx context.Context, s *stream.Sample) error {
	return o.to.write(ctx, s)
}

// Offer queues a copy of s for whoever happens to be listening. It never waits.
func (o *Output) Offer(s *stream.Sample) { o.to.offer(s) }

// Hurry is for a step that has to finish. Write then waits only for a consumer that is far behind, and soon not at all.
func (o *Output) Hurry() { o.to.hurry() }

// Flush waits until the fastest consumer has taken all that was written.
func (o *Output) Flush(ctx context.Context) error { return o.to.flush(ctx) }

// Loss is the dropping of some samples.
type Loss struct {
	At     time.Time
	Reason string
}

// Stats are an output's counts.
type Stats struct {
	// Samples were written to the output, and Bytes to all its clients.
	Samples, Bytes uint64
	// Dropped counts the samples that were not delivered, once for each consumer that missed them.
	Dropped uint64
	// Resent counts the samples that took more than one attempt, and so may have arrived twice.
	Resent uint64
	// LastLoss leaves out what a live output drops while it has no consumer: nobody may be meant to read it.
	LastLoss Loss
	Connects uint64
	// Queued is the samples that wait for the slowest consumer, or for the next to come.
	Queued int
	// Clients are the Consumers, and those that only observe.
	Clients, Consumers int
	// Waiting is set while a Write waits.
	Waiting bool
}

// Stats returns the counts so far.
func (o *Output) Stats() Stats { return o.to.counts() }

func (o *streamed) counts() Stats {
	f := o.fanout
	f.mu.Lock()
	defer f.mu.Unlock()
	stats := f.stats
	stats.Clients, stats.Queued = len(f.clients), int(f.backlog.head-f.taken)
	for _, c := range f.clients {
		if c.consumes() {
			stats.Consumers, stats.Queued = stats.Consumers+1, max(stats.Queued, int(f.behind(c)))
		}
	}
	return stats
}

// Close writes what is queued and disconnects. It waits for the fastest consumer until ctx ends, and then gives
// all that are still behind a few seconds more. A file that lacks a sample is an error.
func (o *Output) Close(ctx context.Context) error { return o.to.close(ctx) }

func (o *streamed) close(ctx context.Context) error {
	f := o.fanout
	f.update(func() { f.ended = true })
	_ = f.flush(ctx) // What is left is counted below.
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeGrace)
	defer cancel()
	f.drain(grace)
	o.disconnect()
	if o.endpoint.Local() && grace.Err() != nil {
		// A write to a full pipe cannot be interrupted, so there is no point in waiting for it.
		return fmt.Errorf("write %s: gave up after %v with samples unwritten", o.endpoint, closeGrace)
	}
	<-o.finished

	stats := o.counts()
	if stats.Dropped > 0 {
		f.log.Warn("Closed after dropping samples", zap.Uint64("total", stats.Dropped))
	}
	if f.failure == nil && stats.Dropped > 0 && o.endpoint.Local() {
		return fmt.Errorf("write %s: %d of %d samples were dropped, the last because of this: %s", o.endpoint, stats.Dropped, stats.Samples, stats.LastLoss.Reason)
	}
	return f.failure
}
