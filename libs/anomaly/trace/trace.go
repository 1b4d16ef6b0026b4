// Package trace keeps a series of any length, and its expected range, in bounded memory.
package trace

import (
	"encoding/binary"
	"errors"
	"math"
)

// gapAfter is how many times longer than most of the latest a pause must be to count as missing data.
const gapAfter = 3.5

// Point is a value and the range that was expected. Any of the three may be NaN.
type Point struct{ Value, Low, High float64 }

// Trace thins a series as it goes by. It keeps the extremes of equal stretches of time. Times are microseconds since 1970.
type Trace struct {
	scale   scale
	buckets []Bucket
}

// scale and Bucket are stored in checkpoints, field by field.
type scale struct {
	Most, Pinned int64 // in buckets
	Width        int64 // of those that are not pinned
	Pauses       [5]int64
}

// Bucket is the points of one stretch of time.
type Bucket struct {
	First, Last int64
	Min, Max    Extreme
	// Low and High take in the ranges of all its points.
	Low, High float64
	AfterGap  bool
}

// BucketSize is the bytes that a bucket takes.
const BucketSize = 72

// Extreme is a value and its time.
type Extreme struct {
	At    int64
	Value float64
}

// New returns a trace that keeps at most that many stretches, and at least two.
func New(most int) *Trace { return &Trace{scale: scale{Most: int64(max(most, 2)), Width: 1}} }

// Pin keeps what the trace has from being thinned further. What follows gets as many stretches as a new trace.
func (t *Trace) Pin() { t.scale.Pinned, t.scale.Width = int64(len(t.buckets)), 1 }

// Buckets returns the stretches in order of time. They are valid until the next Add.
func (t *Trace) Buckets() []Bucket { return t.buckets }

// Add takes a point. One that has no finite value, or is out of order, leaves no mark.
func (t *Trace) Add(at int64, p Point) {
	if math.IsNaN(p.Value) || math.IsInf(p.Value, 0) {
		return
	}
	if n := len(t.buckets); n > 0 && at < t.buckets[n-1].Last {
		// One point from a wrong clock must not shut out all that follow.
		if latest := t.buckets[n-1]; latest.First != latest.Last || n > 1 && at <= t.buckets[n-2].Last {
			return
		}
		t.buckets, t.scale.Pinned = t.buckets[:n-1], min(t.scale.Pinned, int64(n-1))
	}
	b := Bucket{First: at, Last: at, Min: Extreme{at, p.Value}, Max: Extreme{at, p.Value}, Low: math.Inf(1), High: math.Inf(-1)}
	if !math.IsNaN(p.Low) && !math.IsNaN(p.High) {
		b.Low, b.High = p.Low, p.High
	}
	if n := len(t.buckets); n > 0 {
		b.AfterGap = t.scale.notePause(at - t.buckets[n-1].Last)
	}
	t.put(b)
	for s := &t.scale; int64(len(t.buckets)) > s.Pinned+s.Most; {
		finer := t.buckets[s.Pinned:]
		s.Width, t.buckets = s.Width*2, t.buckets[:s.Pinned]
		for _, b := range finer {
			t.put(b)
		}
	}
}

// notePause reports whether the pause is a gap.
func (s *scale) notePause(pause int64) bool {
	if pause == 0 {
		return false
	}
	votes := 0
	for _, earlier := range s.Pauses {
		if earlier > 0 && float64(pause) > gapAfter*float64(earlier) {
			votes++
		} else if earlier > 0 {
			votes--
		}
	}
	copy(s.Pauses[1:], s.Pauses[:])
	s.Pauses[0] = pause
	return votes > 0
}

func (t *Trace) put(b Bucket) {
	open, width := t.buckets[t.scale.Pinned:], t.scale.Width
	if len(open) == 0 {
		t.buckets = append(t.buckets, b)
		return
	}
	into := &open[len(open)-1]
	if (b.First-open[0].First)/width != (into.First-open[0].First)/width {
		// A gap that is shorter than a bucket would show only if it happens to lie between two, which would look like a pattern.
		b.AfterGap = b.AfterGap && b.First-into.Last > width
		t.buckets = append(t.buckets, b)
		return
	}
	into.Last, into.Low, into.High = b.Last, min(into.Low, b.Low), max(into.High, b.High)
	if b.Min.Value < into.Min.Value {
		into.Min = b.Min
	}
	if b.Max.Value > into.Max.Value {
		into.Max = b.Max
	}
}

// Judged reports whether any of the bucket's points had an expected range.
func (b Bucket) Judged() bool { return b.Low <= b.High }

// Extremes returns the lowest and the highest point in order of time. They may be the same.
func (b Bucket) Extremes() (first, second Extreme) {
	if b.Max.At < b.Min.At {
		return b.Max, b.Min
	}
	return b.Min, b.Max
}

// MarshalBinary gives all that the trace needs to go on.
func (t *Trace) MarshalBinary() ([]byte, error) {
	data, err := binary.Append(nil, binary.BigEndian, t.scale)
	if err != nil {
		return nil, err
	}
	return binary.Append(data, binary.BigEndian, t.buckets)
}

// UnmarshalBinary undoes MarshalBinary.
func (t *Trace) UnmarshalBinary(data []byte) error {
	read, err := binary.Decode(data, binary.BigEndian, &t.scale)
	if err != nil {
		return err
	}
	t.buckets = make([]Bucket, (len(data)-read)/binary.Size(Bucket{}))
	if s := t.scale; s.Most < 2 || s.Width < 1 || s.Pinned < 0 || s.Pinned > int64(len(t.buckets)) {
		return errors.New("the trace does not follow its format")
	}
	_, err = binary.Decode(data[read:], binary.BigEndian, t.buckets)
	return err
}
