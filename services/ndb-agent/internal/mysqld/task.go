package mysqld

import (
	"context"
	"sync"
)

// task is long work that runs in the background, once at a time.
type task struct {
	mutex  sync.Mutex
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

// start does nothing while the last run goes on. The work outlives the call that asked for it.
func (t *task) start(ctx context.Context, work func(context.Context) error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.cancel != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	t.cancel, t.done, t.err = cancel, done, nil
	go func() {
		defer close(done)
		defer cancel()
		err := work(ctx)
		t.mutex.Lock()
		defer t.mutex.Unlock()
		t.cancel, t.err = nil, err
	}()
}

// result says whether a run has ended, and how.
func (t *task) result() (ended bool, err error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.done != nil && t.cancel == nil, t.err
}

// wait returns once the run that has been started, if any, has ended.
func (t *task) wait() {
	t.mutex.Lock()
	done := t.done
	t.mutex.Unlock()
	if done != nil {
		<-done
	}
}

// stop ends the run, and forgets its result.
func (t *task) stop() {
	t.mutex.Lock()
	if t.cancel != nil {
		t.cancel()
	}
	t.mutex.Unlock()
	t.wait()
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.done, t.err = nil, nil
}
