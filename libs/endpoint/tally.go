package endpoint

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"
)

// tally is what every kind of output has: a lock to wait under, and its counts.
type tally struct {
	log *zap.Logger

	mu sync.Mutex
	// added wakes those who send, and moved those who wait for them.
	added, moved *sync.Cond
	stats        Stats
	dropLog      rate.Sometimes
}

func (t *tally) init(log *zap.Logger) {
	t.log, t.dropLog.Interval = log, time.Minute
	t.added, t.moved = sync.NewCond(&t.mu), sync.NewCond(&t.mu)
}

func (t *tally) update(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
	t.added.Broadcast()
	t.moved.Broadcast()
}

// await waits, with mu held, until done is true or ctx ends.
func (t *tally) await(ctx context.Context, changed *sync.Cond, done func() bool) error {
	if done() {
		return nil
	}
	defer context.AfterFunc(ctx, func() { t.update(func() {}) })()
	for !done() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		changed.Wait()
	}
	return nil
}

func (t *tally) drop(samples uint64, reason string) {
	if samples == 0 {
		return
	}
	t.stats.Dropped += samples
	if reason != whyUnheard {
		t.stats.LastLoss = Loss{time.Now(), reason}
	}
	t.dropLog.Do(func() {
		t.log.Warn("Dropping samples", zap.String("reason", reason), zap.Uint64("total", t.stats.Dropped))
	})
}
