package step

import (
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/libs/stream"
)

// tally counts what a step has to pass over, and says so in the log without flooding it.
type tally struct {
	counter       prometheus.Counter
	log           *zap.Logger
	what          string
	total, logged int
	loggedAt      time.Time
	// degrade, if set, makes the step degraded for a while after each count.
	degrade func(latest []zap.Field)
}

// degradedFor is how long a step is degraded after it has last passed over something.
const degradedFor = 5 * time.Minute

// newLossTally is for what the user has to hear of. The reason is that of the condition Degraded.
func newLossTally(rt *sdk.Runtime, reason, metric, what string) (*tally, error) {
	t, err := newTally(rt, metric, what)
	var recovery *time.Timer
	t.degrade = func(latest []zap.Field) {
		message := fmt.Sprintf("%s: %d", what, t.total)
		if i := slices.IndexFunc(latest, func(f zap.Field) bool { return f.Type == zapcore.ErrorType }); i >= 0 {
			message += fmt.Sprintf(", the last with %.400s", latest[i].Interface)
		}
		rt.SetDegraded(reason, message)
		if recovery == nil {
			recovery = time.AfterFunc(degradedFor, func() { rt.SetDegraded(reason, "") })
		}
		recovery.Reset(degradedFor)
	}
	return t, err
}

func newTally(rt *sdk.Runtime, metric, what string) (*tally, error) {
	counter, err := rt.Counter(metric, what+".")
	return &tally{counter: counter, log: rt.Log(), what: what}, err
}

func (t *tally) add(count int, latest ...zap.Field) {
	t.counter.Add(float64(count))
	t.total += count
	if count > 0 && time.Since(t.loggedAt) > 10*time.Second {
		t.warn(latest...)
		if t.degrade != nil {
			t.degrade(latest)
		}
	}
}

func (t *tally) warn(latest ...zap.Field) {
	t.logged, t.loggedAt = t.total, time.Now()
	t.log.With(zap.Int("total", t.total)).Warn(t.what, latest...)
}

// tagsField names a stream in the log. Its tags may take a megabyte.
func tagsField(tags stream.Tags) zap.Field {
	text := tags.String()
	return zap.String("tags", text[:min(len(text), 200)])
}

// Close logs the final count.
func (t *tally) Close() error {
	if t.total > t.logged {
		t.warn()
	}
	return nil
}
