package sdk

import (
	"sync"
	"time"
)

// stopwatch adds up the time in which the step is in a call, and waits for nobody. A nil one does nothing.
type stopwatch struct {
	mu           sync.Mutex
	calls, waits int
	since        time.Time
	total        time.Duration
}

// count notes that calls or waits have begun or ended, and returns the time so far.
func (w *stopwatch) count(calls, waits int) time.Duration {
	if w == nil {
		return 0
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	if w.calls > 0 && w.waits == 0 {
		w.total += now.Sub(w.since)
	}
	w.calls, w.waits, w.since = w.calls+calls, w.waits+waits, now
	return w.total
}
