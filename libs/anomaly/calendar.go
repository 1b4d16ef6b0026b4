package anomaly

import (
	"math"
	"slices"
	"time"
)

// Times in this file are in hours.
const (
	day  = 24
	week = 7 * day
	// keptHours holds three weeks, the fewest whose median passes over one odd week.
	keptHours = 3 * week
	// hourEpoch is the length of an epoch, so that a holiday hides the next one for six weeks at most.
	hourEpoch = 128
	// maxRepeats is how many earlier periods the usual value of an hour rests on.
	maxRepeats = 7
	// maxMiss is how large a cycle's error may be, relative to that of the last day's mean.
	// Such a cycle explains half of the variance.
	maxMiss = 1 / math.Sqrt2
)

var (
	periods    = [...]int{day, week}
	straySpans = [...]int64{1, 4, 16}
)

// calendar compares each hour of a metric with the same hour of earlier days and weeks.
type calendar struct {
	hour        int64 // the one that is being measured, since 1970
	sum         float64
	count       int64
	countBefore int64     // of the hour before
	means       []float64 // of past hours, the latest last; NaN where unknown
	cycles      [len(periods)]cycle
}

// observe adds a value to its hour. The first value of an hour gets the surprise of the one that has ended.
func (c *calendar) observe(at time.Time, value, rarity, noise float64) (surprise float64) {
	hour := at.Truncate(time.Hour).Unix() / 3600
	switch passed := hour - c.hour; {
	case c.count == 0 || passed > keptHours || passed < -keptHours:
		*c = calendar{hour: hour}
	case passed < 0:
		return 0
	case passed > 0:
		surprise = c.endHour(rarity, noise)
		for range passed - 1 {
			c.remember(math.NaN())
		}
		c.hour, c.sum, c.count, c.countBefore = hour, 0, 0, c.count
	}
	c.sum += value
	c.count++
	return surprise
}

func (c *calendar) endHour(rarity, noise float64) (surprise float64) {
	// On a slope, the mean of a part of an hour is not that of the whole.
	if partial := c.countBefore == 0 || 4*c.count < 3*c.countBefore; partial {
		c.remember(math.NaN())
		return 0
	}
	mean, lastDay := c.sum/float64(c.count), c.lastDay()
	for i, period := range periods {
		if usual := c.usual(period); !math.IsNaN(usual) && !math.IsNaN(lastDay) {
			surprise = max(surprise, c.cycles[i].observe(mean-usual, mean-lastDay, period, rarity, noise))
		}
	}
	c.remember(mean)
	return surprise
}

func (c *calendar) remember(mean float64) {
	if len(c.means) == keptHours {
		c.means = slices.Delete(c.means, 0, 1)
	}
	c.means = append(c.means, mean)
}

// usual returns the median of this hour in earlier periods, or NaN.
func (c *calendar) usual(period int) float64 {
	earlier := make([]float64, 0, maxRepeats)
	for i := len(c.means) - period; i >= 0 && len(earlier) < maxRepeats; i -= period {
		if !math.IsNaN(c.means[i]) {
			earlier = append(earlier, c.means[i])
		}
	}
	if len(earlier) == 0 {
		return math.NaN()
	}
	slices.Sort(earlier)
	return (earlier[(len(earlier)-1)/2] + earlier[len(earlier)/2]) / 2
}

// lastDay returns the mean of the last 24 hours, or NaN.
func (c *calendar) lastDay() float64 {
	var sum, known float64
	for _, mean := range c.means[max(0, len(c.means)-day):] {
		if !math.IsNaN(mean) {
			sum, known = sum+mean, known+1
		}
	}
	return sum / known
}

// cycle is how far hours have strayed from what is usual for their place in one period.
type cycle struct {
	count          int64
	miss, flatMiss float64 // the mean size of the error with the cycle, and without it
	stray          [len(straySpans)]view
}

// observe is given an hour's distance from its usual value and from the last day's mean. Only a cycle that
// has predicted well for a whole period has a say: otherwise its views would be further chances for a false alarm.
func (c *cycle) observe(stray, flatStray float64, period int, rarity, noise float64) (surprise float64) {
	proven := c.count >= int64(period) && c.miss < maxMiss*c.flatMiss
	c.count++
	weight := 1 / float64(min(c.count, epochs*hourEpoch))
	c.miss += weight * (math.Abs(stray) - c.miss)
	c.flatMiss += weight * (math.Abs(flatStray) - c.flatMiss)
	for i, span := range straySpans {
		surprise = max(surprise, c.stray[i].feed(stray, c.count, span, hourEpoch, rarity, noise))
	}
	if !proven {
		return 0
	}
	return surprise
}
