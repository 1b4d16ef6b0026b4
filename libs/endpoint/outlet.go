package endpoint

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/stream"
)

// Outlet is the output, as a [Sink] sees it. Its methods may be called from any goroutine.
type Outlet struct {
	*Access
	// Log names the endpoint.
	Log *zap.Logger

	queue *queue
	link  *Link

	mu         sync.Mutex
	disconnect func() // nil while it is down
}

// SetConnected is for what a sender learns between two batches. The result of each Send sets it too. It starts as false.
func (o *Outlet) SetConnected(connected bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if connected && o.disconnect == nil {
		o.disconnect = o.link.Connect()
	} else if !connected && o.disconnect != nil {
		o.disconnect()
		o.disconnect = nil
	}
}

// Sent counts bytes that went to the receiver.
func (o *Outlet) Sent(bytes int) { o.queue.update(func() { o.queue.stats.Bytes += uint64(bytes) }) }

// Drop counts samples of a batch that are given up, while the rest of it goes on. The reason follows "because".
func (o *Outlet) Drop(samples int, reason string) {
	o.queue.update(func() { o.queue.drop(uint64(samples), reason) })
}

// batched is an output of a [Protocol].
type batched struct {
	*queue
	link     *Link
	stop     context.CancelFunc
	finished chan struct{}
}

func openBatched(ctx context.Context, e Endpoint, opts Options) (*batched, error) {
	ctx, stop := context.WithCancel(ctx)
	b := &batched{queue: newQueue(opts), link: opts.Links.Add(e.String(), false), stop: stop, finished: make(chan struct{})}
	outlet := &Outlet{Access: e.access(opts), Log: opts.Log, queue: b.queue, link: b.link}
	sender, err := e.sink.Open(ctx, outlet)
	if err != nil {
		stop()
		return nil, err
	}
	go func() {
		defer close(b.finished)
		defer sender.Close()
		for batch := b.next(ctx); batch != nil; batch = b.next(ctx) {
			outlet.send(ctx, sender, batch)
		}
	}()
	return b, nil
}

// send returns when the batch is dealt with, or ctx has ended.
func (o *Outlet) send(ctx context.Context, sender Sender, batch []stream.Sample) {
	again := false
	retry(ctx, o.Log, func() error {
		done, err := sender.Send(ctx, batch)
		refused := IsRefused(err)
		if refused {
			o.Drop(len(batch)-done, fmt.Sprintf("the receiver refused them: %v", err))
		}
		if err == nil || refused {
			done, err = len(batch), nil
		}
		o.SetConnected(err == nil)
		o.queue.advance(done, again)
		batch, again = batch[done:], true
		if later, ok := errors.AsType[postponed](err); ok {
			select {
			case <-time.After(later.pause):
			case <-ctx.Done():
			}
		}
		if len(batch) == 0 {
			return nil
		}
		return err
	})
}

func (b *batched) counts() Stats {
	b.mu.Lock()
	defer b.mu.Unlock()
	stats := b.stats
	stats.Queued, stats.Connects = b.queued, b.link.connects.Load()
	if b.link.Connected() {
		stats.Clients, stats.Consumers = 1, 1
	}
	return stats
}

func (b *batched) close(ctx context.Context) error {
	_ = b.flush(ctx) // What is left is counted below.
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeGrace)
	defer cancel()
	b.drain(grace)
	b.stop()
	<-b.finished
	b.update(func() { b.drop(uint64(b.queued), "the receiver had not taken them at the end") })
	if dropped := b.counts().Dropped; dropped > 0 {
		b.log.Warn("Closed after dropping samples", zap.Uint64("total", dropped))
	}
	return nil
}
