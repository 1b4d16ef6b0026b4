package function

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	// growAfter is how long a call waits for a busy process before another is started. A burst of
	// short calls is over sooner than a process has loaded.
	growAfter = 5 * time.Millisecond

	// A function that does not load, or dies without a call, is started ever less often.
	firstRetry, lastRetry = time.Second, 30 * time.Second
)

// pool holds the processes of one function. Each takes one call at a time, and calls queue here
// rather than at a process. So a call always gets the least busy, never waits behind one that
// hangs while another is free, and is the only one that its crash fails.
type pool struct {
	ctx       context.Context // ends when the scheduler closes
	options   *Options
	start     func() (*process, error)
	exited    func(reason error)
	lifetimes *sync.WaitGroup

	// warm is closed when the first process has loaded or failed to.
	warm     chan struct{}
	warmOnce sync.Once

	mu               sync.Mutex
	loaded, starting int
	// idle is a stack: with the latest used first, extras stay unused and can be retired.
	idle    []*worker
	waiting []*waiter
	// failure is why the latest start failed.
	failure error
	delay   time.Duration
	retryAt time.Time
	timer   *time.Timer
}

// worker is a process and what its pool knows of it.
type worker struct {
	*process
	idleSince    time.Time
	used, listed bool
	// released is held during a call, whose pipes must not be closed under it.
	released sync.WaitGroup
}

type waiter struct {
	since time.Time
	// granted gets a worker, or is closed after err has been set.
	granted chan *worker
	err     error
}

func (p *pool) call(ctx context.Context, params []byte) ([]byte, error) {
	for {
		w, err := p.acquire(ctx)
		if err != nil {
			return nil, err
		}
		result, err := w.call(ctx, params)
		p.release(w)
		if !errors.Is(err, errNotDelivered) {
			return result, err
		}
	}
}

func (p *pool) acquire(ctx context.Context) (*worker, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	p.mu.Lock()
	if last := len(p.idle) - 1; last >= 0 {
		w := p.idle[last]
		p.idle = p.idle[:last]
		w.released.Add(1)
		p.mu.Unlock()
		return w, nil
	}
	me := &waiter{since: time.Now(), granted: make(chan *worker, 1)}
	p.waiting = append(p.waiting, me)
	p.balance()
	p.mu.Unlock()

	select {
	case w := <-me.granted:
		return w, me.err
	case <-ctx.Done():
	}
	p.mu.Lock()
	p.waiting = slices.DeleteFunc(p.waiting, func(other *waiter) bool { return other == me })
	p.mu.Unlock()
	select {
	case w := <-me.granted:
		if w != nil {
			p.release(w)
		}
	default:
	}
	return nil, context.Cause(ctx)
}

func (p *pool) release(w *worker) {
	defer w.released.Done()
	p.mu.Lock()
	defer p.mu.Unlock()
	w.used = true
	if w.ended() == nil {
		p.offer(w)
	} else {
		p.unlist(w)
		p.balance()
	}
}

// offer gives a worker to the call that has waited longest, or lets it idle.
func (p *pool) offer(w *worker) {
	if len(p.waiting) > 0 {
		w.released.Add(1)
		p.waiting[0].granted <- w
		p.waiting = p.waiting[1:]
		return
	}
	w.idleSince = time.Now()
	p.idle = append(p.idle, w)
	if p.loaded > 1 && len(p.idle) == 1 {
		p.balance()
	}
}

func (p *pool) unlist(w *worker) {
	if !w.listed {
		return
	}
	w.listed = false
	p.idle = slices.DeleteFunc(p.idle, func(other *worker) bool { return other == w })
	p.loaded--
	if p.loaded == 0 {
		// An extra may have failed only because this one held a port or a lock. Calls wait for the next try.
		p.failure = nil
	}
}

// balance starts and retires what is due, and sets the timer for whatever is due next.
func (p *pool) balance() {
	if p.ctx.Err() != nil {
		p.failWaiting(ErrClosed)
		return
	}
	if p.failure != nil && p.loaded == 0 {
		p.failWaiting(p.failure)
	}
	now := time.Now()
	for {
		due, act := p.next()
		if act == nil {
			return
		}
		if due.After(now) {
			p.timer.Reset(due.Sub(now))
			return
		}
		act()
	}
}

// next returns the pool's next change, if it needs one, and when that is due.
func (p *pool) next() (time.Time, func()) {
	total := p.loaded + p.starting
	switch {
	case total == 0 && len(p.waiting) > 0:
		return time.Time{}, p.grow
	case total == 0:
		return p.retryAt, p.grow
	case p.loaded > 0 && len(p.waiting) > p.starting && total < p.options.MaxProcesses:
		due := p.waiting[p.starting].since.Add(growAfter)
		if p.failure != nil && p.retryAt.After(due) {
			due = p.retryAt
		}
		return due, p.grow
	case p.loaded > 1 && len(p.idle) > 0:
		return p.idle[0].idleSince.Add(p.options.IdleTimeout), p.retire
	}
	return time.Time{}, nil
}

func (p *pool) rebalance() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.balance()
}

func (p *pool) failWaiting(err error) {
	for _, w := range p.waiting {
		w.err = err
		close(w.granted)
	}
	p.waiting = nil
}

func (p *pool) grow() {
	p.starting++
	p.lifetimes.Go(p.live)
}

func (p *pool) retire() {
	w := p.idle[0]
	p.unlist(w)
	w.kill(ErrClosed)
}

// live is the life of one process.
func (p *pool) live() {
	process, err := p.start()
	w := &worker{process: process, listed: true}
	p.admit(w, err)
	p.warmOnce.Do(func() { close(p.warm) })
	if err != nil {
		return
	}

	select {
	case <-w.exited:
	case <-p.ctx.Done():
		w.kill(ErrClosed)
	}
	p.dismiss(w)
	if reason := w.ended(); !errors.Is(reason, ErrClosed) {
		p.exited(reason)
	}
	w.released.Wait()
	w.stop()
}

func (p *pool) admit(w *worker, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.starting--
	p.failure = err
	if err != nil {
		p.backOff()
	} else {
		p.loaded++
		p.offer(w)
	}
	p.balance()
}

func (p *pool) dismiss(w *worker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if w.used || !slices.Contains(p.idle, w) {
		p.delay, p.retryAt = 0, time.Time{}
	} else {
		p.backOff()
	}
	p.unlist(w)
	p.balance()
}

func (p *pool) backOff() {
	p.delay = min(max(2*p.delay, firstRetry), lastRetry)
	p.retryAt = time.Now().Add(p.delay)
}

func (p *pool) status() (processes int, failure error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.loaded > 0 {
		return p.loaded, nil
	}
	return 0, p.failure
}
