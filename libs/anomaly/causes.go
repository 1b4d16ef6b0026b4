package anomaly

import (
	"math"
	"slices"
)

const (
	// mostCauses is how many series an incident may touch for flags to be an answer to it.
	mostCauses = 100
	// nearRatio is halfway to an alarm.
	nearRatio = 0.5
)

// causes is what flags have to cover to keep an incident quiet.
type causes struct {
	series   []cause
	interval float64 // of the source
	// othersNear has the series that came near an alarm, and had not joined by then.
	othersNear []string
	// followed says that a series outside the incident has one of its series for a peer.
	followed bool
}

// cause is what one series has done in an incident.
type cause struct {
	name string
	// joined is unset for a series that only its peers' being out of their ranges has kept from an alarm.
	joined bool
	// size is how far it was from what was expected, and lowest and highest are where it has been.
	size, lowest, highest float64
	// lasted is for how many seconds it was out at a time.
	lasted float64
	went   [2]bool // by side. To flutter or freeze is to go neither way
	// directed says that the tuning already ignores one side.
	directed bool
}

// note takes the sample that has just been judged. It fails if there are too many series.
func (c *causes) note(d *detector) (ok bool) {
	c.interval = d.at.interval
	known := make(map[string]*cause, len(c.series))
	for i := range c.series {
		known[c.series[i].name] = &c.series[i]
	}
	hasJoined := func(m *model) bool {
		return m != nil && (known[m.name] != nil && known[m.name].joined || m.isReported(&d.at))
	}
	var added []cause
	for _, m := range d.present {
		s, joined := known[m.name], hasJoined(m)
		follows := !joined && slices.ContainsFunc(m.relation.peers[:], hasJoined)
		if s == nil && (joined || follows && m.isMisledByPeers()) {
			added = append(added, newCause(m, &d.at))
			s = &added[len(added)-1]
		}
		if s != nil {
			s.note(m, &d.at)
		}
		c.followed = c.followed || follows
		if !joined && m.verdict.highest >= nearRatio && len(c.othersNear) <= mostCauses && !slices.Contains(c.othersNear, m.name) {
			c.othersNear = append(c.othersNear, m.name)
		}
	}
	c.series = append(c.series, added...)
	return len(c.series) <= mostCauses
}

// newCause counts what the series has done just before. With other flags, that might not have been over yet.
func newCause(m *model, at *moment) cause {
	s := cause{name: m.name, size: math.Abs(m.shock), lowest: m.last, highest: m.last}
	for _, e := range m.excursion.past {
		if e.weight > 0 && at.now-e.at < samplesBefore*at.interval {
			s.size = max(s.size, math.Abs(e.extreme))
		}
	}
	return s
}

func (s *cause) note(m *model, at *moment) {
	s.lowest, s.highest = min(s.lowest, m.value), max(s.highest, m.value)
	s.size = max(s.size, m.roughness, m.offPeers())
	for b := range m.expectations {
		if e := &m.expectations[b]; e.known {
			s.size = max(s.size, math.Abs(e.deviation), m.rule.minChange.of(e.expected))
		}
	}
	if x := &m.excursion; m.isReported(at) {
		s.joined, s.directed = true, m.rule.ignores != [2]bool{}
		s.size, s.lasted = max(s.size, x.furthest), max(s.lasted, at.elapsed-x.began)
		if viewKinds[x.view].shape != rough {
			s.went[x.side] = true
		}
	}
}

// offPeers is how far a value is from what its peers suggest, even those that are passed over as they are out of their ranges.
// With a least change they would not be out.
func (m *model) offPeers() float64 {
	if m.relation.peers[0] == nil {
		return 0
	}
	inputs := [terms]float64{maxPeers: 1}
	for i, peer := range m.relation.peers {
		if peer != nil {
			inputs[i] = peer.offLevel
		}
	}
	return math.Abs(m.offLevel - m.relation.fit.predict(&inputs))
}

// isMisledByPeers reports whether going by all its peers could raise an alarm for a series.
func (m *model) isMisledByPeers() bool {
	return m.offPeers() > max(m.expectations[byLevel].mean/2, m.expectations[byPeers].unit, m.floor)
}
