package anomaly

import "math"

const (
	// provenAfter is how many values a calendar must have predicted, and for a whole day, before it has a say,
	// and provenShare how much of the variance it may leave.
	provenAfter, provenShare = 288, 0.7
	// weeksKnownAfter is two weeks, from when the days were known.
	weeksKnownAfter = 2*week + 2*day
)

// cycle is a series' calendar, and whether that predicts it. Otherwise its views would only be further chances for a false alarm.
type cycle struct {
	calendar           calendar
	proven, knowsWeeks bool

	usual  float64 // of the current sample
	offset float64 // the mean error
	// shift is how far the level has moved, and shiftedAt when. The calendar takes days to follow.
	shift, shiftedAt float64

	count, miss, levelMiss float64 // the mean squared errors with the calendar, and without
}

// expect returns what is usual now, and what was at the value before. Either may be NaN.
func (c *cycle) expect(m *model, at *clock) (usual, before float64) {
	before = c.usual
	if c.calendar.pages == nil {
		c.usual = math.NaN()
		if m.age >= 16 {
			c.calendar = newCalendar(m.value, at.slot)
		}
		return c.usual, before
	}
	c.usual = c.calendar.usual(m.value-c.offset, at) + c.offset
	if c.shift != 0 {
		if deviation := m.value - c.usual; math.Abs(deviation-c.shift) < math.Abs(deviation) {
			c.usual += c.shift
		}
		if at.elapsed-c.shiftedAt > keptDays*day {
			c.shift = 0
		}
	}
	return c.usual, before
}

func (c *cycle) record(m *model) {
	if c.calendar.pages != nil {
		c.calendar.learn(m.value, m.excursion.active)
	}
}

// startWeeks forgets how wrong the calendar was before it knew the weeks, if they matter. Weekends would hide any lost day.
func (c *cycle) startWeeks(m *model, at *clock) {
	if c.knowsWeeks || at.elapsed-m.born < weeksKnownAfter || c.calendar.pages == nil {
		return
	}
	c.knowsWeeks = true
	if c.calendar.weeklyVariance() < c.miss/3 {
		return
	}
	c.offset, c.count, m.expectations[byCalendar] = 0, 0, expectation{}
	for i, kind := range viewKinds {
		if kind.basis == byCalendar {
			m.views[i].reset()
		}
	}
}

func (c *cycle) learn(m *model, at *clock) {
	level, usual := &m.expectations[byLevel], &m.expectations[byCalendar]
	if !usual.known {
		return
	}
	c.offset += usual.clipped(usual.deviation) / recall
	inADay := day / max(at.interval, 1)
	c.count = min(c.count+1, max(recall, 2*inADay))
	most := squared(2 * level.unit)
	c.miss += (min(most, squared(usual.deviation)) - c.miss) / c.count
	without := level.deviation
	if m.habits.isAtRest(m.value) { // It takes no calendar to expect that.
		without = 0
	}
	c.levelMiss += (min(most, squared(without)) - c.levelMiss) / c.count
	c.proven = c.count > max(provenAfter, inADay) && c.miss < provenShare*c.levelMiss
}
