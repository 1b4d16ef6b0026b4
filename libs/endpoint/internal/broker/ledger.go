package broker

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// ackGap lets one acknowledgement stand for many messages of a fast stream.
	ackGap = 50 * time.Millisecond
	// ackRetry is the pause after a checkpoint or an acknowledgement has failed.
	ackRetry = time.Second
	// partingTime is how long the last messages may take to be acknowledged.
	partingTime = 5 * time.Second
)

// Ledger holds the receipts of delivered messages, and acknowledges them, in order, once a crash can no longer undo their effect.
type Ledger[Receipt any] struct {
	// Secured is [endpoint.Inlet.Secured].
	Secured func(ctx context.Context, urgent <-chan struct{}, mark func()) error
	// Ack tells the broker. After an error it is called again with the same receipts, and perhaps more.
	Ack func(context.Context, []Receipt) error
	// Window is how many messages the broker hands out unacknowledged. Half of that asks for a checkpoint.
	Window int
	// Patience, if set, is how long a message waits for the next regular checkpoint.
	Patience time.Duration

	mu      sync.Mutex
	pending []Receipt
	acked   int
	// wanted is how many receipts, from the very first, somebody waits for.
	wanted int
	// hurry ends the present wait for a regular checkpoint.
	hurry   context.CancelFunc
	added   chan struct{}
	settled chan struct{} // closed and replaced with each acknowledgement
}

// Start works until ctx ends or stop is called. stop first gives the pending messages a moment.
func (l *Ledger[Receipt]) Start(ctx context.Context) (stop func()) {
	l.added, l.settled, l.hurry = make(chan struct{}, 1), make(chan struct{}), func() {}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		defer cancel()
		l.run(ctx)
	})
	return func() {
		l.Settle(ctx)
		cancel()
		running.Wait()
	}
}

// Add notes a message whose samples have all been delivered.
func (l *Ledger[Receipt]) Add(r Receipt) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pending = append(l.pending, r)
	if l.pressing() {
		l.hurry()
	}
	select {
	case l.added <- struct{}{}:
	default:
	}
}

func (l *Ledger[Receipt]) pressing() bool { return 2*len(l.pending) >= l.Window || l.wanted > l.acked }

// AwaitRoom holds back a reader whose broker hands out any number of messages, while checkpoints keep failing.
func (l *Ledger[Receipt]) AwaitRoom(ctx context.Context) {
	full := func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return len(l.pending) >= l.Window
	}
	for full() && ctx.Err() == nil {
		l.Settle(ctx)
	}
}

// Settle tries for a few seconds to have all messages so far acknowledged.
func (l *Ledger[Receipt]) Settle(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, partingTime)
	defer cancel()
	l.mu.Lock()
	defer l.mu.Unlock()
	goal := l.acked + len(l.pending)
	l.wanted = goal
	for l.acked < goal && ctx.Err() == nil {
		l.hurry()
		settled := l.settled
		l.mu.Unlock()
		select {
		case <-settled:
		case <-ctx.Done():
		}
		l.mu.Lock()
	}
}

func (l *Ledger[Receipt]) run(ctx context.Context) {
	for ctx.Err() == nil {
		urgent, hurry := context.WithCancel(context.WithoutCancel(ctx))
		l.mu.Lock()
		idle, pressing := len(l.pending) == 0, l.pressing()
		l.hurry = hurry
		l.mu.Unlock()
		if pressing {
			hurry()
		}
		var wake <-chan struct{}
		var pause <-chan time.Time
		switch {
		case idle:
			wake = l.added
		case l.acknowledge(ctx, urgent.Done(), hurry) != nil:
			pause = time.After(ackRetry)
		default:
			pause, wake = time.After(ackGap), l.untilPressing()
		}
		select {
		case <-wake:
		case <-pause:
		case <-ctx.Done():
		}
		hurry()
	}
}

// untilPressing returns a channel that is closed when the pending messages can wait no longer.
func (l *Ledger[Receipt]) untilPressing() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	pressed := make(chan struct{})
	l.hurry = sync.OnceFunc(func() { close(pressed) })
	if l.pressing() {
		l.hurry()
	}
	return pressed
}

func (l *Ledger[Receipt]) acknowledge(ctx context.Context, urgent <-chan struct{}, hurry func()) error {
	if l.Patience > 0 {
		defer time.AfterFunc(l.Patience, hurry).Stop()
	}
	var covered []Receipt
	err := l.Secured(ctx, urgent, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		covered = slices.Clone(l.pending)
	})
	if err != nil {
		return err
	}
	// A region's member is stopped as soon as its last checkpoint is complete, and what that holds should not be repeated.
	acking, cancel := context.WithTimeout(context.WithoutCancel(ctx), partingTime)
	defer cancel()
	if err := l.Ack(acking, covered); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pending, l.acked = slices.Delete(l.pending, 0, len(covered)), l.acked+len(covered)
	close(l.settled)
	l.settled = make(chan struct{})
	return nil
}
