package chart

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// Size is the width and the height of the box in which paths are drawn. The page stretches it.
const Size = 1000

// Frame is the stretch of time that a chart shows.
type Frame struct {
	From, To time.Time
	Zone     *time.Location
	// Gap is the longest pause that a line bridges.
	Gap time.Duration
}

// Plot is what a template needs to draw a trace.
type Plot struct {
	// Line and Band are SVG paths.
	Line, Band string
	Values     []Tick
}

// Tick is a label on an axis, at a percentage from the left or the top.
type Tick struct {
	At    float64
	Label string
	// Minor marks a label that a narrow screen can do without.
	Minor bool
}

// Percent returns how far from the left a time is.
func (f Frame) Percent(t time.Time) float64 { return hundredths(100 * f.fraction(t.UnixMilli())) }

func (f Frame) fraction(at int64) float64 {
	return min(max(float64(at-f.From.UnixMilli())/float64(max(f.To.UnixMilli()-f.From.UnixMilli(), 1)), 0), 1)
}

func hundredths(v float64) float64 { return math.Round(v*100) / 100 }

// Series draws the values and their expected range, on an axis that fits them.
func (f Frame) Series(t *Trace) Plot {
	axis := newAxis(t.extent())
	return Plot{Line: f.line(t, axis), Band: f.band(t, axis), Values: axis.ticks()}
}

// Scores draws the highest score of each stretch, on an axis from 0 to 1.
func (f Frame) Scores(t *Trace) Plot {
	axis := axis{low: 0, high: 1, step: 0.5}
	var line path
	for _, stretch := range t.stretches(f.Gap, func(bucket) bool { return true }) {
		for _, b := range stretch {
			line.to(f.fraction(b.max.at), axis.fraction(b.max.value))
		}
		line.end("h0")
	}
	return Plot{Line: line.text.String(), Values: axis.ticks()}
}

// extent takes in all values, and as much of the band as does not flatten them.
func (t *Trace) extent() (low, high float64) {
	if len(t.buckets) == 0 {
		return 0, 1
	}
	low, high = math.Inf(1), math.Inf(-1)
	bandLow, bandHigh := low, high
	for _, b := range t.buckets {
		low, high = min(low, b.min.value), max(high, b.max.value)
		bandLow, bandHigh = min(bandLow, b.low), max(bandHigh, b.high)
	}
	room := (high - low) / 2
	if low >= 0 { // The expected range of a rate may reach below zero, where there is nothing to see.
		bandLow = max(bandLow, 0)
	}
	return max(min(low, bandLow), low-room), min(max(high, bandHigh), high+room)
}

func (f Frame) line(t *Trace, axis axis) string {
	var line path
	for _, stretch := range t.stretches(f.Gap, func(bucket) bool { return true }) {
		for _, b := range stretch {
			first, second := b.min, b.max
			if second.at < first.at {
				first, second = second, first
			}
			line.to(f.fraction(first.at), axis.fraction(first.value))
			line.to(f.fraction(second.at), axis.fraction(second.value))
		}
		line.end("h0") // With round ends, that makes a dot of a lone point.
	}
	return line.text.String()
}

func (f Frame) band(t *Trace, axis axis) string {
	var band path
	for _, stretch := range t.stretches(f.Gap, bucket.judged) {
		for _, b := range stretch {
			band.to(f.fraction((b.first+b.last)/2), axis.fraction(b.high))
		}
		for _, b := range slices.Backward(stretch) {
			band.to(f.fraction((b.first+b.last)/2), axis.fraction(b.low))
		}
		band.end("z")
	}
	return band.text.String()
}

// path writes whole steps from one point to the next, which is the shortest way to spell a line.
type path struct {
	text    strings.Builder
	x, y    int
	drawing bool
}

func (p *path) to(right, up float64) {
	x, y := int(math.Round(right*Size)), int(math.Round((1-up)*Size))
	if !p.drawing {
		fmt.Fprintf(&p.text, "M%d %d", x, y)
	} else if x != p.x || y != p.y {
		fmt.Fprintf(&p.text, "l%d %d", x-p.x, y-p.y)
	}
	p.x, p.y, p.drawing = x, y, true
}

func (p *path) end(with string) {
	p.text.WriteString(with)
	p.drawing = false
}
