package anomaly

import "math"

// view is a moving average of a series' deviations, and how far that has gone before.
type view struct {
	value   float32
	largest float32 // the input that weighs most in value
	// peak is the furthest since value last changed sides, if that is worth keeping, and reach is peak as it was a span ago.
	// A slow drift so takes its limit along, and a sudden move does not.
	peak, reach float32
	// Nearly all values stay below these, by side, and are then spared the rest. They follow from the tails.
	worthJudging, worthKeeping [2]float32

	samples, turns int32 // turns counts the changes of side
	squares        float64
	limit          [2]float32 // by side
	turned         bool       // at the current sample
	// current says that the limits rest on all that has been learned. They are costly, and matter only beyond a record.
	current bool

	*records
}

// records is the part of a view that an ordinary value does not need.
type records struct {
	margin [2]float32 // by side
	tails  [2]tail
}

func (v *view) reset() {
	never := float32(math.Inf(1))
	*v = view{limit: [2]float32{never, never}, records: v.records}
	*v.records = records{margin: [2]float32{1, 1}}
}

// move takes in an input, by a rate of one over the span.
func (v *view) move(input, rate float32) {
	before := v.value
	v.value = before*(1-rate) + input*rate
	v.turned = float64(before)*float64(v.value) <= 0
	v.largest = max(input, -input, v.largest*(1-rate))
}

func (v *view) isWithin(bounds *[2]float32) bool {
	return v.value <= bounds[up] && -v.value <= bounds[down]
}

// bound is how far the view may go on a side.
func (v *view) bound(s side) float64 {
	return max(float64(v.limit[s]), s.sign()*float64(v.margin[s]*v.reach))
}

// stretch follows the peak, without learning it yet.
func (v *view) stretch() {
	if math.Abs(float64(v.value)) > math.Abs(float64(v.peak)) {
		v.peak = v.value
	}
}

func (v *view) keepPeak() {
	s, size := sideOf(float64(v.peak)), max(v.peak, -v.peak)
	v.tails[s].add(size)
	v.limit[s] = max(v.limit[s], v.margin[s]*min(size, float32(v.tails[s].record())))
	v.peak, v.reach = 0, 0
	v.followTails()
}

func (v *view) followTails() {
	for s := range v.tails {
		v.worthJudging[s], v.worthKeeping[s] = 0.75*float32(v.tails[s].record()), v.tails[s].least
	}
}

// learn takes in the current value, the age-th.
func (v *view) learn(age, span int64) {
	var turn int32
	if v.turned {
		turn = 1
	}
	v.samples, v.turns = v.samples+1, v.turns+turn
	v.squares += float64(v.value) * float64(v.value)
	if v.peak == 0 && v.isWithin(&v.worthKeeping) {
		return
	}
	if v.peak != 0 && float64(v.value)*float64(v.peak) <= 0 {
		v.keepPeak()
	}
	if !v.isWithin(&v.worthKeeping) {
		v.stretch()
	}
	if age&(max(4, span)-1) == 0 {
		v.reach = v.peak
	}
}

func (v *view) clear() { v.value, v.largest, v.peak, v.reach = 0, 0, 0, 0 }

// forget halves a history that has grown to twice the memory.
func (v *view) forget(memory float64) {
	if float64(v.samples) >= 2*memory {
		v.tails[up].halve()
		v.tails[down].halve()
		v.samples, v.turns, v.squares = v.samples/2, v.turns/2, v.squares/2
		v.followTails()
	}
}
