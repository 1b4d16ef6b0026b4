package sdk

import (
	"context"
	"sync"
)

// watched is a value whose changes can be waited for. The zero value is ready for use.
type watched[T comparable] struct {
	mu      sync.Mutex
	value   T
	changed chan struct{}
}

// get returns the value, and a channel that is closed when it is no longer that.
func (w *watched[T]) get() (T, <-chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.changed == nil {
		w.changed = make(chan struct{})
	}
	return w.value, w.changed
}

func (w *watched[T]) update(change func(*T)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	old := w.value
	change(&w.value)
	if w.value != old && w.changed != nil {
		close(w.changed)
		w.changed = nil
	}
}

func (w *watched[T]) await(ctx context.Context, done func(T) bool) (T, error) {
	for {
		value, changed := w.get()
		if done(value) {
			return value, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return value, context.Cause(ctx)
		}
	}
}

// event is something that happens again and again.
type event struct{ count watched[uint64] }

func (e *event) fire() { e.count.update(func(n *uint64) { *n++ }) }

// next returns a channel that is closed the next time.
func (e *event) next() <-chan struct{} {
	_, changed := e.count.get()
	return changed
}
