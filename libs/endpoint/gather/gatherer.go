// Package gather turns pushed series into a stream for each host, with the samples that a scrape would give, and
// streams back into series.
package gather

import (
	"container/list"
	"errors"
	"fmt"
	"math"
	"time"

	"bitflow.com/bitflow/libs/series"
	"bitflow.com/bitflow/libs/stream"
)

const (
	// forgetAfter is for a series that ends without a stale marker. It lies above any usual interval, as a rate needs the point before.
	forgetAfter, sweepEvery = 15 * time.Minute, time.Minute
	// maxRows keeps the search among a host's times short.
	maxRows = 8192
	// maxFamilyBytes is when the types are forgotten. Senders repeat them.
	maxFamilyBytes = 8 << 20
)

var errConflict = errors.New("a series has two values for one time")

// Options say how to gather.
type Options struct {
	// Wait is how long a sample waits for the points that it lacks.
	Wait time.Duration
	// Tolerance is how far apart the times of one sample's points may be.
	Tolerance time.Duration
	// Rates turns counters into their increase per second.
	Rates bool
	// MaxSeries bounds the series of all hosts together, and twice that the points that wait.
	MaxSeries int
}

// Gatherer does no I/O, reads no clock, and is not safe for concurrent use.
type Gatherer struct {
	Options
	hosts map[stream.Tags]*host
	// waiting has the rows of all hosts in the order of their arrival.
	waiting list.List
	// series and points are what counts against the limits.
	series, points int
	now, swept     time.Duration

	families    series.Families
	familyBytes int
	// version changes with families.
	version uint32

	headers Cache[uint64, *stream.Header]
	spare   [][]entry
	sorted  []entry
	names   []string

	ready       []stream.Sample
	readyValues int
	late        int
}

// New returns a Gatherer that knows no host.
func New(options Options) *Gatherer {
	return &Gatherer{Options: options, hosts: map[stream.Tags]*host{}, families: series.NewFamilies(), version: 1}
}

// Add gathers the points of a batch, and notes in it those that it rejects.
func (g *Gatherer) Add(b *Batch) {
	for family, kind := range b.Types {
		if g.Rates && g.families.Types[family] != kind {
			g.learn(family)
			g.families.Types[family] = kind
		}
	}
	var touched []*host
	var h *host
	rejected := false
	for i := range b.Points {
		p := &b.Points[i]
		if h == nil || h.tags != p.Host {
			h = g.host(p.Host)
			if h != nil && !h.touched {
				h.touched, touched = true, append(touched, h)
			}
		}
		rejected = rejected && p.Follows
		if err := g.add(h, p); err != nil && !rejected {
			rejected = true
			b.Reject(1, err)
		}
	}
	// Only now, as a series that is new may come after all the known ones.
	for _, h := range touched {
		h.touched = false
		for len(h.rows) > 0 && h.complete(h.rows[0]) {
			g.release(h)
		}
	}
}

// learn makes room in families for one more name.
func (g *Gatherer) learn(name string) {
	if g.familyBytes > maxFamilyBytes {
		g.families, g.familyBytes = series.NewFamilies(), 0
	}
	g.familyBytes += len(name) + 64
	g.version++
}

// weight is how many series something with a name of this length counts as.
func weight(name string) int { return 1 + len(name)/256 }

// hostWeight is what a host takes beyond its tags and its series.
const hostWeight = 3

// host returns nil if the host is new, and there is no room for it.
func (g *Gatherer) host(tags stream.Tags) *host {
	h := g.hosts[tags]
	if cost := hostWeight + weight(tags.String()); h == nil && g.series+cost < g.MaxSeries {
		h = &host{tags: tags, columns: map[string]*column{}, passed: never}
		g.hosts[tags], g.series = h, g.series+cost
	}
	return h
}

// column does the same for a series.
func (g *Gatherer) column(h *host, s *Series) *column {
	if h == nil {
		return nil
	}
	c := h.columns[s.Name]
	if c == nil {
		if g.series+weight(s.Name) > g.MaxSeries || !h.hasRoom(s.Name) {
			return nil
		}
		c, g.series = h.add(s), g.series+weight(s.Name)
		if g.Rates && !s.typed && !g.families.Names[s.base] {
			g.learn(s.base)
			g.families.Names[s.base] = true
		}
	}
	c.Series, c.idle = s, 0
	return c
}

func (g *Gatherer) add(h *host, p *Point) error {
	c := g.column(h, p.Series)
	switch {
	case c == nil:
		return tooManySeries(g.MaxSeries)
	case p.Time == c.newest.Time && math.Float64bits(p.Value) != math.Float64bits(c.newest.Value) && !p.stale():
		return errConflict
	case p.Time == c.newest.Time:
		return nil // The sender has missed our answer, and tries again.
	case p.Time > c.newest.Time:
		c.newest = p.mark()
	}
	r, at := h.rowFor(c, p.Time, int64(g.Tolerance))
	if r == nil {
		r = g.newRow(h, p.Time, at)
	} else if r.has(c) {
		return nil
	}
	g.points += r.add(c, p.Reading)

	if len(h.rows) > maxRows {
		g.release(h)
	}
	for g.points > 2*g.MaxSeries {
		g.release(g.waiting.Front().Value.(*row).host)
	}
	return nil
}

// tooManySeries is made for each point, and spelled out only for the first.
type tooManySeries int

func (limit tooManySeries) Error() string {
	return fmt.Sprintf("there is no room for another series; the input's max_series is %d", int(limit))
}

// Advance lets time pass, and gives up on the points that have been missing for too long.
func (g *Gatherer) Advance(elapsed time.Duration) {
	g.now += elapsed
	for g.waiting.Len() > 0 {
		oldest := g.waiting.Front().Value.(*row)
		if g.now-oldest.arrived < g.Wait {
			break
		}
		g.release(oldest.host) // This may be an earlier row, which came later.
	}
	for ; g.now-g.swept >= sweepEvery; g.swept += sweepEvery {
		g.sweep()
	}
}

func (g *Gatherer) sweep() {
	for tags, h := range g.hosts {
		for _, c := range h.columns {
			c.idle++
			if c.waiting == 0 && time.Duration(c.idle)*sweepEvery >= forgetAfter {
				g.forget(h, c)
			}
		}
		if len(h.columns) == 0 {
			delete(g.hosts, tags)
			g.series -= hostWeight + weight(tags.String())
		}
	}
}

func (g *Gatherer) forget(h *host, c *column) {
	h.remove(c)
	g.series -= weight(c.Name)
}

// Flush gives up on all points that are missing.
func (g *Gatherer) Flush() { g.Advance(g.Wait) }

// Take returns the samples that are finished, and how many of their points came after a sample of the same or a later time had left.
func (g *Gatherer) Take() (samples []stream.Sample, late int) {
	samples, late = g.ready, g.late
	g.ready, g.readyValues, g.late = nil, 0, 0
	return samples, late
}
