package anomaly

import (
	"math"
	"slices"
)

// mostCauses is how many series an incident may have for flags to be an answer to it.
const mostCauses = 100

// causes is what a flag has to cover to keep an incident quiet.
type causes struct {
	series   []cause
	tooMany  bool
	interval float64 // of the source
}

// cause is what one series has done in an incident.
type cause struct {
	name string
	// size is how far it was off, and lasted for how many seconds at a time.
	size, lasted float64
	went         [2]bool // by side. To flutter or freeze is to go neither way
	// directed says that the tuning already ignores one side.
	directed bool
}

// note takes the sample that has just been judged.
func (c *causes) note(d *detector) {
	c.interval = d.at.interval
	for _, m := range d.suspects {
		if c.tooMany || !m.isReported(&d.at) {
			continue
		}
		i := slices.IndexFunc(c.series, func(s cause) bool { return s.name == m.name })
		if i < 0 {
			i, c.series = len(c.series), append(c.series, cause{name: m.name})
			c.tooMany = len(c.series) > mostCauses
		}
		s, x := &c.series[i], &m.excursion
		s.size, s.lasted, s.directed = max(s.size, x.furthest), max(s.lasted, d.at.elapsed-x.began), m.rule.ignores != [2]bool{}
		if viewKinds[x.view].shape != rough {
			s.went[x.side] = true
		}
	}
	for i := range c.series {
		s := &c.series[i]
		if m := d.byName[s.name]; m != nil && m.rule != nil && m.seenAt == d.at.samples {
			s.size = max(s.size, m.offBy())
		}
	}
}

// offBy is the least change at which the current value would raise no alarm.
func (m *model) offBy() float64 {
	size := m.roughness
	for b := range m.expectations {
		if e := &m.expectations[b]; e.known {
			size = max(size, math.Abs(e.deviation), m.rule.minChange.of(e.expected))
		}
	}
	return size
}
