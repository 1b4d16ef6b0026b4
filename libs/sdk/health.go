package sdk

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

// hangAfter is how long stopping may take. It is more than all the waits of a stop together.
var hangAfter = 25 * time.Second

// health decides whether the step is alive. It looks at the step alone, never at its connections:
// a restart cures no outage elsewhere, and costs what was learned since the last checkpoint.
type health struct {
	busy    atomic.Bool
	waiting atomic.Int64
	// progress changes whenever a call or a wait ends.
	progress atomic.Uint64
	// trouble is empty while the step is alive.
	trouble watched[string]
	// load is nil unless the step can have shards. Others are spared reading the clock for each sample.
	load *stopwatch
}

// work marks a call of the step, until the result is called.
func (h *health) work() (done func()) {
	h.busy.Store(true)
	h.load.count(1, 0)
	return h.rest
}

func (h *health) rest() {
	h.progress.Add(1)
	h.busy.Store(false)
	h.load.count(-1, 0)
}

// wait marks a time in which the step is held up by others, until the result is called.
func (h *health) wait() (done func()) {
	h.waiting.Add(1)
	h.load.count(0, 1)
	return h.resume
}

func (h *health) resume() {
	h.progress.Add(1)
	h.waiting.Add(-1)
	h.load.count(0, -1)
}

// watch keeps trouble up to date. It counts its own ticks, so a process that was frozen is not taken for stuck.
func (h *health) watch(ctx, running context.Context, stuckAfter time.Duration) {
	period := max(min(time.Second, stuckAfter/4), time.Millisecond)
	var progress uint64
	var still, stopping time.Duration
	for ticks := time.Tick(period); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		last := progress
		progress, still = h.progress.Load(), still+period
		if progress != last || !h.busy.Load() || h.waiting.Load() > 0 {
			still = 0
		}
		if running.Err() != nil {
			stopping += period
		}
		h.trouble.update(func(trouble *string) {
			switch {
			case stopping >= hangAfter:
				*trouble = fmt.Sprintf("stopping takes more than %v", hangAfter)
			case still >= stuckAfter:
				*trouble = fmt.Sprintf("the step is stuck in one call for more than %v", stuckAfter)
			default:
				*trouble = ""
			}
		})
	}
}

// keepFile has a file exist for as long as the step is alive.
func (h *health) keepFile(ctx context.Context, path string, log *zap.Logger) {
	remove := func() {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			log.Warn("Cannot remove the health file", zap.Error(err))
		}
	}
	defer remove()
	for {
		trouble, changed := h.trouble.get()
		if trouble != "" {
			log.Error("Not alive", zap.String("reason", trouble))
			remove()
		} else if err := os.WriteFile(path, nil, 0o644); err != nil {
			log.Warn("Cannot write the health file; /livez works without it", zap.Error(err))
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

func (h *health) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	if trouble, _ := h.trouble.get(); trouble != "" {
		http.Error(w, trouble, http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
