package placement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"bitflow.com/bitflow/libs/analysis/settings"
)

// maxRankings bounds the memory. Steps with the same strategy, constraints and sizes share one.
const maxRankings = 64

// rank is a node's place in a strategy's order: by the highest score, then the fewest containers, then the name.
type rank struct {
	score      int64
	containers int
	node       string
}

func (a rank) compare(b rank) int {
	return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.containers, b.containers), cmp.Compare(a.node, b.node))
}

// ranking is the nodes that have room for a kind of pod, in the order in which a strategy prefers them.
type ranking struct {
	order  []rank
	byNode map[string]rank
	// seen is how many of the changes it has taken in.
	seen int
}

func (r *ranking) set(node string, next rank, fits bool) {
	if last, ranked := r.byNode[node]; ranked {
		at, _ := slices.BinarySearchFunc(r.order, last, rank.compare)
		r.order = slices.Delete(r.order, at, at+1)
		delete(r.byNode, node)
	}
	if fits {
		at, _ := slices.BinarySearchFunc(r.order, next, rank.compare)
		r.order, r.byNode[node] = slices.Insert(r.order, at, next), next
	}
}

// rankings are brought up to date only when they are used, so that a change costs the same however many there are.
type rankings struct {
	byKind map[string]*ranking
	// changes name a node each.
	changes []string
}

// note records a change. A ranking that has missed more of them than there are nodes is cheaper to make again.
func (rs *rankings) note(node string, nodes int) {
	if len(rs.byKind) == 0 {
		return
	}
	rs.changes = append(rs.changes, node)
	if old := len(rs.changes) - nodes; old > nodes {
		rs.changes = slices.Delete(rs.changes, 0, old)
		maps.DeleteFunc(rs.byKind, func(_ string, r *ranking) bool {
			r.seen -= old
			return r.seen < 0
		})
	}
}

// ranked returns the nodes that could take a pod of the demand that has been on none of them.
func (p *Placer) ranked(d *demand, strategy settings.Strategy) []rank {
	if d.kind == "" {
		d.kind = fmt.Sprintf("%s %s %#v", strategy, d.given.GetConstraintsJson(), d.bounds)
	}
	rs := &p.rankings
	r := rs.byKind[d.kind]
	rate := func(node string) {
		s := p.nodeState(node)
		if why, _ := d.refuses(s, nil, nil); why == "" {
			r.set(node, rankOf(s, strategy), true)
		} else {
			r.set(node, rank{}, false)
		}
	}
	if r != nil {
		for _, node := range rs.changes[r.seen:] {
			rate(node)
		}
	} else {
		if len(rs.byKind) == 0 || len(rs.byKind) == maxRankings {
			*rs = rankings{byKind: map[string]*ranking{}}
		}
		r = &ranking{byNode: map[string]rank{}}
		rs.byKind[d.kind] = r
		for _, node := range p.cluster.Nodes {
			rate(node.Name)
		}
	}
	r.seen = len(rs.changes)
	return r.order
}
