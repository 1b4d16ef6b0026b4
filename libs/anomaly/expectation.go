package anomaly

import "math"

// basis is what a value is expected from.
type basis uint8

const (
	byLevel    basis = iota // the series' mean
	byForecast              // its last values
	byCalendar              // the same time on earlier days and weeks
	byPeers                 // the series that move with it
	bases
)

const (
	// unitSpreads is how many mean deviations make a unit. Of Gaussian noise, one value in sixty is further out.
	unitSpreads = 3
	// capPeaks is how far beyond the second highest peak a deviation counts in an average.
	capPeaks = 1.5
)

// expectation is one of the guesses at a value, and how wrong it tends to be.
type expectation struct {
	// Of the current sample:
	known, ready        bool // ready says that the views take it
	expected, deviation float64
	unit                float64 // the size from which on a deviation is unusual, though no alarm
	inputs              [shapes]float32

	spread
	moments moments // of the capped input
}

// set compares a value with what was expected, which may be NaN. Floor is the least unit.
func (e *expectation) set(value, expected, floor float64, plainView *records) {
	if math.IsNaN(expected) {
		e.withdraw()
		return
	}
	e.known, e.ready = true, e.count >= fewestPeaks
	e.expected = bounded(expected)
	e.deviation = value - e.expected
	size := math.Abs(e.deviation)
	e.unit = max(unitSpreads*e.mean, floor)
	if e.unit == 0 { // The first change of a constant is large, whatever its size.
		e.unit = max(size/20, tiny)
	}
	e.inputs[plain], e.inputs[capped] = float32(e.deviation), float32(e.deviation)
	if size > 2*e.unit {
		e.inputs[capped] = float32(math.Copysign(min(size, max(capPeaks*float64(plainView.tails[sideOf(e.deviation)].peaks[1]), 2*e.unit)), e.deviation))
	}
}

// withdraw says that there is no such guess at the current value.
func (e *expectation) withdraw() { e.known, e.ready = false, false }

// size is that of the deviation, compressed.
func (e *expectation) size() float64 { return compress(math.Abs(e.deviation) / e.unit) }

// weight keeps a far outlier from deciding a regression.
func (e *expectation) weight() float64 {
	if far := math.E * e.unit; math.Abs(e.deviation) > far {
		return squared(far / e.deviation)
	}
	return 1
}

func (e *expectation) learn() {
	e.spread.learn(e.deviation)
	e.moments.learn(float64(e.inputs[capped]))
}

// spread is the mean size of some deviations.
type spread struct{ mean, largest, count float64 }

// clipped limits what one deviation can teach.
func (s *spread) clipped(deviation float64) float64 {
	if math.Abs(deviation) <= 2*s.largest || s.largest == 0 {
		return deviation
	}
	return math.Copysign(2*s.largest, deviation)
}

func (s *spread) learn(deviation float64) {
	size := math.Abs(s.clipped(deviation))
	s.count = min(s.count+1, recall)
	s.mean += (size - s.mean) / s.count
	s.largest = max(size, s.largest*(1-1.0/leastMemory))
}

func squared(x float64) float64 { return x * x }
