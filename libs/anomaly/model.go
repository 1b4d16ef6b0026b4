package anomaly

import (
	"math"
	"time"
)

// The spans over which a metric is averaged, in samples.
var (
	levelSpans     = [...]int64{1, 4, 16, 64, 256}
	roughnessSpans = [...]int64{16, 64}
)

const (
	// sampleEpoch is the length of an epoch, in samples.
	sampleEpoch = 1024
	// memory is the longest history, in samples, that these views rest on.
	memory = epochs * sampleEpoch

	// maxMagnitude keeps sums and squares of values finite.
	maxMagnitude = 1e100
	// resolution is the relative change below which a difference is rounding noise.
	resolution = 1e-9
	// maxStretch is how many times further than its known range one sample can teach a model to expect.
	maxStretch = 4
)

// model is what has been learned about one metric.
type model struct {
	count    int64
	lastSeen int64

	level     [len(levelSpans)]view     // spikes, and shifts too small to show in one sample
	roughness [len(roughnessSpans)]view // a metric that starts to flutter, or freezes
	jump      view                      // a sudden move to a value that is ordinary at other times
	calendar  calendar                  // a cycle that fails to come
}

// observe returns the surprise of a value, where 1 is the border of an anomaly, and learns it.
func (m *model) observe(at time.Time, value, rarity float64) float64 {
	value = max(-maxMagnitude, min(value, maxMagnitude))
	raw, recent := &m.level[0], &m.level[1]
	if m.count == 0 {
		raw.value, recent.value = value, value
	}
	noise := resolution*math.Abs(raw.mean) + 1/maxMagnitude
	surprise := raw.surprise(value, rarity, noise)

	// One absurd reading must not blind the model for as long as it remembers.
	if m.count >= warmUp && raw.high-raw.low > noise {
		reach := (maxStretch - 1) * (raw.high - raw.low)
		value = max(raw.low-reach, min(value, raw.high+reach))
	}

	m.count++
	feed := func(v *view, input float64, span int64) {
		surprise = max(surprise, v.feed(input, m.count, span, sampleEpoch, rarity, noise))
	}
	feed(&m.jump, value-recent.value, 1)
	for i, span := range roughnessSpans {
		feed(&m.roughness[i], math.Abs(value-raw.value), span)
	}
	for i, span := range levelSpans {
		feed(&m.level[i], value, span)
	}
	return max(surprise, m.calendar.observe(at, value, rarity, noise))
}
