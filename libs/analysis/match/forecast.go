package match

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/lineage"
)

// forecast is what a merging step would offer to the others, if just these fed it. The order rests
// on nothing but the forecasts' edges, and they are kept up to date group by group. So a group that
// comes or goes has the order worked out again only if it is the first or the last on an edge.
type forecast struct {
	step *step
	// feeders are sorted by name. readers are the forecasts that have this one among theirs.
	feeders, readers []*forecast
	// offers are by the group from which they follow.
	offers map[string][]offer
	// edges counts them by the step that they go to, and passed merges them by its group.
	edges  map[*step]int
	passed map[*step]map[string]*confluence
}

// offer is a source that follows from one merging step, and that another would take.
type offer struct {
	to    *step
	group string
	// traits is nil for what is too deep for that step: it makes an edge, but passes nothing on.
	traits *lineage.Traits
}

type confluence struct {
	tally  *lineage.Tally
	merged []lineage.Traits
}

func (n *namespace) newForecast(st *step, feeders []*forecast) *forecast {
	f := &forecast{step: st, feeders: feeders, offers: map[string][]offer{}, edges: map[*step]int{}, passed: map[*step]map[string]*confluence{}}
	groups := sets.KeySet(st.groups)
	for _, feeder := range feeders {
		for group := range feeder.passed[st] {
			groups.Insert(group)
		}
	}
	for group := range groups {
		n.revise(f, group)
	}
	return f
}

// noteTally brings the forecasts up to date with a group's own sources.
func (n *namespace) noteTally(st *step, g *group) {
	if !st.merges() {
		return
	}
	if merged := g.tally.Merged(); !slices.EqualFunc(merged, g.ordering, lineage.Traits.Equal) {
		g.ordering = merged
		for _, f := range st.forecasts {
			n.revise(f, g.name)
		}
	}
}

// revise works out what follows from one group, and passes the difference on.
func (n *namespace) revise(f *forecast, group string) {
	old, offers := f.offers[group], n.offersOf(f, group)
	f.offers[group] = offers
	if len(offers) == 0 {
		delete(f.offers, group)
	}
	// The new ones come first, so that an edge that stays is never without any.
	for _, o := range offers {
		n.reorder = n.reorder || f.edges[o.to] == 0
		f.edges[o.to]++
		if o.traits != nil {
			f.confluence(o).tally.Add(o.traits)
		}
	}
	for _, o := range old {
		f.edges[o.to]--
		if f.edges[o.to] == 0 {
			delete(f.edges, o.to)
			n.reorder = true
		}
		if o.traits != nil {
			f.confluence(o).tally.Remove(o.traits)
		}
	}
	for _, o := range slices.Concat(offers, old) {
		n.passOn(f, o.to, o.group)
	}
}

func (f *forecast) confluence(o offer) *confluence {
	if f.passed[o.to] == nil {
		f.passed[o.to] = map[string]*confluence{}
	}
	if f.passed[o.to][o.group] == nil {
		f.passed[o.to][o.group] = &confluence{tally: lineage.NewTally()}
	}
	return f.passed[o.to][o.group]
}

func (n *namespace) passOn(f *forecast, to *step, group string) {
	c := f.passed[to][group]
	if c == nil {
		return
	}
	old := c.merged
	c.merged = c.tally.Merged()
	if c.merged == nil {
		delete(f.passed[to], group)
	}
	if !slices.EqualFunc(old, c.merged, lineage.Traits.Equal) {
		for _, reader := range f.readers {
			if reader.step == to {
				n.revise(reader, group)
			}
		}
	}
}

func (n *namespace) offersOf(f *forecast, group string) (offers []offer) {
	var inputs []lineage.Traits
	if g := f.step.groups[group]; g != nil {
		inputs = append(inputs, g.ordering...)
	}
	for _, feeder := range f.feeders {
		if c := feeder.passed[f.step][group]; c != nil {
			inputs = append(inputs, c.merged...)
		}
	}
	if len(inputs) == 0 {
		return nil
	}
	merged := lineage.Merge(inputs)
	for shard := range f.step.spec.KeptShards {
		offers = n.follow(offers, f.step, n.shardName(f.step, group, shard), merged, lookahead)
	}
	return offers
}

// follow walks the outputs of one would-be assignment, through one-to-one steps, to merging steps.
func (n *namespace) follow(offers []offer, st *step, pod string, input lineage.Traits, reach int) []offer {
	for _, output := range st.spec.Spec.Outputs {
		derived := outputOf(st.spec, pod, input, output)
		takers := n.matchingSteps(derived)
		share := shareOfReach(reach, takers)
		for _, next := range takers {
			switch tooDeep := next.tooDeep(derived.Traits); {
			case next.merges() && !tooDeep:
				offers = append(offers, offer{next, next.spec.GroupOf(derived.Labels), &derived.Traits})
			case next.merges():
				offers = append(offers, offer{to: next})
			case next.oneToOne() && !tooDeep && share > 0:
				offers = n.follow(offers, next, n.podName(next, derived.name), derived.Traits, share)
			}
		}
	}
	return offers
}
