package store

import (
	"math"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const (
	// neighbours is how many spacings on either side show what is usual. A source may change its interval.
	neighbours = 8
	// batchPoints is how many points a thinner judges at a time.
	batchPoints = 256
	none        = math.MinInt64
)

// A reading is a value that is a number.
type reading struct {
	time  int64
	value float64
	// spacing is the time since the reading before, and blank that of the first NaN between the two, or none.
	spacing, blank int64
}

// isGap judges the spacing before one of some readings. It is a gap if it is more than 2.5 times as long as three
// quarters of its neighbours, which forgives one missed sample. With a NaN in it, 1.5 times is enough. So a NaN
// breaks the line, unless the series has them as a rule, as one does that has a value in every second sample.
func isGap(readings []reading, i int) bool {
	r := &readings[i]
	usual := r.spacing * 2 / 5
	if r.blank != none {
		usual = r.spacing * 2 / 3
	}
	// The first reading has no spacing, or is kept only as the start of the second's.
	around := readings[max(1, i-neighbours):min(len(readings), i+neighbours+1)]
	others := len(around) - 1
	if others == 0 {
		return r.blank != none
	}
	allowed := others/4 + 1 // with itself
	for j := range around {
		if around[j].spacing >= usual {
			if allowed--; allowed < 0 {
				return false
			}
		}
	}
	return true
}

// A point is a reading that may be shown.
type point struct {
	time  int64
	value float64
	// mark is within the last gap before it, in half microseconds, or none.
	mark int64
}

// A thinner takes the points of a series by time. It keeps all if they are few, and else the extremes of each stretch.
type thinner struct {
	origin, stretch int64
	limit           int

	// readings has those that wait for their later neighbours, behind some that are judged.
	readings []reading
	judged   int
	blank    int64
	mark     int64

	count         int
	all, extremes []point
	// low and high are those of the stretch that lasts until end.
	low, high point
	end       int64
}

func newThinner(shown span, width int) *thinner {
	return &thinner{origin: shown.First, stretch: (shown.Last-shown.First)/int64(width) + 1, limit: 2 * width, blank: none, mark: none, end: none}
}

func (t *thinner) add(times []int64, values []float64) {
	for i, time := range times {
		if math.IsNaN(values[i]) {
			if t.blank == none {
				t.blank = time
			}
			continue
		}
		r := reading{time: time, value: values[i], blank: t.blank}
		if count := len(t.readings); count > 0 {
			r.spacing = time - t.readings[count-1].time
		}
		t.readings, t.blank = append(t.readings, r), none
		if len(t.readings) == batchPoints {
			t.judge(batchPoints - neighbours)
			t.readings, t.judged = append(t.readings[:0], t.readings[t.judged-neighbours-1:]...), neighbours+1
		}
	}
}

func (t *thinner) judge(until int) {
	for i := t.judged; i < until; i++ {
		r := &t.readings[i]
		if i > 0 && isGap(t.readings, i) {
			t.mark = 2*r.time - r.spacing
			if r.blank != none {
				t.mark = 2 * r.blank
			}
		}
		p := point{r.time, r.value, t.mark}
		if t.count++; t.count <= t.limit {
			t.all = append(t.all, p)
		}
		switch {
		case p.time >= t.end:
			t.endStretch()
			t.low, t.high, t.end = p, p, p.time+t.stretch-(p.time-t.origin)%t.stretch
		case p.value < t.low.value:
			t.low = p
		case p.value >= t.high.value: // The last, so that a flat line reaches the end of its stretch.
			t.high = p
		}
	}
	t.judged = until
}

func (t *thinner) endStretch() {
	switch {
	case t.end == none:
	case t.low.time < t.high.time:
		t.extremes = append(t.extremes, t.low, t.high)
	case t.low.time > t.high.time:
		t.extremes = append(t.extremes, t.high, t.low)
	default:
		t.extremes = append(t.extremes, t.low)
	}
}

func (t *thinner) thinned() bool { return t.count > t.limit }

// trace ends the series. Two points have a NaN between them exactly if the stored ones have a gap there.
func (t *thinner) trace() *pb.Trace {
	t.judge(len(t.readings))
	t.endStretch()
	points := t.all
	if t.thinned() {
		points = t.extremes
	}
	trace := &pb.Trace{Times: make([]float64, 0, len(points)), Values: make([]float64, 0, len(points))}
	for i, p := range points {
		if i > 0 && p.mark != points[i-1].mark {
			trace.Times, trace.Values = append(trace.Times, float64(p.mark)/2000), append(trace.Values, math.NaN())
		}
		trace.Times, trace.Values = append(trace.Times, float64(p.time)/1000), append(trace.Values, p.value)
	}
	return trace
}
