package endpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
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
// It goes at the pace of its fastest client, and while it has none, it waits. A client
// that falls far behind that pace misses samples, and stalls nobody. A file is a client too.
type Output struct {
	endpoint   Endpoint
	fanout     *fanout
	disconnect context.CancelFunc
	finished   chan struct{}
}

// Open starts an output, which runs until it is closed. A file is appended to.
func Open(ctx context.Context, e Endpoint, opts Options) (*Output, error) {
	opts = opts.about("output", e)
	// A step that is told to stop still has its queues to write.
	ctx, disconnect := context.WithCancel(context.WithoutCancel(ctx))
	o := &Output{endpoint: e, fanout: newFanout(e.format, opts), disconnect: disconnect, finished: make(chan struct{})}
	run, err := o.connect(ctx, opts)
	if err != nil {
		disconnect()
		return nil, fmt.Errorf("open %s: %w", e, err)
	}
	go func() {
		defer close(o.finished)
		run()
	}()
	return o, nil
}

// connect does what can fail at once, and returns the rest of the work.
func (o *Output) connect(ctx context.Context, opts Options) (run func(), err error) {
	e, f := o.endpoint, o.fanout
	serve := func(ctx context.Context, w io.Writer) error { return f.serve(ctx, f.join(), w) }
	switch e.scheme {
	case schemeStd:
		return o.writeLocal(ctx, os.Stdout, func() error { return nil }), nil
	case schemeFile:
		file, err := openForAppend(e, opts.Log)
		if err != nil {
			return nil, err
		}
		return o.writeLocal(ctx, file, file.Close), nil
	case schemeTCP:
		link := opts.Links.Add(e.String(), false)
		toPeer := func(conn net.Conn) error {
			defer link.Connect()()
			return whileConnected(ctx, conn, serve)
		}
		return func() { retry(ctx, opts.Log, func() error { return dial(ctx, e, opts.Log, toPeer) }) }, nil
	default:
		listener, err := listen(ctx, e, opts)
		return func() { serveClients(ctx, e, listener, opts.Log, serve) }, err
	}
}

// writeLocal has no peer to wait for and none to replace: it joins at once, and its failure is the output's.
func (o *Output) writeLocal(ctx context.Context, w io.Writer, finish func() error) func() {
	f := o.fanout
	c := f.join()
	return func() {
		if err := errors.Join(f.serve(ctx, c, w), finish()); err != nil {
			f.update(func() { f.failure = fmt.Errorf("write %s: %w", o.endpoint, err) })
		}
	}
}

// Write queues a copy of s. Unless the output is live, it waits until a client is ready or ctx ends.
func (o *Output) Write(ctx context.Context, s *stream.Sample) error {
	return o.fanout.write(ctx, s)
}

// Offer queues a copy of s for whoever happens to be listening. It never waits.
func (o *Output) Offer(s *stream.Sample) {
	o.fanout.mu.Lock()
	defer o.fanout.mu.Unlock()
	o.fanout.enqueue(s)
}

// Hurry makes the output live from now on, for a step that has to finish.
func (o *Output) Hurry() { o.fanout.update(func() { o.fanout.live = true }) }

// Flush waits until the fastest client has been sent all that was written.
func (o *Output) Flush(ctx context.Context) error { return o.fanout.flush(ctx) }

// Stats are an output's counts.
type Stats struct {
	// Samples were written to the output, and Bytes to all its clients.
	Samples, Bytes uint64
	// Dropped counts the samples that were not delivered, once for each client that missed them.
	Dropped  uint64
	Connects uint64
	// Queued is the samples that wait for the slowest of the Clients.
	Queued, Clients int
	// Waiting is set while a Write waits.
	Waiting bool
}

// Stats returns the counts so far.
func (o *Output) Stats() Stats {
	f := o.fanout
	f.mu.Lock()
	defer f.mu.Unlock()
	stats := f.stats
	stats.Clients = len(f.clients)
	for c := range f.clients {
		stats.Queued = max(stats.Queued, c.queued+c.sending)
	}
	return stats
}

// Close writes what is queued and disconnects. It waits for the fastest client
// until ctx ends, and then gives all that are still behind a few seconds more.
func (o *Output) Close(ctx context.Context) error {
	f := o.fanout
	f.end(ctx)
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeGrace)
	defer cancel()
	f.drain(grace)
	o.disconnect()
	if o.endpoint.Local() && grace.Err() != nil {
		// A write to a full pipe cannot be interrupted, so there is no point in waiting for it.
		return fmt.Errorf("write %s: gave up after %v with samples unwritten", o.endpoint, closeGrace)
	}
	<-o.finished

	if dropped := o.Stats().Dropped; dropped > 0 {
		f.log.Warn("Closed after dropping samples", zap.Uint64("total", dropped))
	}
	return f.failure
}
