package anomaly

import (
	"math"
	"math/bits"
)

const (
	maxPeers = terms - 1
	// historyBits is how many samples likeness is judged on, and how often it is.
	historyBits = 256
	// leastLikeness is five standard deviations of the likeness of unrelated series.
	leastLikeness = 5.0 / 16
	// candidates is how many series each is compared with at a time, which keeps the cost linear.
	candidates = 512
	// fitValues is how many values a new relation is fitted to before it is judged by.
	fitValues = 96
)

// history has a bit for each of the last samples: whether the series was above its recent mean.
type history [historyBits / 64]uint64

// pattern is a history, ready to be compared.
type pattern struct {
	history
	ones  int
	scale float32
}

// pattern fails for a series that is flat or only rises. All of those look alike.
func (h *history) pattern() (p pattern, varies bool) {
	p.history = *h
	for _, word := range h {
		p.ones += bits.OnesCount64(word)
	}
	p.scale = float32(1 / math.Sqrt(float64(p.ones*(historyBits-p.ones))))
	return p, min(p.ones, historyBits-p.ones) > historyBits/8
}

// likeness is the size of the bits' correlation. Opposites are as useful as twins.
func (p *pattern) likeness(other *pattern) float32 {
	both := 0
	for i, word := range &p.history {
		both += bits.OnesCount64(word & other.history[i])
	}
	covariance := historyBits*both - p.ones*other.ones
	return float32(max(covariance, -covariance)) * p.scale * other.scale
}

// relation predicts a series from the current values of those that move with it.
type relation struct {
	history history
	peers   [maxPeers]*model
	fit     regression
	inputs  [terms]float64
	fitting int64 // values to go
	// last is the deviation before this one, and change the spread of the differences.
	last   float64
	change spread
}

func (r *relation) mark(sample int64, above bool) {
	word, bit := &r.history[sample%historyBits/64], uint64(1)<<(sample%64)
	*word &^= bit
	if above {
		*word |= bit
	}
}

// seeAmongPeers compares the current value with those of the peers, once all have been seen.
func (m *model) seeAmongPeers(at *moment) {
	r := &m.relation
	if !m.expectations[byLevel].known {
		return
	}
	outByPeers := m.excursion.active && viewKinds[m.excursion.view].basis == byPeers
	for i, peer := range r.peers {
		if peer == nil {
			break
		}
		// A peer that is out of its own range would make this series look wrong.
		if peer.seenAt != at.samples || peer.out && !outByPeers {
			return
		}
		r.inputs[i] = peer.offLevel
	}
	r.inputs[maxPeers] = 1
	m.expect(byPeers, m.level+r.fit.predict(&r.inputs))
	e := &m.expectations[byPeers]
	e.ready = e.ready && r.fitting == 0
	m.judge(firstPeerView, int8(len(viewKinds)), at)
}

func (r *relation) learn(m *model) {
	level, e := &m.expectations[byLevel], &m.expectations[byPeers]
	if !e.known {
		return
	}
	r.fit.learn(&r.inputs, level.deviation, min(level.weight(), e.weight()))
	r.change.learn(e.deviation - r.last)
	r.last = e.deviation
	if r.fitting == 0 {
		return
	}
	r.fitting--
	if r.fitting%16 == 0 {
		r.fit.solve()
	}
	if r.fitting == fitValues/3 { // The errors so far were those of a fit to too little.
		e.spread, e.moments, r.change = spread{}, moments{}, spread{}
	}
}

func (m *model) setPeers(peers [maxPeers]*model) {
	m.relation = relation{history: m.relation.history, peers: peers, fitting: fitValues}
	for i := firstPeerView; i < len(m.views); i++ {
		m.views[i].reset()
	}
}

// findPeers gives each series those that are most like it. What is learned of a relation is lost when the peers
// change, so they do only to become more. Each round looks at other candidates.
func findPeers(models []*model, sample int64) {
	round := int(sample / historyBits)
	var varied []*model
	var patterns []pattern
	for _, m := range models {
		if p, varies := m.relation.history.pattern(); varies && m.seenAt == sample && !m.excursion.active {
			varied, patterns = append(varied, m), append(patterns, p)
		}
	}
	tried := min(len(varied), candidates)
	for i, m := range varied {
		if m.relation.peers[maxPeers-1] != nil {
			continue
		}
		var best [maxPeers]*model
		var likeness [maxPeers]float32
		found := 0
		other := (i + round*tried + len(varied) - tried/2) % len(varied)
		for range tried {
			other++
			if other == len(varied) {
				other = 0
			}
			l := patterns[i].likeness(&patterns[other])
			if l < leastLikeness || l <= likeness[maxPeers-1] || other == i {
				continue
			}
			at := min(found, maxPeers-1)
			for ; at > 0 && likeness[at-1] < l; at-- {
				best[at], likeness[at] = best[at-1], likeness[at-1]
			}
			best[at], likeness[at], found = varied[other], l, min(found+1, maxPeers)
		}
		if found > 0 && m.relation.peers[found-1] == nil {
			m.setPeers(best)
		}
	}
}
