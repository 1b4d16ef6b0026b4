package anomaly

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math"
	"path"
	"slices"
	"time"

	"bitflow.com/bitflow/libs/incident"
	"bitflow.com/bitflow/libs/stream"
)

const (
	// An incident closes when no series has been out for calmSeconds, and for calmSamples.
	calmSeconds, calmSamples = 10, 6
	// onset is how many samples an incident may take to reach its first height. Only after that can it get worse.
	onset = 4
)

// report is an open incident.
type report struct {
	id      string
	start   time.Time
	tags    stream.Tags
	began   int64 // the source's sample
	entries []entry
	count   int64

	severity  float64 // the highest so far
	flaggedAt int64   // the sample that was last flagged as an anomaly
	// outAt and outSince are the last sample with a series out of its range, and its time by the source's clock.
	outAt    int64
	outSince float64
}

type entry struct {
	incident.Series
	blame float64
}

// isReported says whether a series is out of its range in a way that the user cares about.
func (m *model) isReported(at *moment) bool {
	x := &m.excursion
	if !x.active || !m.rule.lasting.passed(x.length, at.elapsed-x.began) {
		return false
	}
	if viewKinds[x.view].shape == rough { // It has no direction.
		return m.rule.ignores == [2]bool{}
	}
	return !m.rule.ignores[x.side]
}

// report turns the excursions of the current sample into an incident.
func (d *detector) report(from origin, sample *stream.Sample, nearest, unrest float64) Result {
	at := &d.at
	var out []*model
	ratio, severity := min(max(nearest, unrest), 0.99), 0.0
	for _, m := range d.suspects {
		if m.isReported(at) {
			out = append(out, m)
			ratio = max(ratio, 1, m.verdict.ratio, m.verdict.highest)
			severity += m.expectations[viewKinds[m.excursion.view].basis].size()
		}
	}
	result := Result{Score: 1 - math.Exp2(-ratio*ratio), detector: d}
	slices.SortStableFunc(out, func(a, b *model) int { return cmp.Compare(b.verdict.blame(), a.verdict.blame()) })

	state, r := incident.Ongoing, d.open
	switch {
	case r == nil && len(out) == 0:
		return result
	case r == nil:
		state, r = incident.Opened, newReport(from, sample, at)
		d.open, result.Anomaly, result.Metric = r, true, out[0].name
	case len(out) > 0:
		if culprit := r.worsens(out, severity, unrest, at); culprit != nil {
			r.flaggedAt, result.Anomaly, result.Metric = at.samples, true, culprit.name
		}
	case at.samples-r.outAt >= calmSamples && at.elapsed-r.outSince >= calmSeconds:
		state, d.open = incident.Closed, nil
	}
	r.take(out, severity, at)
	result.Incident = r.incident(state, sample.Time, result.Score)
	result.Incident.Anomaly = result.Anomaly
	return result
}

// origin is who judges a sample, and where it is from.
type origin struct {
	input            int
	detector, source string
}

func newReport(from origin, sample *stream.Sample, at *moment) *report {
	start := sample.Time.Truncate(time.Millisecond).UTC()
	id := sha256.Sum256(fmt.Appendf(nil, "%d %q %d %d%s", from.input, sample.Tags, sample.Time.UnixNano(), at.samples, path.Join(from.detector, from.source)))
	return &report{id: hex.EncodeToString(id[:8]), start: start, tags: sample.Tags, began: at.samples, flaggedAt: at.samples}
}

// worsens returns the series that makes the incident clearly worse, if any. One that is clearly out does so by joining,
// however bad the others are, so that none can hide another.
func (r *report) worsens(out []*model, severity, unrest float64, at *moment) *model {
	since := at.samples - r.flaggedAt
	if since <= onset {
		return nil
	}
	for _, m := range out {
		if m.joined != r.began && since > 3*onset && (unrest >= 1 || m.excursion.isClear()) {
			return m
		}
	}
	if severity > 1.5*r.severity+1 || unrest >= 1 && since > 3*onset {
		return out[0]
	}
	return nil
}

func (r *report) take(out []*model, severity float64, at *moment) {
	if len(out) == 0 {
		return
	}
	r.outAt, r.outSince, r.severity = at.samples, at.elapsed, max(r.severity, severity)
	for rank, m := range out {
		if m.joined != r.began {
			m.joined = r.began
			r.count++
		}
		i := slices.IndexFunc(r.entries, func(e entry) bool { return e.Name == m.name })
		if i < 0 && rank >= incident.MaxSeries || i >= 0 && r.entries[i].blame >= m.verdict.blame() {
			continue
		}
		low, high := m.expectedRange()
		e := entry{incident.Series{Name: m.name, Value: m.value, Low: low, High: high}, m.verdict.blame()}
		if i < 0 {
			r.entries = append(r.entries, e)
		} else if e.Value < low || e.Value > high {
			r.entries[i] = e
		}
	}
	slices.SortStableFunc(r.entries[1:], func(a, b entry) int { return cmp.Compare(b.blame, a.blame) })
	r.entries = r.entries[:min(len(r.entries), incident.MaxSeries)]
}

func (r *report) incident(state incident.State, now time.Time, score float64) *incident.Incident {
	i := &incident.Incident{ID: r.id, State: state, Start: r.start, Time: now, Tags: r.tags, Score: score, Count: int(r.count)}
	for _, e := range r.entries {
		i.Series = append(i.Series, e.Series)
	}
	return i
}
