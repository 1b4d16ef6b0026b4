package sdk

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"
)

// rewordAfter is how long a report stands while only its message changes, as it does if it holds a count.
const rewordAfter = 5 * time.Minute

// newFlapLimiter lets a few changes through at once, and then one a minute.
func newFlapLimiter() *rate.Limiter { return rate.NewLimiter(rate.Every(time.Minute), 6) }

// SetDegraded says that the step runs, but does only part of its work. The reason is one word in
// CamelCase, such as TooManyStreams, and the message tells the user what to do. An empty message takes
// that reason back. It is logged, and with an agent it becomes the step's condition Degraded.
//
// It may be called for each sample, and with a message that changes each time.
func (r *Runtime) SetDegraded(reason, message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := r.degraded[reason]
	if message == last || r.degraded == nil {
		return
	}
	r.degraded[reason] = message
	if message == "" {
		delete(r.degraded, reason)
	}
	r.process.degraded.update(func(now *degradation) { *now = degradationOf(r.degraded) })

	switch log := r.process.Log; {
	case last != "" && message != "" || !r.process.degradedLog.Allow():
	case message == "":
		log.Info("No longer degraded", zap.String("reason", reason))
	default:
		log.Warn("Degraded", zap.String("reason", reason), zap.String("detail", message))
	}
}

// dropDegraded keeps a step that is closed from speaking for the one that follows it.
func (r *Runtime) dropDegraded() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.degraded = nil
	r.process.degraded.update(func(now *degradation) { *now = degradation{} })
}

// degradation is all of a step's reasons, as one condition can hold them.
type degradation struct {
	Reason  string `json:"degradedReason,omitempty"`
	Message string `json:"degradedMessage,omitempty"`
	reasons string
}

func degradationOf(messages map[string]string) degradation {
	reasons := slices.Sorted(maps.Keys(messages))
	if len(reasons) == 0 {
		return degradation{}
	}
	var all []string
	for _, reason := range reasons {
		all = append(all, messages[reason])
	}
	// The gateway would refuse a report that is too large, and the connectivity with it.
	return degradation{fmt.Sprintf("%.128s", reasons[0]), fmt.Sprintf("%.1024s", strings.Join(all, "; ")), fmt.Sprint(reasons)}
}

// damper holds changes of a degradation back, as each that is reported costs writes to the API server.
type damper struct {
	flaps  *rate.Limiter
	passed degradation
	at     time.Time
}

// pass returns what to report now: latest, or else what it returned before.
func (d *damper) pass(latest degradation, now time.Time) degradation {
	if latest != d.passed && (now.Sub(d.at) >= rewordAfter || latest.reasons != d.passed.reasons && d.flaps.AllowN(now, 1)) {
		d.passed, d.at = latest, now
	}
	return d.passed
}
