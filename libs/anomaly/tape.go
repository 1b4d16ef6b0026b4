package anomaly

import (
	"slices"
	"time"

	"bitflow.com/bitflow/libs/anomaly/trace"
)

// These are the most bytes that a row takes: for each series, whose name it rarely needs a place for, and for itself.
const pointSize, rowSize = 44, 112

// tape is the latest samples of a stream as they were judged, for an incident that may come.
type tape struct {
	rows   []*row // oldest first
	latest *row
}

type row struct {
	at     int64
	names  []string // Rows share them.
	points []trace.Point
}

// read takes the sample that has just been judged.
func (t *tape) read(d *detector, at time.Time) *row {
	if t.latest == nil {
		t.latest = new(row)
	}
	r := t.latest
	if cap(r.points) < len(d.present) || cap(r.points) > len(d.models) {
		r.points = make([]trace.Point, len(d.present))
	}
	r.at, r.points = at.UnixMicro(), r.points[:len(d.present)]
	same := len(r.names) == len(d.present)
	for i, m := range d.present {
		p := &r.points[i]
		p.Value, p.Low, p.High = m.judged(&d.at)
		same = same && r.names[i] == m.name
	}
	if !same {
		r.names = make([]string, len(d.present))
		for i, m := range d.present {
			r.names[i] = m.name
		}
	}
	return r
}

// advance makes the latest sample part of the past, of which it keeps that many.
func (t *tape) advance(depth int) {
	if depth == 0 {
		return
	}
	var next *row
	if len(t.rows) < depth {
		next = new(row)
	} else {
		next = t.rows[0]
		t.shorten(depth - 1)
	}
	next.names = t.latest.names
	t.rows, t.latest = append(t.rows, t.latest), next
}

func (t *tape) shorten(depth int) { t.rows = slices.Delete(t.rows, 0, max(0, len(t.rows)-depth)) }

// addTo extends the traces of those series that have one.
func (r *row) addTo(traces map[string]*trace.Trace) {
	for i, name := range r.names {
		if t := traces[name]; t != nil {
			t.Add(r.at, r.points[i])
		}
	}
}
