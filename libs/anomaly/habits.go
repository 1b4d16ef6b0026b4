package anomaly

import (
	"math"
	"math/bits"
)

// habits is what kind of number a series is.
type habits struct {
	fractional, negative bool // whether it has ever been that
	meanStep             float64
	stillness            float64 // the share of values that equal the one before
	// rest is the value that most of the latest have had, if any has, and votes is its lead over all others.
	// changes is counted up to leastChanges.
	rest           float64
	votes, changes int32
	steps          [3]float64 // the largest changes, in order
}

func (h *habits) learn(before, value float64, age int64, out bool) {
	h.fractional = h.fractional || value != math.Trunc(value)
	if out {
		return
	}
	h.negative = h.negative || value < 0
	still := 0.0
	if value == before {
		still = 1
	}
	h.changes = min(h.changes+1-int32(still), leastChanges)
	h.stillness += (still - h.stillness) / float64(min(age+1, 256))
	switch {
	case value == h.rest:
		h.votes = min(h.votes+1, 256)
	case h.votes == 0:
		h.rest = value
	default:
		h.votes--
	}
	step := math.Abs(value - before)
	h.meanStep += (step - h.meanStep) / float64(min(age+1, recall))
	if step > h.steps[2] {
		h.steps = [3]float64{max(step, h.steps[0]), max(min(step, h.steps[0]), h.steps[1]), min(step, h.steps[1])}
	}
}

func (h *habits) isStill() bool { return h.stillness > 0.5 }

// isAtRest reports whether a series is at the very value that it usually has. Whatever has led there, that is no fault.
func (h *habits) isAtRest(value float64) bool { return value == h.rest && h.votes >= 8 && h.isStill() }

// floor returns the largest deviation that is no change. For a series that moves, that is only rounding.
// One that rarely does has no noise to go by: there it is 2% of its level, or a step of one in a count that neither starts nor ends at zero.
func (h *habits) floor(level, value float64) float64 {
	floor := math.Abs(level) * max(1e-9, 0.02*(2*h.stillness-1))
	if !h.fractional && h.isStill() && value != 0 && h.rest != 0 {
		floor = max(floor, 1)
	}
	return floor
}

// cannotExplain reports whether a series is further from its level than its steps could have taken it.
// An absurd reading, from before there was anything to compare it with, then dominates the model.
func (h *habits) cannotExplain(spread float64, age int64) bool {
	return h.steps[2] > 0 && spread > 4*float64(min(age, recall))*h.steps[2]
}

// nextPowerOfTwo returns n itself if it is one.
func nextPowerOfTwo(n int64) int64 { return 1 << bits.Len64(uint64(n-1)) }
