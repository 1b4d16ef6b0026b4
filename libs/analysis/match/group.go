package match

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/lineage"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// group is the sources that the shards of an all-to-one step divide. A singleton has one, which is empty.
//
// What holds a pod back, and what its outputs inherit, follows from the whole group. So a source that
// moves to another shard changes no output, and no consumer.
type group struct {
	name   string
	size   int
	shards []shard
	// pods names the shards that have an assignment, surplus ones included.
	pods []string
	// holds counts the members by what holds them back.
	holds [pb.Hold_HOLD_TOO_DEEP + 1]int
	stale bool

	// The rest is for merging steps: the members that follow from another merging step, and a tally
	// of the others.
	fed      sets.Set[*view]
	tally    *lineage.Tally
	ordering []lineage.Traits // the tally as the forecasts have it
}

// shard is the sources of one pod.
type shard struct {
	members members
	// digest is that of its source list, if the step has an agent.
	digest uint64
	// relisted is set while a change of the digest has yet to be reported.
	relisted bool
}

// touchGroup returns a group, new or not, and has its assignment looked at again.
func (n *namespace) touchGroup(st *step, name string) *group {
	g := st.groups[name]
	if g == nil {
		g = &group{name: name}
		g.reset(st)
		st.groups[name] = g
	}
	if !g.stale {
		g.stale, st.stale = true, append(st.stale, g)
		n.regroup.Insert(st)
	}
	return g
}

func (g *group) reset(st *step) {
	*g = group{name: g.name, shards: make([]shard, st.spec.Shards), pods: g.pods, stale: g.stale}
	if st.merges() {
		g.fed, g.tally = sets.New[*view](), lineage.NewTally()
	}
}

// shard returns a shard's sources. A surplus one has none.
func (g *group) shard(number int) shard {
	if number >= len(g.shards) {
		return shard{}
	}
	return g.shards[number]
}

func (g *group) count(st *step, seen *view, hold pb.Hold, delta int) *members {
	g.size += delta
	g.holds[hold] += delta
	own := &g.shards[ShardOf(seen.name, len(g.shards))]
	if st.spec.Spec.Agent && hold == pb.Hold_HOLD_UNSPECIFIED {
		own.digest += uint64(delta) * seen.digest()
		own.relisted = true
	}
	switch {
	case !st.merges() || Frozen(hold):
	case seen.merge != nil && delta > 0:
		g.fed.Insert(seen)
	case seen.merge != nil:
		g.fed.Delete(seen)
	case delta > 0:
		g.tally.Add(&seen.Traits)
	default:
		g.tally.Remove(&seen.Traits)
	}
	return &own.members
}

// assignGroups brings the assignments of an all-to-one or singleton step up to date.
func (n *namespace) assignGroups(st *step) {
	n.regroup.Delete(st)
	stale := st.stale
	st.stale = nil
	for _, g := range stale {
		g.stale = false
		n.noteTally(st, g) // an assignment before this one may have changed which outputs linger
		n.assignGroup(st, g)
	}
}

func (n *namespace) assignGroup(st *step, g *group) {
	next := assignment{group: g, spec: st.spec, reach: lookahead}
	var head derivation
	if st.is(apiv1.AllToOne) {
		if g.size == 0 {
			delete(st.groups, g.name)
			n.keepPods(st, g, 0)
			return
		}
		// The pods run if any one of the sources would let them; holds are numbered from mild to severe.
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
	n.keepPods(st, g, st.spec.KeptShards)
	for number := range g.shards {
		if own := &g.shards[number]; own.relisted {
			own.relisted = false
			n.index.changes.Pods.Insert(n.key(g.pods[number]))
		}
	}
	for number, pod := range g.pods {
		next.shard = number
		if old := n.index.assignments[pod]; old == nil || old.spec != next.spec || old.hold != next.hold || !old.input.Equal(next.input) {
			n.assign(pod, new(next), head)
		}
	}
}

// keepPods names a group's first so many pods, and ends the assignments of the others.
func (n *namespace) keepPods(st *step, g *group, count int) {
	for len(g.pods) < count {
		g.pods = append(g.pods, n.shardName(st, g.name, len(g.pods)))
	}
	surplus := g.pods[count:]
	g.pods = g.pods[:count]
	for _, pod := range surplus {
		n.unassign(pod)
	}
}
