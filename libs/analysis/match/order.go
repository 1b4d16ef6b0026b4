package match

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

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
			for _, g := range st.stale {
				n.noteTally(st, g)
			}
		}
		if n.reorder {
			n.setOrder(n.order())
			n.reorder = false
		}
		for st := n.nextToMerge(0); st != nil; st = n.nextToMerge(st.rank) {
			n.assignGroups(st)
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

// nextToMerge returns the first merging step after that rank that has stale groups, or nil.
func (n *namespace) nextToMerge(after int) (next *step) {
	for st := range n.regroup {
		if st.merges() && st.rank > after && (next == nil || st.rank < next.rank) {
			next = st
		}
	}
	return next
}

// forgetOrder has the order worked out from scratch.
func (n *namespace) forgetOrder() {
	for _, st := range n.merging {
		st.forecasts = nil
	}
	n.merging, n.reorder = nil, true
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
			n.rematch(src, src.view)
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

	g := &graph{
		namespace: n, feeders: map[*step][]*step{}, fed: map[*step][]*step{}, offering: multimap.Sets[*step, *step]{},
		current: map[*step]*forecast{}, used: map[*step][]*forecast{},
	}
	if len(steps) > 1 {
		g.admitAll(steps)
	}

	order := make([]*step, 0, len(steps))
	placed := sets.New[*step]()
	var place func(*step)
	place = func(st *step) {
		if placed.Has(st) {
			return
		}
		placed.Insert(st)
		for _, feeder := range g.feeders[st] {
			place(feeder)
		}
		order = append(order, st)
	}
	for _, st := range steps {
		place(st)
		st.forecasts = g.used[st]
	}
	return order
}

func byName(a, b *step) int { return cmp.Compare(a.spec.Name, b.spec.Name) }

// graph is the edges between merging steps that have been admitted so far.
type graph struct {
	namespace *namespace
	// feeders has the edges into each step, sorted by name, and fed those out of it.
	feeders, fed map[*step][]*step
	// current is each step's forecast under those edges, and used all that it has had.
	current map[*step]*forecast
	used    map[*step][]*forecast
	// offering has, by step, those that have offered it something since it was last looked at.
	offering multimap.Sets[*step, *step]
	// waiting is the keys of offering, sorted by name.
	waiting []*step
}

func (g *graph) admitAll(steps []*step) {
	for _, st := range steps {
		g.forecast(st)
	}
	for len(g.waiting) > 0 {
		into := g.waiting[0]
		g.waiting = g.waiting[1:]
		if !g.admit(into) {
			continue
		}
		// An edge changes the labels downstream, and so which other edges there are.
		outdated := g.downstream(into, sets.New[*step]())
		for st := range outdated {
			delete(g.current, st)
		}
		for st := range outdated {
			g.forecast(st)
		}
	}
}

// admit admits the edges into a step that close no cycle, and reports whether there were any.
func (g *graph) admit(into *step) (admitted bool) {
	downstream := g.downstream(into, sets.New[*step]())
	for from := range g.offering[into] {
		if at, known := slices.BinarySearchFunc(g.feeders[into], from, byName); !known && g.current[from].edges[into] > 0 && !downstream.Has(from) {
			g.feeders[into], g.fed[from] = slices.Insert(g.feeders[into], at, from), append(g.fed[from], into)
			admitted = true
		}
	}
	delete(g.offering, into)
	return admitted
}

// downstream adds a step to the set, and all that it leads to.
func (g *graph) downstream(st *step, found sets.Set[*step]) sets.Set[*step] {
	if !found.Has(st) {
		found.Insert(st)
		for _, next := range g.fed[st] {
			g.downstream(next, found)
		}
	}
	return found
}

// forecast returns a step's current one. Most have been made for an earlier order, and kept up to date since.
func (g *graph) forecast(st *step) *forecast {
	if f := g.current[st]; f != nil {
		return f
	}
	var feeders []*forecast
	for _, feeder := range g.feeders[st] {
		feeders = append(feeders, g.forecast(feeder))
	}
	var f *forecast
	if i := slices.IndexFunc(st.forecasts, func(f *forecast) bool { return slices.Equal(f.feeders, feeders) }); i >= 0 {
		f = st.forecasts[i]
		f.readers = nil
	} else {
		f = g.namespace.newForecast(st, feeders)
	}
	for _, feeder := range feeders {
		feeder.readers = append(feeder.readers, f)
	}
	for into := range f.edges {
		g.offering.Set(into, st, true)
		if at, listed := slices.BinarySearchFunc(g.waiting, into, byName); !listed {
			g.waiting = slices.Insert(g.waiting, at, into)
		}
	}
	g.current[st], g.used[st] = f, append(g.used[st], f)
	return f
}
