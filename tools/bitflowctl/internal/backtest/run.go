package backtest

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"bitflow.com/bitflow/libs/anomaly"
	"bitflow.com/bitflow/libs/anomaly/trace"
	"bitflow.com/bitflow/libs/incident"
	"bitflow.com/bitflow/libs/stream"
)

const (
	// maxDrawn is how many incidents the page draws: those with the highest scores.
	maxDrawn = 300
	// maxCharts is how many of an incident's series are drawn.
	maxCharts = 6
	// scoreDetail is how many stretches of time a timeline has, which is about one for every two pixels.
	scoreDetail = 700
)

// run passes samples to the detector of the live step, and collects what it finds.
type run struct {
	streams  *anomaly.Streams
	progress *progress
	// streamBy are the tags by which streams tells sources apart.
	streamBy []string
	// files names the inputs, if there are several.
	files []string
	// drawing is set if there is to be a page.
	drawing bool

	byKey    map[sourceKey]*source
	sources  []*source
	findings []*finding
	drawn    []*finding
}

type sourceKey struct {
	input int
	tags  stream.Tags
}

// source is one of the detector's streams.
type source struct {
	file        string
	tags        stream.Tags
	first, last time.Time
	// series is the most that one sample had.
	samples, series int
	// repeated and late count the samples whose time is that of the one before, or earlier.
	repeated, late int
	// judgedFrom is zero while no series has an expected range.
	judgedFrom time.Time
	findings   []*finding
	open       *finding
	scores     *trace.Trace
}

// finding is an incident as it was last reported. Its Time is its end.
type finding struct {
	*incident.Incident
	source *source
	// peak is the highest score.
	peak float64
	// record is nil unless the incident is drawn.
	record *anomaly.Record
}

func newRun(tuning *anomaly.Tuning, streamBy []string, progress *progress) *run {
	return &run{streams: anomaly.NewStreams(tuning), streamBy: streamBy, progress: progress, byKey: map[sourceKey]*source{}}
}

// draw has the run keep what a page needs. Results hold the records, so there is nothing to do when one is handed over.
func (r *run) draw() {
	r.drawing = true
	r.streams.Record(func(*anomaly.Record) {})
}

func (r *run) observe(input int, sample *stream.Sample) {
	s, result := r.sourceOf(input, sample), r.streams.Observe(input, sample)
	s.count(sample, result)
	r.progress.samples.Add(1)

	now := result.Incident
	if s.open != nil && now != nil && now.ID != s.open.ID {
		r.end(s)
	}
	if now != nil && s.open == nil {
		r.begin(s, result.Record)
	}
	if r.drawing {
		s.scores.Add(sample.Time.UnixMicro(), trace.Point{Value: result.Score})
	}
	if now != nil {
		s.open.Incident, s.open.peak = now, max(s.open.peak, now.Score)
		if now.State == incident.Closed {
			r.end(s)
		}
	}
}

func (r *run) sourceOf(input int, sample *stream.Sample) *source {
	key := sourceKey{input, only(sample.Tags, r.streamBy)}
	s := r.byKey[key]
	if s == nil {
		s = &source{tags: key.tags, first: sample.Time}
		if len(r.files) > 0 {
			s.file = r.files[input]
		}
		if r.drawing {
			s.scores = trace.New(scoreDetail)
		}
		r.byKey[key], r.sources = s, append(r.sources, s)
	}
	return s
}

func only(tags stream.Tags, keys []string) (kept stream.Tags) {
	for key, value := range tags.All() {
		if slices.Contains(keys, key) {
			kept = kept.With(key, value)
		}
	}
	return kept
}

func (s *source) count(sample *stream.Sample, result anomaly.Result) {
	if s.samples > 0 && sample.Time.Equal(s.last) {
		s.repeated++
	} else if s.samples > 0 && sample.Time.Before(s.last) {
		s.late++
	}
	s.last, s.samples, s.series = sample.Time, s.samples+1, max(s.series, len(sample.Values))
	for column := 0; s.judgedFrom.IsZero() && column < len(sample.Values); column++ {
		if _, low, _ := result.Judged(column); !math.IsNaN(low) || result.Incident != nil {
			s.judgedFrom = sample.Time
		}
	}
}

func (r *run) begin(s *source, record *anomaly.Record) {
	s.open = &finding{source: s, record: record}
	s.findings, r.findings = append(s.findings, s.open), append(r.findings, s.open)
	r.progress.incidents.Add(1)
}

func (r *run) end(s *source) {
	f := s.open
	s.open = nil
	if !r.drawing {
		return
	}
	charted := f.metrics()[:min(len(f.Series), maxCharts)]
	maps.DeleteFunc(f.record.Traces, func(name string, _ *trace.Trace) bool { return !slices.Contains(charted, name) })
	r.drawn = append(r.drawn, f)
	if len(r.drawn) > maxDrawn {
		slices.SortStableFunc(r.drawn, func(a, b *finding) int {
			return cmp.Or(cmp.Compare(b.peak, a.peak), cmp.Compare(b.duration(), a.duration()))
		})
		r.drawn[maxDrawn].record, r.drawn = nil, r.drawn[:maxDrawn]
	}
}

// finish ends what is still open, and puts the incidents in order of time, and the noisiest source first.
func (r *run) finish() {
	for _, s := range r.sources {
		if s.open != nil {
			r.end(s)
		}
	}
	slices.SortStableFunc(r.findings, func(a, b *finding) int { return a.Start.Compare(b.Start) })
	slices.SortStableFunc(r.sources, func(a, b *source) int {
		return cmp.Or(cmp.Compare(len(b.findings), len(a.findings)), cmp.Compare(a.name(), b.name()))
	})
}

// period is the time that the data of all sources spans.
func (r *run) period() (from, to time.Time) {
	from = slices.MinFunc(r.sources, func(a, b *source) int { return a.first.Compare(b.first) }).first
	return from, slices.MaxFunc(r.sources, func(a, b *source) int { return a.last.Compare(b.last) }).last
}

func (f *finding) duration() time.Duration { return f.Time.Sub(f.Start) }

func (f *finding) metrics() (names []string) {
	for _, s := range f.Series {
		names = append(names, s.Name)
	}
	return names
}
