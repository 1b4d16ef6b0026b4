package gather

import (
	"hash/maphash"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"bitflow.com/bitflow/libs/series"
	"bitflow.com/bitflow/libs/stream"
)

const (
	// A few rows are kept for reuse, which is most of the garbage that gathering would make.
	maxSpareRows, maxSpareWidth = 32, 8192
	// sampleWeight is how many values a sample without any counts as.
	sampleWeight = 8
)

// release makes a sample of the host's first row, with the series that it has, ordered by name.
func (g *Gatherer) release(h *host) {
	r := h.rows[0]
	h.rows = slices.Delete(h.rows, 0, 1)
	g.waiting.Remove(r.queued)
	g.points -= r.weight()

	entries := g.order(h, r)
	at, values, names := int64(math.MaxInt64), make([]float64, 0, len(entries)), g.names[:0]
	for _, e := range entries {
		e.column.leaving = e.Value
	}
	for _, e := range entries {
		if value, ok := g.valueOf(h, e); ok {
			at, values, names = min(at, e.Time), append(values, value), append(names, e.column.Name)
		}
	}
	if len(values) > 0 {
		header := h.header
		if header == nil || header.Len() != len(names) {
			header = g.headerOf(names)
		}
		g.ready = append(g.ready, stream.Sample{Time: time.Unix(0, at).UTC(), Tags: h.tags, Header: header, Values: values})
		g.readyValues += sampleWeight + len(values)
	}
	if r.time <= h.passed {
		g.late += len(values)
	}
	h.pass(r)
	for _, e := range entries {
		g.settle(h, e)
	}
	g.names = names
	if len(g.spare) == maxSpareRows {
		g.spare = g.spare[:0] // They may all be of a size that no host has any more.
	}
	if cap(r.entries) <= maxSpareWidth {
		g.spare = append(g.spare, r.entries[:0])
	}
}

func (h *host) pass(r *row) {
	switch {
	case h.passed == never:
		h.passed = r.time
		if len(h.rows) > 0 {
			h.interval = h.rows[0].time - r.time
		}
	case r.time > h.passed:
		h.passed, h.interval = r.time, r.time-h.passed
	case len(r.entries) == len(h.columns): // The host's clock has been set back.
		h.passed = r.time
	}
	h.width = len(r.entries)
}

// order returns the entries by name. Most rows have all columns, whose order is known.
func (g *Gatherer) order(h *host, r *row) []entry {
	full := len(r.entries) == len(h.columns)
	if full && h.header != nil {
		g.sorted = slices.Grow(g.sorted[:0], len(r.entries))[:len(r.entries)]
		for _, e := range r.entries {
			g.sorted[e.column.rank] = e
		}
		return g.sorted
	}
	slices.SortFunc(r.entries, func(a, b entry) int { return strings.Compare(a.column.Name, b.column.Name) })
	if full {
		names := make([]string, len(r.entries))
		for i, e := range r.entries {
			e.column.rank, names[i] = int32(i), e.column.Name
		}
		h.header = g.headerOf(names)
	}
	return r.entries
}

var headerSeed = maphash.MakeSeed()

// headerOf gives hosts with the same series the same header, for which a step then has to prepare only once.
func (g *Gatherer) headerOf(names []string) *stream.Header {
	header, err := stream.NewHeader(names...)
	if err != nil {
		panic(err) // series.Name spells only valid names, and hasRoom keeps to the limits.
	}
	var hash maphash.Hash
	hash.SetSeed(headerSeed)
	size := 0
	for _, name := range names {
		_, _ = hash.WriteString(name)
		size += 16 + len(name)
	}
	if known := g.headers.Known[hash.Sum64()]; known.Equal(header) {
		return known
	}
	g.headers.Put(hash.Sum64(), header, size)
	return header
}

// valueOf returns what a sample says for an entry, if anything.
func (g *Gatherer) valueOf(h *host, e entry) (float64, bool) {
	c := e.column
	switch role := g.roleOf(c); {
	case e.stale(), e.Time == c.previous.Time:
		return 0, false
	case role != series.Gauge && c.Delta:
		return deltaRate(c.previous, e.Reading), true
	case role != series.Gauge:
		countFrom, countTo := math.NaN(), math.NaN()
		if count := h.columns[c.countName]; count != nil && role != series.Counter && !math.IsNaN(count.leaving) {
			countFrom, countTo = count.previous.Value, count.leaving
		}
		return rate(c.previous, e.Reading, role.Restarted(c.previous.Value, e.Value, countFrom, countTo)), true
	case c.Delta:
		// One that is late counts from the next sample on. In its own, the total would seem to have fallen since.
		return c.total + e.Value, e.Time > c.previous.Time
	}
	return e.Value, true
}

// roleOf calls all that needs no rate a gauge.
func (g *Gatherer) roleOf(c *column) series.Role {
	switch {
	case !g.Rates:
		return series.Gauge
	case c.typed:
		return c.role
	case c.version != g.version:
		// A sender that says "unknown" has seen the page, on which scrape would not go by the name either.
		c.guessed, c.version = g.families.RoleOf(c.base, g.families.Types[c.base] != model.MetricTypeUnknown), g.version
	}
	return c.guessed
}

func rate(from mark, to Reading, restarted bool) float64 {
	if from.Time == never || to.Time < from.Time || math.IsNaN(from.Value) {
		return math.NaN()
	}
	// A start that is the point's own time means that the sender does not know it.
	if restarted || to.Start != 0 && from.Time < to.Start && to.Start < to.Time {
		from.Value = 0
	}
	return (to.Value - from.Value) / time.Duration(to.Time-from.Time).Seconds()
}

func deltaRate(previous mark, delta Reading) float64 {
	since := delta.Start
	if since == 0 || since >= delta.Time {
		since = previous.Time
	}
	if since == never || since > delta.Time {
		return math.NaN()
	}
	return delta.Value / time.Duration(delta.Time-since).Seconds()
}

// settle makes an entry that has left its column's past.
func (g *Gatherer) settle(h *host, e entry) {
	c := e.column
	c.waiting, c.leaving = c.waiting-1, math.NaN()
	switch {
	case e.Time == c.previous.Time, e.stale() && e.Time < c.previous.Time:
	case e.stale() && c.waiting == 0:
		g.forget(h, c)
	case e.stale(): // It is back already.
		c.previous, c.total = noReading, 0
	default:
		// Also if that goes back in time, or one point from a wrong clock would end the series' rates.
		// A delta that is merely late must not, or the next late one would show a total that has fallen.
		if late := time.Duration(c.previous.Time - e.Time); !c.Delta || e.Time > c.previous.Time || late > forgetAfter {
			c.previous = e.mark()
		}
		if c.Delta && !math.IsNaN(e.Value) {
			c.total += e.Value
		}
	}
}
