package chart

import (
	"math"
	"strconv"
	"time"
)

// axis runs between two multiples of a round step.
type axis struct{ low, high, step float64 }

func newAxis(low, high float64) axis {
	const largest = 1e300 // leaves room to round outwards
	low, high = min(max(low, -largest), largest), min(max(high, -largest), largest)
	if size := max(math.Abs(low), math.Abs(high)); high-low <= max(size*1e-12, 1/largest) {
		room := size / 10
		if size < 1/largest*1e12 {
			room = 1
		}
		low, high = low-room, high+room
	}
	rough := (high - low) / 4
	step := math.Pow10(int(math.Floor(math.Log10(rough))))
	for _, times := range []float64{1, 2, 5, 10} {
		if step*times >= rough {
			step *= times
			break
		}
	}
	return axis{math.Floor(low/step) * step, math.Ceil(high/step) * step, step}
}

func (a axis) fraction(v float64) float64 { return min(max((v-a.low)/(a.high-a.low), 0), 1) }

func (a axis) ticks() (ticks []Tick) {
	for i := range int(math.Round((a.high-a.low)/a.step)) + 1 {
		v := (math.Round(a.low/a.step) + float64(i)) * a.step
		ticks = append(ticks, Tick{At: hundredths(100 - 100*a.fraction(v)), Label: a.label(v)})
	}
	return ticks
}

// label has the digits that tell a tick from the next, and the suffixes of Prometheus' own graphs.
func (a axis) label(v float64) string {
	if v == 0 {
		return "0"
	}
	power := func(v float64) int { return int(math.Floor(math.Log10(v) + 1e-9)) }
	size, step := power(max(math.Abs(a.low), math.Abs(a.high))), power(a.step)
	if size < -4 || size >= 18 {
		return strconv.FormatFloat(v, 'g', size-step+1, 64)
	}
	thousands := max(size, 0) / 3
	return strconv.FormatFloat(v/math.Pow10(3*thousands), 'f', max(3*thousands-step, 0), 64) + []string{"", "k", "M", "G", "T", "P"}[thousands]
}

const day = 24 * time.Hour

var timeSteps = []time.Duration{
	time.Second, 2 * time.Second, 5 * time.Second, 10 * time.Second, 15 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, day, 2 * day, 4 * day, 7 * day, 14 * day, 28 * day,
}

// Times returns at most that many round times of the frame's zone.
func (f Frame) Times(most int) (ticks []Tick) {
	rough := f.To.Sub(f.From) / time.Duration(most)
	step := rough.Truncate(28*day) + 28*day
	for _, round := range timeSteps {
		if round > rough {
			step = round
			break
		}
	}
	// Counting on the wall clock keeps the ticks round when summer time begins or ends.
	for wall := inZone(f.From.In(f.Zone), time.UTC).Truncate(step); ; wall = wall.Add(step) {
		t := inZone(wall, f.Zone)
		if t.After(f.To) {
			return ticks
		}
		if !t.Before(f.From) && t.Hour() == wall.Hour() {
			ticks = append(ticks, Tick{At: f.Percent(t), Label: t.Format(timeLayout(t, step)), Minor: len(ticks)%2 == 1})
		}
	}
}

// inZone returns the time at which the zone's clocks read as t does.
func inZone(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone)
}

func timeLayout(t time.Time, step time.Duration) string {
	switch {
	case step > 28*day:
		return "Jan 2006"
	case step < time.Minute:
		return time.TimeOnly
	case t.Hour() == 0 && t.Minute() == 0:
		return "Jan 2"
	default:
		return "15:04"
	}
}
