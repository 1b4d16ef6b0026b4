package anomaly

import "math"

const (
	slotLength   = 15 * 60
	slotsPerHour = hour / slotLength
	slotsPerDay  = day / slotLength
	hoursPerWeek = week / hour
	// The median of five days passes over a weekend, and that of three weeks over one odd week. So no incident has an echo.
	keptDays, keptWeeks = 5, 3
)

// calendar is what a series was at each time of the last days, and how each hour of the last weeks differed from that.
type calendar struct {
	origin float64 // days is relative to it, or 32 bits would not tell 1e8 from 1e8+1

	slot           int64 // the one that is being measured
	inSlot, inHour mean
	// daily and weekly are the medians of the slot and the hour before, the current ones, and the next.
	daily, weekly [3]float64

	*pages // nil for a series' first values, as many come and go
}

type pages struct {
	days  [slotsPerDay][keptDays]float32  // the latest first; NaN where unknown
	weeks [hoursPerWeek][keptWeeks]uint16 // the upper half of a float32, which is enough for a difference
}

type mean struct{ sum, count float64 }

func (m *mean) add(value float64) { m.sum, m.count = m.sum+value, m.count+1 }

func newCalendar(origin float64, slot int64) calendar {
	c := calendar{pages: new(pages), origin: origin, slot: slot, daily: [3]float64{math.NaN(), math.NaN(), math.NaN()}}
	for i := range c.days {
		for j := range c.days[i] {
			c.days[i][j] = float32(math.NaN())
		}
	}
	return c
}

// usual returns what the time of the day and of the week suggest, which is NaN for the first two days.
// A series may go from slot to slot smoothly or in a step. Any value between the two is as expected.
func (c *calendar) usual(value float64, at *clock) float64 {
	if at.slot != c.slot {
		c.turnTo(at.slot)
	}
	smooth := c.origin + between(&c.daily, at.phase[0]) + between(&c.weekly, at.phase[1])
	stepped := c.origin + c.daily[1] + c.weekly[1]
	return max(min(smooth, stepped), min(value, max(smooth, stepped)))
}

// learn keeps the value of an incident from the days: beside a weekend, it would tip their median. The weeks get it, and
// pass over it unless it comes again.
func (c *calendar) learn(value float64, incident bool) {
	if !incident {
		c.inSlot.add(value - c.origin)
	}
	if !math.IsNaN(c.daily[1]) {
		c.inHour.add(value - c.origin - c.daily[1])
	}
}

func (c *calendar) turnTo(slot int64) {
	if c.inSlot.count > 0 {
		push(c.days[c.slot%slotsPerDay][:], float32(c.inSlot.sum/c.inSlot.count))
	}
	if slot == c.slot+1 { // What has just been measured is no expectation.
		c.daily = [3]float64{c.daily[1], c.daily[2], c.dayAt(slot + 1)}
	} else {
		c.daily = [3]float64{c.dayAt(slot - 1), c.dayAt(slot), c.dayAt(slot + 1)}
	}
	if from, to := c.slot/slotsPerHour, slot/slotsPerHour; to != from {
		if c.inHour.count > 0 {
			push(c.weeks[from%hoursPerWeek][:], uint16(math.Float32bits(float32(c.inHour.sum/c.inHour.count))>>16))
		}
		c.inHour, c.weekly = mean{}, [3]float64{c.weekly[1], c.weekAt(to), c.weekAt(to + 1)}
	}
	c.slot, c.inSlot = slot, mean{}
}

func push[T any](latestFirst []T, value T) {
	copy(latestFirst[1:], latestFirst)
	latestFirst[0] = value
}

func (c *calendar) dayAt(slot int64) float64 {
	var sorted [keptDays]float32
	known := 0
	for _, value := range &c.days[slot%slotsPerDay] {
		if math.IsNaN(float64(value)) {
			break
		}
		at := known
		for ; at > 0 && sorted[at-1] > value; at-- {
			sorted[at] = sorted[at-1]
		}
		sorted[at] = value
		known++
	}
	if known < 2 {
		return math.NaN()
	}
	return (float64(sorted[(known-1)/2]) + float64(sorted[known/2])) / 2
}

func (c *calendar) weekAt(hour int64) float64 {
	at := func(week int) float32 { return math.Float32frombits(uint32(c.weeks[hour%hoursPerWeek][week]) << 16) }
	return float64(max(min(at(0), at(1)), min(max(at(0), at(1)), at(2))))
}

// weeklyVariance is how much the weeks add to the days.
func (c *calendar) weeklyVariance() (variance float64) {
	for hour := range int64(hoursPerWeek) {
		variance += squared(c.weekAt(hour)) / hoursPerWeek
	}
	return variance
}

// between interpolates from the middle of three values toward a neighbour, if that is known.
func between(values *[3]float64, phase float64) float64 {
	neighbour := values[2]
	if phase < 0 {
		neighbour = values[0]
	}
	if math.IsNaN(neighbour) {
		return values[1]
	}
	return values[1] + math.Abs(phase)*(neighbour-values[1])
}
