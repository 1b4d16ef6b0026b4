package step

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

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
