package match

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/lineage"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// step is a step and the sources that it takes.
type step struct {
	spec *spec.Step
	// kind is its type, or "" while it is held.
	kind    apiv1.StepType
	terms   []term
	anchors []anchor
	// members are the sources of a one-to-one step. Those of the others are in their groups.
	members members
	// matched counts the sources that nothing holds back.
	matched int
	// changedIn is the last round that has noted a change of it, and foundIn the last search that has found it.
	changedIn, foundIn int

	// groups are those of an all-to-one or singleton step, by name. The assignments of the stale ones
	// are out of date.
	groups map[string]*group
	stale  []*group
	// rank is a merging step's place in the namespace's order, which rests on the forecasts.
	rank      int
	forecasts []*forecast
	// kept has, for a step that is held, the pod for each source that it was taking until then. It is
	// only ever shown: the assignments must not depend on what an index has seen before.
	kept map[string]string
}

func (st *step) is(stepType apiv1.StepType) bool { return st.kind == stepType }

func (st *step) oneToOne() bool { return st.is(apiv1.OneToOne) }
func (st *step) selects() bool  { return st.oneToOne() || st.is(apiv1.AllToOne) }
func (st *step) merges() bool   { return st.is(apiv1.AllToOne) && len(st.spec.Spec.Outputs) > 0 }

// matches applies the selectors and the rule against recursion.
func (n *namespace) matches(st *step, d *derivation, labels []label) bool {
	n.index.comparisons++
	return !d.Passed(st.spec.Name) && n.regexes.hold(st.terms, labels) && st.spec.Admits(d.subject())
}

func (n *namespace) takes(st *step, seen *view) bool {
	return seen != nil && st.selects() && !st.closesRing(seen) && n.matches(st, &seen.derivation, n.labelsOf(&seen.derivation))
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
	if st != nil && len(st.spec.Spec.Outputs) > 0 || given != nil && len(given.Spec.Outputs) > 0 {
		n.forgetOrder()
	}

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
			st = &step{spec: given, groups: map[string]*group{}}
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
	pods := make(map[string]string, st.matched)
	for _, src := range st.sources() {
		if st.holdOf(src.view) == pb.Hold_HOLD_UNSPECIFIED {
			pods[src.name] = n.podFor(st, src.view)
		}
	}
	return pods
}

func (n *namespace) removeStep(st *step) {
	delete(n.steps, st.spec.Name)
	n.byAnchor.remove(st)
	n.regexes.release(st.terms)
	for _, src := range st.sources() {
		n.link(st, src, false)
	}
	n.regroup.Delete(st)
	for _, g := range st.groups {
		n.keepPods(st, g, 0)
	}
}

func (n *namespace) respec(st *step, given *spec.Step) {
	n.byAnchor.remove(st)
	taken, oldTerms := st.sources(), st.terms
	st.spec, st.terms = given, nil
	if !given.Held() {
		st.kind, st.terms = given.Spec.Type, n.regexes.compile(given.Selector)
	}
	n.regexes.release(oldTerms) // only now, so that the regexes that stay keep their verdicts

	// How a source counts depends on the spec, so all are counted afresh.
	st.members, st.matched = nil, 0
	for name := range st.groups {
		n.touchGroup(st, name).reset(st)
	}
	for _, src := range taken {
		src.places[slices.Index(src.steps, st)] = n.count(st, src.view, 1).add(src)
	}
	if st.selects() {
		n.byAnchor.add(st)
		for src := range sets.New(taken...).Insert(n.candidateSources(given.Selector)...) {
			n.link(st, src, n.takes(st, src.view))
		}
	}
	if st.is(apiv1.Singleton) {
		n.touchGroup(st, "")
	}
}
