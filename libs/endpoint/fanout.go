package endpoint

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"bitflow.com/bitflow/libs/stream"
)

const (
	// paceBacklog is the queue size from which a client no longer asks for more.
	paceBacklog = 64 << 10
	// maxBacklog is the queue size from which a client misses samples. It is far above
	// paceBacklog, so that clients of about the same speed lose nothing to jitter.
	maxBacklog = 4 << 20
	// minBacklogSamples raises that for a stream in which one sample, with its header, may be larger.
	minBacklogSamples = 3
)

var errTooSlow = errors.New("a client is too slow")

// fanout gives each sample to the queue of every client, at the pace of the fastest.
// Each queue is a stream of its own, so a client that joins late or misses samples still gets the right headers.
type fanout struct {
	format stream.Format
	log    *zap.Logger

	mu      sync.Mutex
	changed *sync.Cond // whenever a field below has
	clients map[*client]struct{}
	live    bool
	ended   bool  // no more samples will come
	served  bool  // some client has had the stream up to its end
	failure error // why no more samples can be taken
	stats   Stats
	dropLog rate.Sometimes
}

type client struct {
	writer  *stream.Writer // into queue
	queue   bytes.Buffer
	queued  int // samples in queue
	sending int // samples taken from queue, and not yet written
	largest int // bytes that one sample has taken
}

// add queues a sample, unless the client is too far behind.
func (c *client) add(s *stream.Sample) error {
	backlog := c.queue.Len()
	if backlog >= max(maxBacklog, minBacklogSamples*c.largest) {
		return errTooSlow
	}
	if err := c.writer.Write(s); err != nil {
		return err
	}
	c.queued++
	c.largest = max(c.largest, c.queue.Len()-backlog)
	return nil
}

func newFanout(format stream.Format, opts Options) *fanout {
	f := &fanout{
		format:  format,
		live:    opts.Live,
		log:     opts.Log,
		clients: map[*client]struct{}{},
		dropLog: rate.Sometimes{Interval: time.Minute},
	}
	f.changed = sync.NewCond(&f.mu)
	return f
}

func (f *fanout) write(ctx context.Context, s *stream.Sample) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.live && !f.wanted() {
		f.stats.Waiting = true
		err := f.await(ctx, func() bool { return f.live || f.wanted() || f.failure != nil })
		f.stats.Waiting = false
		if err != nil {
			f.drop(1, "the step stopped while no client was ready")
			return err
		}
	}
	if f.failure != nil {
		return f.failure
	}
	if len(f.clients) == 0 {
		f.drop(1, "no client is connected")
	}
	f.enqueue(s)
	return nil
}

// enqueue is called with mu held.
func (f *fanout) enqueue(s *stream.Sample) {
	f.stats.Samples++
	for c := range f.clients {
		if err := c.add(s); err != nil {
			f.drop(1, err.Error())
		}
	}
	f.changed.Broadcast()
}

func (f *fanout) wanted() bool {
	for c := range f.clients {
		if c.queue.Len() < paceBacklog {
			return true
		}
	}
	return false
}

// join adds a client, which must then be passed to serve.
func (f *fanout) join() *client {
	c := new(client)
	c.writer = stream.NewWriter(&c.queue, f.format)
	f.update(func() {
		f.clients[c] = struct{}{}
		f.stats.Connects++
	})
	return c
}

// serve writes the queue of c to w. It returns nil once the stream has ended and all is written.
// Whatever is queued goes out at once, so an idle stream needs no flush and a busy one is batched.
func (f *fanout) serve(ctx context.Context, c *client, w io.Writer) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.changed.Broadcast()
	defer func() {
		delete(f.clients, c)
		f.drop(c.queued+c.sending, "a client went away")
	}()

	var batch bytes.Buffer
	for {
		if err := f.await(ctx, func() bool { return c.queued > 0 || f.ended }); err != nil {
			return err
		}
		if c.queued == 0 {
			f.served = true
			return nil
		}
		batch, c.queue = c.queue, batch
		c.sending, c.queued = c.queued, 0
		f.changed.Broadcast()

		f.mu.Unlock()
		written, err := batch.WriteTo(w)
		if batch.Cap() > 2*maxBacklog { // It has held a large header, which may never come again.
			batch = bytes.Buffer{}
		}
		f.mu.Lock()
		f.stats.Bytes += uint64(written)
		if err != nil {
			return err
		}
		c.sending = 0
		f.changed.Broadcast()
	}
}

// flush waits until the fastest client has been sent everything.
func (f *fanout) flush(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.await(ctx, func() bool {
		for c := range f.clients {
			if c.queued+c.sending == 0 {
				return true
			}
		}
		return len(f.clients) == 0
	})
	return cmp.Or(err, f.failure)
}

// end marks the end of the stream, and waits for the fastest client to get there.
func (f *fanout) end(ctx context.Context) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ended = true
	f.changed.Broadcast()
	_ = f.await(ctx, func() bool { return f.served || len(f.clients) == 0 })
}

// drain waits for every client to get to the end.
func (f *fanout) drain(ctx context.Context) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.await(ctx, func() bool { return len(f.clients) == 0 }) == nil {
		return
	}
	for c := range f.clients {
		f.drop(c.queued+c.sending, "a client was still behind at the end")
		c.queued, c.sending = 0, 0
	}
}

func (f *fanout) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	f.changed.Broadcast()
}

// await waits, with mu held, until done is true or ctx ends.
func (f *fanout) await(ctx context.Context, done func() bool) error {
	if done() {
		return nil
	}
	defer context.AfterFunc(ctx, func() { f.update(func() {}) })()
	for !done() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		f.changed.Wait()
	}
	return nil
}

func (f *fanout) drop(samples int, reason string) {
	if samples <= 0 {
		return
	}
	f.stats.Dropped += uint64(samples)
	f.dropLog.Do(func() {
		f.log.Warn("Dropping samples", zap.String("reason", reason), zap.Uint64("total", f.stats.Dropped))
	})
}
