// Package chart lays a series out for SVG.
package chart

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"bitflow.com/bitflow/libs/anomaly/trace"
)

// Size is the width and the height of the box in which paths are drawn. The page stretches it.
const Size = 1000

// Frame is the stretch of time that a chart shows.
type Frame struct {
	From, To time.Time
	Zone     *time.Location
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
func (f Frame) Percent(t time.Time) float64 { return hundredths(100 * f.fraction(t.UnixMicro())) }

func (f Frame) fraction(at int64) float64 {
	return min(max(float64(at-f.From.UnixMicro())/float64(max(f.To.UnixMicro()-f.From.UnixMicro(), 1)), 0), 1)
}

func hundredths(v float64) float64 { return math.Round(v*100) / 100 }

// Series draws the values and their expected range, on an axis that fits them.
func (f Frame) Series(t *trace.Trace) Plot {
	axis := newAxis(extent(t))
	return Plot{Line: f.line(t, axis), Band: f.band(t, axis), Values: axis.ticks()}
}

// Scores draws the highest score of each stretch, on an axis from 0 to 1.
func (f Frame) Scores(t *trace.Trace) Plot {
	axis := axis{low: 0, high: 1, step: 0.5}
	var line path
	for _, stretch := range stretches(t, func(trace.Bucket) bool { return true }) {
		for _, b := range stretch {
			line.to(f.fraction(b.Max.At), axis.fraction(b.Max.Value))
		}
		line.end("h0")
	}
	return Plot{Line: line.text.String(), Values: axis.ticks()}
}

// extent takes in all values, and as much of the band as does not flatten them.
func extent(t *trace.Trace) (low, high float64) {
	if len(t.Buckets()) == 0 {
		return 0, 1
	}
	low, high = math.Inf(1), math.Inf(-1)
	bandLow, bandHigh := low, high
	for _, b := range t.Buckets() {
		low, high = min(low, b.Min.Value), max(high, b.Max.Value)
		bandLow, bandHigh = min(bandLow, b.Low), max(bandHigh, b.High)
	}
	room := (high - low) / 2
	if low >= 0 { // The expected range of a rate may reach below zero, where there is nothing to see.
		bandLow = max(bandLow, 0)
	}
	return max(min(low, bandLow), low-room), min(max(high, bandHigh), high+room)
}

func (f Frame) line(t *trace.Trace, axis axis) string {
	var line path
	for _, stretch := range stretches(t, func(trace.Bucket) bool { return true }) {
		for _, b := range stretch {
			first, second := b.Extremes()
			line.to(f.fraction(first.At), axis.fraction(first.Value))
			line.to(f.fraction(second.At), axis.fraction(second.Value))
		}
		line.end("h0") // With round ends, that makes a dot of a lone point.
	}
	return line.text.String()
}

func (f Frame) band(t *trace.Trace, axis axis) string {
	var band path
	for _, stretch := range stretches(t, trace.Bucket.Judged) {
		for _, b := range stretch {
			band.to(f.fraction((b.First+b.Last)/2), axis.fraction(b.High))
		}
		for _, b := range slices.Backward(stretch) {
			band.to(f.fraction((b.First+b.Last)/2), axis.fraction(b.Low))
		}
		band.end("z")
	}
	return band.text.String()
}

// stretches splits the buckets that pass the test at each gap.
func stretches(t *trace.Trace, test func(trace.Bucket) bool) (all [][]trace.Bucket) {
	buckets := t.Buckets()
	for i, b := range buckets {
		if !test(b) {
			continue
		}
		if i == 0 || !test(buckets[i-1]) || b.AfterGap {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], b)
	}
	return all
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
