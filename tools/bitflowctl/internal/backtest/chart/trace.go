// Package chart thins a series as it goes by, and lays it out for SVG.
package chart

import (
	"math"
	"time"
)

// Point is a value and the range that was expected. Any of the three may be NaN.
type Point struct{ Value, Low, High float64 }

// Trace is a series of any length in bounded memory. It keeps the extremes of equal stretches of time.
type Trace struct {
	most    int
	width   int64 // of a bucket, in milliseconds
	buckets []bucket
}

type bucket struct {
	first, last int64
	min, max    extreme
	low, high   float64
}

type extreme struct {
	at    int64
	value float64
}

// NewTrace returns a trace that keeps at most that many stretches, and at least two.
func NewTrace(most int) *Trace { return &Trace{most: max(most, 2), width: 1} }

// Add takes a point. One that has no finite value, or is out of order, leaves no mark.
func (t *Trace) Add(when time.Time, p Point) {
	at := when.UnixMilli()
	if !finite(p.Value) {
		return
	}
	if n := len(t.buckets); n > 0 && at < t.buckets[n-1].last {
		// One point from a wrong clock must not shut out all that follow.
		if latest := t.buckets[n-1]; latest.first != latest.last || n > 1 && at <= t.buckets[n-2].last {
			return
		}
		t.buckets = t.buckets[:n-1]
	}
	b := bucket{first: at, last: at, min: extreme{at, p.Value}, max: extreme{at, p.Value}, low: math.Inf(1), high: math.Inf(-1)}
	if !math.IsNaN(p.Low) && !math.IsNaN(p.High) {
		b.low, b.high = p.Low, p.High
	}
	t.put(b)
	for len(t.buckets) > t.most {
		finer := t.buckets
		t.width, t.buckets = t.width*2, t.buckets[:0]
		for _, b := range finer {
			t.put(b)
		}
	}
}

func (t *Trace) put(b bucket) {
	n := len(t.buckets)
	if n == 0 || (b.first-t.buckets[0].first)/t.width != (t.buckets[n-1].first-t.buckets[0].first)/t.width {
		t.buckets = append(t.buckets, b)
		return
	}
	into := &t.buckets[n-1]
	into.last, into.low, into.high = b.last, min(into.low, b.low), max(into.high, b.high)
	if b.min.value < into.min.value {
		into.min = b.min
	}
	if b.max.value > into.max.value {
		into.max = b.max
	}
}

// stretches splits the buckets that pass the test wherever no point came for longer than gap.
func (t *Trace) stretches(gap time.Duration, test func(bucket) bool) (all [][]bucket) {
	for i, b := range t.buckets {
		if !test(b) {
			continue
		}
		// A pause that is shorter than a bucket shows only if it happens to lie between two, which would look like a pattern.
		if i == 0 || !test(t.buckets[i-1]) || b.first-t.buckets[i-1].last > max(gap.Milliseconds(), t.width) {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], b)
	}
	return all
}

func (b bucket) judged() bool { return b.low <= b.high }

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
