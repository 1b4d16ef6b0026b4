package backtest

import (
	"slices"
	"time"

	"bitflow.com/bitflow/libs/anomaly"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflowctl/internal/backtest/chart"
)

const (
	// An incident's charts show this many samples before it and after it.
	samplesBefore, samplesAfter = 60, 40
	// maxCharts is how many of an incident's series are drawn.
	maxCharts = 6
	// Traces keep at most this many stretches of time, which is about one for every two pixels.
	seriesDetail, scoreDetail = 240, 700
)

// recorder keeps what the page draws of one source. Input is read once, so it holds the latest samples for an incident that may come.
type recorder struct {
	scores *chart.Trace
	// recent is a ring, whose oldest row is at next.
	recent []row
	next   int
	// running are the recordings that still take samples.
	running []*recording
}

type row struct {
	time   time.Time
	header *stream.Header
	points []chart.Point
}

// recording is the series of a source around one incident.
type recording struct {
	from, to time.Time
	// traces has every series until the incident closes, since any may yet join it.
	traces map[string]*chart.Trace
	closed bool
	after  int

	header  *stream.Header
	columns []*chart.Trace // of header
}

func newRecorder() *recorder { return &recorder{scores: chart.NewTrace(scoreDetail)} }

// start begins a recording with the samples that have been added lately.
func (r *recorder) start() *recording {
	rec := &recording{traces: map[string]*chart.Trace{}}
	for i := range r.recent {
		rec.add(&r.recent[(r.next+i)%len(r.recent)])
	}
	r.running = append(r.running, rec)
	return rec
}

func (r *recorder) add(sample *stream.Sample, result anomaly.Result) {
	r.scores.Add(sample.Time, chart.Point{Value: result.Score})
	if len(r.recent) < samplesBefore {
		r.recent = append(r.recent, row{})
	}
	latest := &r.recent[r.next]
	r.next = (r.next + 1) % samplesBefore
	latest.time, latest.header, latest.points = sample.Time, sample.Header, latest.points[:0]
	for column := range sample.Values {
		value, low, high := result.Judged(column)
		latest.points = append(latest.points, chart.Point{Value: value, Low: low, High: high})
	}
	for _, rec := range r.running {
		rec.add(latest)
	}
	r.running = slices.DeleteFunc(r.running, func(rec *recording) bool {
		if rec.after < samplesAfter {
			return false
		}
		rec.header, rec.columns = nil, nil
		return true
	})
}

// gap returns how long a pause between samples has to be to count as missing data.
func (r *recorder) gap() time.Duration {
	var pauses []time.Duration
	for i := 1; i < len(r.recent); i++ {
		pauses = append(pauses, r.recent[(r.next+i)%len(r.recent)].time.Sub(r.recent[(r.next+i-1)%len(r.recent)].time))
	}
	if len(pauses) == 0 {
		return 0
	}
	slices.Sort(pauses)
	return pauses[len(pauses)*9/10] * 3 / 2
}

func (rec *recording) add(row *row) {
	if rec.closed {
		rec.after++
	}
	if rec.from.IsZero() {
		rec.from = row.time
	}
	rec.to = row.time
	if !row.header.Equal(rec.header) {
		rec.header, rec.columns = row.header, nil
		for _, name := range row.header.Metrics() {
			if rec.traces[name] == nil && !rec.closed {
				rec.traces[name] = chart.NewTrace(seriesDetail)
			}
			rec.columns = append(rec.columns, rec.traces[name])
		}
	}
	for column, trace := range rec.columns {
		if trace != nil {
			trace.Add(row.time, row.points[column])
		}
	}
}

// close lets go of all series but the named.
func (rec *recording) close(names []string) {
	kept := map[string]*chart.Trace{}
	for _, name := range names {
		kept[name] = rec.traces[name]
	}
	rec.traces, rec.closed, rec.header = kept, true, nil
}
