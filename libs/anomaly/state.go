package anomaly

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"maps"
	"math"
	"slices"
	"time"
)

// stateVersion names the order of the fields in the code methods below. Users' checkpoints hold states, so every
// version must stay readable. seed.go reads version 1. Version 3 is written only if a stream knows its source: it is
// version 2 with those sources before the records.
const stateVersion, stateVersionBySource = 2, 3

// AppendBinary appends all that has been learned, the open incidents, and the records that are not final. It holds nothing of the tuning.
func (s *Streams) AppendBinary(to []byte) ([]byte, error) {
	version := byte(stateVersion)
	if len(s.owned) > 0 {
		version = stateVersionBySource
	}
	c := coder{data: append(slices.Grow(to, int(s.room.used)), version)}
	s.code(&c, version)
	return binary.BigEndian.AppendUint32(c.data, crc32.ChecksumIEEE(c.data[len(to):])), nil
}

// UnmarshalBinary makes s go on exactly as the Streams that gave the state would. An error leaves s as it was.
func (s *Streams) UnmarshalBinary(state []byte) error {
	restored := NewStreams(s.tuning)
	restored.Capacity, restored.Name, restored.BySource, restored.recorder.keep = s.Capacity, s.Name, s.BySource, s.recorder.keep
	version := byte(stateVersion)
	if len(state) > 0 && state[0] == stateVersionBySource {
		version = stateVersionBySource
	}
	err := decode(state, version, func(c *coder) { restored.code(c, version) })
	if err != nil {
		return err
	}
	*s = *restored
	if s.recorder.keep == nil {
		s.Record(nil)
	}
	return nil
}

func (s *Streams) code(c *coder, version byte) {
	c.counts(&s.arrivals, &s.sweptAt)
	for _, streams := range []map[streamKey]*tracked{s.streams, s.seeds} {
		keys := sortedKeys(streams)
		list(c, &keys, func(key *streamKey) {
			upTo(c, &key.input, math.MaxInt32)
			c.text(&key.tags)
			if c.reading {
				streams[*key] = new(tracked)
			}
			t := streams[*key]
			c.counts(&t.arrivedAt, &t.pace)
			t.code(c)
			if c.reading {
				s.room.used += t.size(*key)
			}
		})
	}
	if version == stateVersionBySource {
		s.codeSources(c)
	}
	// A state without records ends here.
	if c.reading && len(c.data) > 0 || len(s.Unfinished()) > 0 {
		s.codeRecords(c)
	}
}

func sortedKeys(streams map[streamKey]*tracked) []streamKey {
	return slices.SortedFunc(maps.Keys(streams), func(a, b streamKey) int {
		return cmp.Or(cmp.Compare(a.input, b.input), cmp.Compare(a.tags, b.tags))
	})
}

func (d *detector) code(c *coder) {
	d.catchUp()
	d.at.code(c)
	c.counts(&d.at.moving)
	d.unrest.code(c)
	optional(c, &d.open, (*report).code)
	list(c, &d.models, func(m **model) {
		if c.reading {
			*m = new(model)
			(*m).allocate()
		}
		(*m).code(c)
	})
	d.byName = make(map[string]*model, len(d.models))
	numbers := make(map[*model]int, len(d.models)) // from 1, as no peer is 0
	for i, m := range d.models {
		d.byName[m.name], numbers[m] = m, i+1
	}
	for _, m := range d.models {
		for i, peer := range m.relation.peers {
			number := numbers[peer]
			upTo(c, &number, int64(len(d.models)))
			if number > 0 {
				m.relation.peers[i] = d.models[number-1]
			}
		}
	}
}

func (at *clock) code(c *coder) {
	c.counts(&at.samples)
	c.fixed(&at.now, &at.elapsed, at.steps[:], at.usualPhase[:], &at.interval)
}

func (u *unrest) code(c *coder) {
	c.counts(&u.samples)
	c.fixed(u.powers[:], &u.peak, u.past[:])
	u.peaks.code(c)
}

