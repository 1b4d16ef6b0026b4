package match

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/lineage"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// group is the sources of one pod of an all-to-one step. A singleton has one, which is empty.
type group struct {
	name    string
	members sets.Set[*view]
	// holds counts the members by what holds them back.
	holds map[pb.Hold]int
	// digest is that of its source list, if the step has an agent.
	digest uint64

	// The rest is for merging steps: the members that follow from another merging step, and a tally
	// of the others.
	fed      sets.Set[*view]
	tally    *lineage.Tally
	ordering []lineage.Traits // the tally when the order was last worked out
}

// touchGroup returns a group, new or not, and has its assignment looked at again.
func (n *namespace) touchGroup(st *step, name string) *group {
	g := st.groups[name]
	if g == nil {
		g = &group{name: name}
		g.reset()
		st.groups[name] = g
	}
	st.stale.Insert(g)
	n.regroup.Insert(st)
	return g
}

func (g *group) reset() {
	g.members, g.holds, g.fed, g.tally = sets.New[*view](), map[pb.Hold]int{}, sets.New[*view](), lineage.NewTally()
	g.digest = 0
}

func (g *group) count(seen *view, hold pb.Hold, merges bool, delta int) {
	g.holds[hold] += delta
	if delta > 0 {
		g.members.Insert(seen)
	} else {
		g.members.Delete(seen)
	}
	switch {
	case !merges || Frozen(hold):
	case seen.merge != nil && delta > 0:
		g.fed.Insert(seen)
	case seen.merge != nil:
		g.fed.Delete(seen)
	case delta > 0:
		g.tally.Add(&seen.Traits)
	default:
		g.tally.Remove(&seen.Traits)
	}
}

// assignGroups brings the assignments of an all-to-one or singleton step up to date.
func (n *namespace) assignGroups(st *step) {
	n.regroup.Delete(st)
	for _, g := range st.stale.UnsortedList() {
		st.stale.Delete(g)
		n.noteTally(g) // an assignment before this one may have changed which outputs linger
		n.assignGroup(st, g)
	}
}

func (n *namespace) assignGroup(st *step, g *group) {
	pod := n.podName(st, g.name)
	next := &assignment{group: g, spec: st.spec, reach: lookahead}
	var head derivation
	if st.is(apiv1.AllToOne) {
		if len(g.members) == 0 {
			delete(st.groups, g.name)
			n.unassign(pod)
			return
		}
		// The pod runs if any one of its sources would let it; holds are numbered from mild to severe.
		for g.holds[next.hold] == 0 {
			next.hold++
		}
	}
	if st.merges() && !Frozen(next.hold) {
		inputs := g.tally.Merged()
		for seen := range g.fed {
			inputs = append(inputs, seen.Traits)
		}
		next.input, head.merge = lineage.Merge(inputs), st
	}
	if old := n.index.assignments[pod]; old == nil || old.spec != next.spec || old.hold != next.hold || !old.input.Equal(next.input) {
		n.assign(pod, next, head)
	} else if st.spec.Spec.Agent {
		n.index.changes.Pods.Insert(n.key(pod)) // its digest may have changed
	}
}
