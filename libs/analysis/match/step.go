package match

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/lineage"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// step is a step and the sources that it takes.
type step struct {
	spec    *spec.Step
	anchors []anchor
	// members are those sources, each as it was when it was counted.
	members map[*source]*view
	// matched counts those that nothing holds back.
	matched int

	// groups are those of an all-to-one or singleton step, by name. The assignments of the stale ones
	// are out of date.
	groups map[string]*group
	stale  sets.Set[*group]
	// rank is a merging step's place in the namespace's order.
	rank int
	// kept has, for a step that is held, the pod for each source that it was taking until then. It is
	// only ever shown: the assignments must not depend on what an index has seen before.
	kept map[string]string
}

func (st *step) is(stepType apiv1.StepType) bool {
	return !st.spec.Held() && st.spec.Spec.Type == stepType
}

func (st *step) oneToOne() bool { return st.is(apiv1.OneToOne) }
func (st *step) selects() bool  { return st.oneToOne() || st.is(apiv1.AllToOne) }
func (st *step) merges() bool   { return st.is(apiv1.AllToOne) && len(st.spec.Spec.Outputs) > 0 }

// matches applies the selectors and the rule against recursion.
func (st *step) matches(d *derivation) bool {
	return !d.Passed(st.spec.Name) && st.spec.Selects(d.subject())
}

func (st *step) takes(seen *view) bool {
	return seen != nil && st.selects() && !st.closesRing(seen) && st.matches(&seen.derivation)
}

func (st *step) closesRing(seen *view) bool {
	return seen.merge != nil && st.merges() && seen.merge.rank >= st.rank
}

func (st *step) tooDeep(traits lineage.Traits) bool {
	return traits.Depth >= spec.MaxDepth && len(st.spec.Spec.Outputs) > 0
}

func (st *step) holdOf(seen *view) pb.Hold {
	switch {
	case seen.invalid:
		return pb.Hold_HOLD_SOURCE_INVALID
	case st.tooDeep(seen.Traits):
		return pb.Hold_HOLD_TOO_DEEP
	case seen.stored == nil:
		return pb.Hold_HOLD_SOURCE_MISSING
	default:
		return pb.Hold_HOLD_UNSPECIFIED
	}
}

// Frozen reports whether a hold leaves an assignment's outputs undefined, so that the stored ones
// stay as they are.
func Frozen(hold pb.Hold) bool {
	return hold == pb.Hold_HOLD_SOURCE_INVALID || hold == pb.Hold_HOLD_TOO_DEEP
}

// setStep adds, replaces or (given nil) removes a step.
func (n *namespace) setStep(name string, given *spec.Step) {
	st := n.steps[name]
	if st == nil && given == nil {
		return
	}
	n.index.changes.Steps.Insert(n.key(name))
	n.reorder = true

	var kept map[string]string
	if st != nil && given != nil && given.Held() {
		kept = n.readers(st)
	}

	// An edit keeps the assignments that still hold, unless they would be of another kind.
	if st != nil && (given == nil || given.Held() || !st.is(given.Spec.Type) || !slices.Equal(st.spec.Spec.GroupBy, given.Spec.GroupBy)) {
		n.removeStep(st)
		st = nil
	}
	if given != nil {
		if st == nil {
			st = &step{spec: given, members: map[*source]*view{}, groups: map[string]*group{}, stale: sets.New[*group]()}
			n.steps[name] = st
		}
		st.kept = kept
		n.respec(st, given)
	}
	n.refreshRetained(n.stepsMade[name].UnsortedList())
}

// readers returns the pod for each source that a step takes, or took until it was held.
func (n *namespace) readers(st *step) map[string]string {
	if st.spec.Held() {
		return st.kept
	}
	pods := make(map[string]string, len(st.members))
	for src, seen := range st.members {
		if st.holdOf(seen) == pb.Hold_HOLD_UNSPECIFIED {
			pods[src.name] = n.podFor(st, seen)
		}
	}
	return pods
}

func (n *namespace) removeStep(st *step) {
	delete(n.steps, st.spec.Name)
	n.byAnchor.remove(st)
	for _, src := range slices.Collect(maps.Keys(st.members)) {
		n.link(st, src, false)
	}
	n.regroup.Delete(st)
	for _, g := range st.groups {
		n.keepPods(st, g, 0)
	}
}

func (n *namespace) respec(st *step, given *spec.Step) {
	n.byAnchor.remove(st)
	st.spec = given
	// How a member counts depends on the spec, so all are counted afresh.
	candidates := sets.KeySet(st.members)
	st.matched = 0
	for name := range st.groups {
		n.touchGroup(st, name).reset(given.Shards)
	}
	for _, seen := range st.members {
		n.count(st, seen, 1)
	}
	if st.selects() {
		n.byAnchor.add(st)
		maps.Copy(candidates, n.candidateSources(given.Selector))
	}
	for src := range candidates {
		n.link(st, src, st.takes(src.view))
	}
	if st.is(apiv1.Singleton) {
		n.touchGroup(st, "")
	}
}

// link sets whether one step takes one source.
func (n *namespace) link(st *step, src *source, takes bool) {
	_, member := st.members[src]
	switch {
	case takes:
		if !member {
			src.steps = append(src.steps, st)
		}
		n.join(st, src)
	case member:
		src.steps = slices.DeleteFunc(src.steps, func(other *step) bool { return other == st })
		n.leave(st, src)
	default:
		return
	}
	if st.oneToOne() {
		n.spread(src)
	}
}

func (n *namespace) join(st *step, src *source) {
	if counted, ok := st.members[src]; counted == src.view {
		return
	} else if ok {
		n.count(st, counted, -1)
	}
	st.members[src] = src.view
	n.count(st, src.view, 1)
}

func (n *namespace) leave(st *step, src *source) {
	n.count(st, st.members[src], -1)
	delete(st.members, src)
	if st.oneToOne() {
		n.unassign(n.podName(st, src.name))
	}
}

func (n *namespace) count(st *step, seen *view, delta int) {
	hold := st.holdOf(seen)
	if hold == pb.Hold_HOLD_UNSPECIFIED {
		st.matched += delta
	}
	n.index.changes.Steps.Insert(n.key(st.spec.Name))
	if st.oneToOne() {
		return
	}
	n.touchGroup(st, st.spec.GroupOf(seen.Labels)).count(st, seen, hold, delta)
}