func (r *report) code(c *coder) {
	c.text(&r.id)
	c.time(&r.start, time.Millisecond)
	c.tags(&r.tags)
	c.counts(&r.began, &r.count, &r.flaggedAt, &r.outAt)
	c.fixed(&r.severity, &r.outSince)
	list(c, &r.entries, func(e *entry) {
		c.text(&e.Name)
		c.fixed(&e.Value, &e.Low, &e.High, &e.blame)
	})
	c.broken = c.broken || len(r.entries) == 0
}

func (m *model) code(c *coder) {
	c.text(&m.name)
	c.counts(&m.age, &m.seenAt, &m.stride, &m.fresh, &m.joined, &m.run.length)
	c.fixed(&m.born, &m.value, &m.level, &m.last, &m.before, &m.recent, &m.shock, &m.roughness, m.held[:], &m.run.rarity)
	c.fixed(&m.habits.fractional, &m.habits.negative, &m.habits.rest, &m.habits.votes, &m.habits.changes, &m.habits.meanStep, &m.habits.stillness, m.habits.steps[:])
	c.counts(&m.counter.rises, &m.counter.falls)
	c.fixed(&m.counter.counts, &m.counter.known, &m.counter.last, &m.counter.lastAt)
	m.forecast.code(c)
	m.roughMoments.code(c)
	m.cycle.code(c)
	m.relation.code(c)
	m.excursion.code(c)
	for b := range m.expectations {
		m.expectations[b].code(c)
	}
	for i := range m.views {
		m.views[i].code(c)
	}
}

func (r *regression) code(c *coder) { c.fixed(r.weights[:], r.xx[:], r.xy[:], &r.count, r.used[:]) }
func (m *moments) code(c *coder)    { c.fixed(m.second[:], m.fourth[:], &m.count) }
func (s *spread) code(c *coder)     { c.fixed(&s.mean, &s.largest, &s.count) }

func (cy *cycle) code(c *coder) {
	c.fixed(&cy.proven, &cy.knowsWeeks, &cy.usual, &cy.offset, &cy.shift, &cy.shiftedAt, &cy.count, &cy.miss, &cy.levelMiss)
	cy.calendar.code(c)
}

func (cal *calendar) code(c *coder) {
	c.counts(&cal.slot)
	c.fixed(&cal.origin, &cal.inSlot.sum, &cal.inSlot.count, &cal.inHour.sum, &cal.inHour.count, cal.daily[:], cal.weekly[:])
	optional(c, &cal.pages, (*pages).code)
}

func (p *pages) code(c *coder) {
	for i := range p.days {
		c.fixed(p.days[i][:])
	}
	for i := range p.weeks {
		c.fixed(p.weeks[i][:])
	}
}

func (r *relation) code(c *coder) {
	c.counts(&r.fitting)
	c.fixed(r.history[:], &r.last)
	r.fit.code(c)
	r.change.code(c)
}

func (x *excursion) code(c *coder) {
	upTo(c, &x.view, int64(len(viewKinds)-1))
	upTo(c, &x.side, int64(down))
	c.counts(&x.length, &x.tolerated)
	c.fixed(&x.active, &x.bound, &x.pressure, &x.furthest, &x.worst, &x.began, &x.beganAt, &x.extreme, &x.offset, &x.spread, &x.shift, &x.entry)
	for i := range x.past {
		e := &x.past[i]
		c.fixed(&e.at, &e.level, &e.extreme, &e.weight, &e.byCalendar)
	}
}

func (e *expectation) code(c *coder) {
	c.fixed(&e.expected, &e.deviation, &e.unit)
	e.spread.code(c)
	e.moments.code(c)
}

func (v *view) code(c *coder) {
	c.fixed(&v.value, &v.largest, &v.peak, &v.reach, v.limit[:], v.margin[:], &v.current, &v.samples, &v.turns, &v.squares)
	v.tails[up].code(c)
	v.tails[down].code(c)
	v.followTails()
}

func (t *tail) code(c *coder) {
	upTo(c, &t.count, keptPeaks)
	c.fixed(&t.least, t.peaks[:t.count])
}
