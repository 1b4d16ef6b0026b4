package match

import (
	"slices"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// members is the sources of a one-to-one step or of a shard, in no order. Each source knows its place
// in the list, so that a match takes 20 bytes: steps that take every source make millions of them.
type members []*source

func (list *members) add(src *source) (place int32) {
	*list = append(*list, src)
	return int32(len(*list) - 1)
}

func (list *members) remove(st *step, place int32) {
	last := len(*list) - 1
	moved := (*list)[last]
	moved.places[slices.Index(moved.steps, st)] = place
	(*list)[place], (*list)[last] = moved, nil
	*list = (*list)[:last]
	if last < cap(*list)/4 {
		*list = append(members(nil), *list...)
	}
}

// sources returns a copy of all that the step takes.
func (st *step) sources() []*source {
	all := slices.Clone(st.members)
	for _, g := range st.groups {
		for _, s := range g.shards {
			all = append(all, s.members...)
		}
	}
	return all
}

// count adds a source, as it is seen now, to what a step knows of its sources, or takes it out.
// It returns the list in which the source belongs, and changes no assignment.
func (n *namespace) count(st *step, seen *view, delta int) *members {
	hold := st.holdOf(seen)
	if hold == pb.Hold_HOLD_UNSPECIFIED {
		st.matched += delta
	}
	if st.changedIn != n.index.round {
		st.changedIn = n.index.round
		n.index.changes.Steps.Insert(n.key(st.spec.Name))
	}
	if st.oneToOne() {
		return &st.members
	}
	return n.touchGroup(st, st.spec.GroupOf(seen.Labels)).count(st, seen, hold, delta)
}

// link sets whether one step takes one source.
func (n *namespace) link(st *step, src *source, takes bool) {
	switch i := slices.Index(src.steps, st); {
	case takes && i < 0:
		src.steps, src.places = append(src.steps, st), append(src.places, n.count(st, src.view, 1).add(src))
	case !takes && i >= 0:
		n.count(st, src.view, -1).remove(st, src.places[i])
		src.steps, src.places = slices.Delete(src.steps, i, i+1), slices.Delete(src.places, i, i+1)
		if st.oneToOne() {
			n.unassign(n.podName(st, src.name))
		}
	case !takes:
		return
	}
	n.refile(src)
	if st.oneToOne() {
		n.spread(src)
	}
}

// rematch gives a source its next view, and the steps that take that.
func (n *namespace) rematch(src *source, seen *view) {
	n.refile(src)
	previous := src.steps
	for i, st := range previous {
		n.count(st, src.view, -1).remove(st, src.places[i])
	}
	src.view, src.steps, src.places = seen, nil, nil
	if seen != nil {
		src.steps = slices.DeleteFunc(n.matchingSteps(&seen.derivation), func(st *step) bool { return st.closesRing(seen) })
		src.places = make([]int32, len(src.steps))
	}
	for i, st := range src.steps {
		src.places[i] = n.count(st, seen, 1).add(src)
	}

	// The lists are in order again, so what follows may change other sources.
	for _, st := range previous {
		if st.oneToOne() && !slices.Contains(src.steps, st) {
			n.unassign(n.podName(st, src.name))
		}
	}
	n.spread(src)
}

// matchingSteps returns the steps that match a source, whatever the order of the merging steps.
func (n *namespace) matchingSteps(d *derivation) []*step {
	labels := n.labelsOf(d)
	n.scratch.steps = n.byAnchor.candidates(n.scratch.steps[:0], labels)
	defer clear(n.scratch.steps)
	return append([]*step(nil), slices.DeleteFunc(n.scratch.steps, func(st *step) bool { return !n.matches(st, d, labels) })...)
}
