package anomaly

import "math"

// Seed takes over the models of one stream from a state of version 1, so that none of its series warms up again.
// They go to the first stream of that input with that source tag.
func (s *Streams) Seed(input int, source string, state []byte) error {
	var old detectorV1
	if err := decode(state, 1, old.code); err != nil {
		return err
	}
	t := new(tracked)
	t.at.samples = old.samples
	for i := range old.models {
		if m := &old.models[i]; m.count > 0 {
			t.add(m.seed(&t.at.clock))
		}
	}
	key := streamKey{input, source}
	s.seeds[key] = t
	s.room.used += t.size(key)
	return nil
}

// The types of version 1. A view of it kept the mean and the range of an average, where today's keeps peaks and moments.
type (
	detectorV1 struct {
		samples int64
		models  []modelV1
	}
	modelV1 struct {
		name            string
		count, lastSeen int64
		level           [5]viewV1 // over 1, 4, 16, 64 and 256 samples
		roughness       [2]viewV1 // of the steps' sizes, over 16 and 64
		jump            viewV1    // from the level over 4
		hour            int64     // since 1970
		means           []float64 // of the hours before it, the latest last; NaN where unknown
		cycles          [2]cycleV1
	}
	cycleV1 struct { // of a day, or of a week
		count          int64
		miss, flatMiss float64 // the mean size of an hour's error with the cycle, and without it
		stray          [3]viewV1
	}
	viewV1 struct{ value, mean, low, high float64 }
)

func (d *detectorV1) code(c *coder) {
	c.counts(&d.samples, new(int64))
	c.fixed(new(float64))
	list(c, &d.models, func(m *modelV1) {
		c.text(&m.name)
		c.counts(&m.count, &m.lastSeen)
		codeViewsV1(c, m.level[:])
		codeViewsV1(c, m.roughness[:])
		m.jump.code(c)
		c.integer(&m.hour)
		c.counts(new(int64), new(int64))
		c.fixed(new(float64))
		list(c, &m.means, func(mean *float64) { c.fixed(mean) })
		for i := range m.cycles {
			cycle := &m.cycles[i]
			c.counts(&cycle.count)
			if cycle.count > 0 {
				c.fixed(&cycle.miss, &cycle.flatMiss)
				codeViewsV1(c, cycle.stray[:])
			}
		}
	})
}

func codeViewsV1(c *coder, views []viewV1) {
	for i := range views {
		views[i].code(c)
	}
}

func (v *viewV1) code(c *coder) {
	c.fixed(&v.value, &v.mean, new(float64))
	v.low, v.high = v.mean, v.mean
	if c.flag(false) {
		c.fixed(&v.low, &v.high)
	}
	for range 9 { // The parts of that range.
		if c.flag(false) {
			c.fixed(new(float64), new(float64))
		}
	}
}

// seed returns the model that the same samples would roughly have given. The level and the calendar are taken over.
// The forecast and the peers need what version 1 did not keep, and join in as they are learned.
func (old *modelV1) seed(at *clock) *model {
	raw := &old.level[0]
	m := newModel(old.name, raw.value, at)
	m.cycle.knowsWeeks = true
	m.age, m.seenAt, m.born = old.count, old.lastSeen, math.Inf(-1)
	m.level, m.recent = bounded(raw.mean), bounded(old.level[1].value)
	if old.jump.low < 0 { // It has fallen.
		m.counter.falls = mostFalls
	}
	reach := bounded(max(raw.high-raw.mean, raw.mean-raw.low))
	m.habits = habits{negative: raw.low < 0, fractional: raw.high != math.Trunc(raw.high), steps: [3]float64{reach, reach, reach}}
	if old.roughness[1].mean <= reach/100 {
		m.habits.stillness, m.habits.rest = 1, m.value
	} else {
		m.habits.changes, m.habits.meanStep = int32(min(old.count, leastChanges)), bounded(old.roughness[1].mean)
	}

	samples := min(old.count, leastMemory)
	// The furthest of n values of noise is about ln n mean deviations out, or less.
	spread := max(min(old.roughness[1].mean/math.Sqrt2, reach), reach/math.Log(float64(samples)+math.E)/2)
	m.expectations[byLevel].seed(spread, reach, samples)
	for i, kind := range viewKinds {
		if kind.basis == byLevel {
			v := &old.level[int(math.Log2(float64(kind.span)))/2]
			m.views[i].seed(v.high-raw.mean, raw.mean-v.low, samples, kind.span)
		}
	}
	old.seedCalendar(m)
	return m
}

func (e *expectation) seed(mean, largest float64, samples int64) {
	count := float64(min(samples, recall))
	e.spread = spread{mean: mean, largest: largest, count: count}
	variance := squared(mean) * math.Pi / 2
	second, fourth := count*variance/2, 3*count*squared(variance)/2
	e.moments = moments{second: [2]float64{second, second}, fourth: [2]float64{fourth, fourth}, count: count}
}

// seed makes up the peaks of a view whose records are known, as those of Gaussian noise.
func (v *view) seed(above, below float64, samples, span int64) {
	records := [2]float64{up: bounded(above), down: bounded(below)}
	values := float64(samples) / float64(span)
	if values < 2 {
		return
	}
	furthest := 2 * math.Log(values+1) // squared, in variances
	v.samples, v.turns = int32(samples), int32(values/2)
	v.squares = float64(samples) * squared(max(records[up], records[down])) / furthest
	for s, record := range records {
		for rank := 1.0; rank <= min(keptPeaks, values/4); rank++ {
			v.tails[s].add(float32(record * math.Sqrt(1-2*math.Log(rank)/furthest)))
		}
	}
	v.followTails()
}

// seedCalendar replays the hours, with each quarter of an hour at its mean.
func (old *modelV1) seedCalendar(m *model) {
	first := old.hour - int64(len(old.means))
	if len(old.means) == 0 || first < 0 || old.hour > math.MaxInt32 {
		return
	}
	at := clock{slot: int64(slotsUntil(float64(first * hour)))}
	c := &m.cycle
	c.calendar = newCalendar(m.level, at.slot)
	for _, mean := range old.means {
		for range slotsPerHour {
			c.calendar.usual(mean, &at)
			if isMeasured(mean) {
				c.calendar.learn(bounded(mean), false)
			}
			at.slot++
		}
	}

	best := &old.cycles[0]
	if weekly := &old.cycles[1]; weekly.count >= hoursPerWeek && weekly.miss < best.miss {
		best = weekly
	}
	if best.count < day/hour {
		return
	}
	c.count, c.miss, c.levelMiss = float64(old.count), squared(best.miss), squared(best.flatMiss)
	c.proven = c.miss < provenShare*c.levelMiss
	samples, jump, hourly := min(old.count, leastMemory), max(old.jump.high, -old.jump.low), &best.stray[0]
	m.expectations[byCalendar].seed(bounded(best.miss+old.roughness[1].mean), bounded(jump), samples)
	for i, kind := range viewKinds {
		if within := jump / math.Sqrt(float64(kind.span)); kind.basis == byCalendar { // A value is also off its hour's mean.
			m.views[i].seed(hourly.high+within, within-hourly.low, samples, kind.span)
		}
	}
}
