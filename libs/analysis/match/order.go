package match

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/lineage"
	"bitflow.com/bitflow/libs/operator/multimap"
)

// One round of settle is enough unless a lingering output comes or goes in it. Among merging steps
// such an output can bring back its own pod's assignment, and without it that goes again. So after
// patientRounds no output starts to linger, which gives the result that holds once it has expired.
const patientRounds, settleRounds = 8, 64

// settle updates the all-to-one and singleton steps, upstream first.
func (n *namespace) settle() {
	for round := 0; round < settleRounds && (n.reorder || len(n.regroup) > 0); round++ {
		n.wavering = round >= patientRounds
		// The outputs of a singleton are like declared sources: they can bear on the order.
		n.regroupAll(func(st *step) bool { return !st.selects() })
		for st := range n.regroup {
			for g := range st.stale {
				n.noteTally(g)
			}
		}
		if n.reorder {
			n.reorder = false
			n.setOrder(n.order())
		}
		for _, st := range n.merging {
			if n.regroup.Has(st) {
				n.assignGroups(st)
			}
		}
		n.regroupAll(func(st *step) bool { return !st.merges() })
	}
	n.wavering = false
}

func (n *namespace) regroupAll(due func(*step) bool) {
	for _, st := range n.regroup.UnsortedList() {
		if due(st) {
			n.assignGroups(st)
		}
	}
}

// noteTally has the order worked out again if it rests on a tally that has changed.
func (n *namespace) noteTally(g *group) {
	if merged := g.tally.Merged(); !slices.EqualFunc(merged, g.ordering, lineage.Traits.Equal) {
		g.ordering, n.reorder = merged, true
	}
}

func (n *namespace) setOrder(order []*step) {
	changed := false
	for i, st := range order {
		changed = changed || st.rank != i+1
		st.rank = i + 1
	}
	n.merging = order
	if changed {
		for _, src := range n.downstream.UnsortedList() {
			n.rematch(src)
		}
	}
}

// order decides in which direction data flows between the merging steps.
//
// The rule against recursion is not enough for them. If two take each other's output, either
// could come first, and acting on what happens to exist flips between the two for ever. So the
// edges are admitted from scratch: those into the step with the first name, then the next, each
// unless it would close a cycle.
func (n *namespace) order() []*step {
	var steps []*step
	for _, st := range n.steps {
		if st.merges() {
			steps = append(steps, st)
		}
	}
	slices.SortFunc(steps, byName)

	g := &graph{namespace: n, steps: steps, feeders: multimap.Sets[*step, *step]{}}
	for len(steps) > 1 && g.admitNext() {
		g.offered = nil // an edge changes the labels downstream, and so which other edges there are
	}

	order := make([]*step, 0, len(steps))
	placed := sets.New[*step]()
	var place func(*step)
	place = func(st *step) {
		if placed.Has(st) {
			return
		}
		placed.Insert(st)
		for _, feeder := range steps {
			if g.feeders[st].Has(feeder) {
				place(feeder)
			}
		}
		order = append(order, st)
	}
	for _, st := range steps {
		place(st)
	}
	return order
}

func byName(a, b *step) int { return cmp.Compare(a.spec.Name, b.spec.Name) }

// graph is the edges between merging steps that have been admitted so far.
type graph struct {
	namespace *namespace
	steps     []*step
	feeders   multimap.Sets[*step, *step]
	offered   map[*step]offers
}

// offers is what follows from one merging step, by the merging step that would take it. What is
// too deep for that step makes an edge, but passes nothing on.
type offers map[*step][]lineage.Traits

// admitNext admits the edges into the first step that has any left, and reports whether one had.
func (g *graph) admitNext() bool {
	for _, into := range g.steps {
		admitted := false
		for _, from := range g.steps {
			if _, offered := g.offers(from)[into]; offered && !g.feeders[into].Has(from) && !g.leads(into, from, sets.New[*step]()) {
				g.feeders.Set(into, from, true)
				admitted = true
			}
		}
		if admitted {
			return true
		}
	}
	return false
}

func (g *graph) leads(from, to *step, visited sets.Set[*step]) bool {
	if from == to {
		return true
	}
	visited.Insert(to)
	for feeder := range g.feeders[to] {
		if !visited.Has(feeder) && g.leads(from, feeder, visited) {
			return true
		}
	}
	return false
}

func (g *graph) offers(from *step) offers {
	if known, ok := g.offered[from]; ok {
		return known
	}
	byGroup := map[string][]lineage.Traits{}
	for name, group := range from.groups {
		byGroup[name] = slices.Clone(group.ordering)
	}
	for feeder := range g.feeders[from] {
		for _, input := range g.offers(feeder)[from] {
			name := from.spec.GroupOf(input.Labels)
			byGroup[name] = append(byGroup[name], input)
		}
	}
	found := offers{}
	for name, inputs := range byGroup {
		if len(inputs) > 0 {
			merged := lineage.Merge(inputs)
			for shard := range from.spec.KeptShards {
				g.follow(from, g.namespace.shardName(from, name, shard), merged, lookahead, found)
			}
		}
	}
	if g.offered == nil {
		g.offered = map[*step]offers{}
	}
	g.offered[from] = found
	return found
}

// follow walks the outputs of one would-be assignment, through one-to-one steps, to merging steps.
func (g *graph) follow(st *step, pod string, input lineage.Traits, reach int, found offers) {
	for _, output := range st.spec.Spec.Outputs {
		derived := outputOf(st.spec, pod, input, output)
		traits := derived.Traits
		var takers []*step
		for _, next := range g.namespace.byAnchor.candidates(traits.Labels) {
			if next.matches(derived) {
				takers = append(takers, next)
			}
		}
		share := shareOfReach(reach, takers)
		for _, next := range takers {
			switch tooDeep := next.tooDeep(traits); {
			case next.merges() && !tooDeep:
				found[next] = append(found[next], traits)
			case next.merges() && found[next] == nil:
				found[next] = []lineage.Traits{}
			case next.oneToOne() && !tooDeep && share > 0:
				g.follow(next, g.namespace.podName(next, derived.name), traits, share, found)
			}
		}
	}
}
