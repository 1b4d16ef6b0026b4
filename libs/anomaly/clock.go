package anomaly

import (
	"math"
	"slices"
	"time"
)

// Times in this package are in seconds.
const (
	hour = 3600
	day  = 24 * hour
	week = 7 * day

	// assumedInterval stands in until a source has shown its own.
	assumedInterval = 60
	// gapAfter is how many intervals without a sample make a gap.
	gapAfter = 3.5
)

// clock is where a source stands in time, by its own samples.
type clock struct {
	samples int64
	now     float64 // since 1970
	// elapsed leaves out gaps and jumps, so that one wrong time ends no warm-up and no incident.
	elapsed float64
	steps   [5]float64 // between the last samples
	// usualPhase is where samples fall, on average, in a slot of the calendar and in an hour.
	usualPhase [2]float64

	interval float64
	gap      bool
	slot     int64
	phase    [2]float64 // of this sample, relative to usualPhase
}

func (c *clock) advance(to time.Time) {
	now := float64(to.Unix()) + float64(to.Nanosecond())/1e9
	step := now - c.now
	if c.samples > 0 && step > 0 {
		copy(c.steps[1:], c.steps[:])
		c.steps[0] = step
	}
	c.samples++
	c.now = now
	c.findInterval()
	c.gap = math.Abs(step) > gapAfter*c.interval
	if c.gap || step <= 0 {
		step = c.interval
	}
	c.elapsed += step

	slots := slotsUntil(now)
	c.slot = int64(slots)
	for i, position := range [...]float64{slots, slots / slotsPerHour} {
		_, phase := math.Modf(position)
		c.usualPhase[i] += (phase - c.usualPhase[i]) / float64(min(c.samples, leastMemory))
		c.phase[i] = phase - c.usualPhase[i]
	}
}

// slotsUntil counts the calendar's slots. Whole weeks are added, so that no time before 1970 gives a negative one.
func slotsUntil(now float64) float64 { return max(0, now+200000*week) / slotLength }

func (c *clock) findInterval() {
	sorted := c.steps
	slices.Sort(sorted[:])
	c.interval = assumedInterval
	if first := slices.IndexFunc(sorted[:], func(step float64) bool { return step > 0 }); first >= 0 {
		c.interval = sorted[(first+len(sorted)-1)/2]
	}
}

// leastMemory is the fewest samples that peaks are remembered for. A week's are, if that is more.
const leastMemory = 8192

// moment is what all series of a source share at one sample.
type moment struct {
	clock
	moving int64 // how many series often change
	// sourceRarity is -ln of the chance of a false alarm that the source may have at one sample.
	// The others are the same for one of its series that moves, and for one that is still.
	sourceRarity, movingRarity, stillRarity float64
	// boldness is half the rarity that the user would give up, and that noise does not allow. It comes off the margins for real
	// series. With all of it, heavy tails and random walks would raise more alarms than any level may.
	boldness float64
}

// setRarities counts each series as one more chance for a coincidence. But those that rarely change take few of their
// chances, and must not dull the others.
func (at *moment) setRarities(s sensitivity, series int) {
	wanted := s.rarity(at.interval)
	at.sourceRarity = max(wanted, -math.Log(mostPerSample))
	at.boldness = (at.sourceRarity - wanted) / 2
	at.movingRarity = at.sourceRarity + math.Log(float64(max(1, at.moving)))
	at.stillRarity = at.sourceRarity + math.Log(float64(max(1, series)))
}

func (c *clock) memory() float64 { return max(leastMemory, week/max(c.interval, 1)) }
