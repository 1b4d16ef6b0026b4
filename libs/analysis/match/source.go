package match

import (
	"bitflow.com/bitflow/libs/analysis/lineage"
	"bitflow.com/bitflow/libs/analysis/names"
	"bitflow.com/bitflow/libs/analysis/selector"
	"bitflow.com/bitflow/libs/analysis/spec"
)

// lookahead bounds how many outputs that do not exist yet are followed side by side from one that
// does. A chain of any length stays within it. Without it, ten steps that all take each other's
// outputs would unfold into millions of assignments before the first pod had started.
const lookahead = 64

// source is a name that is stored in the cluster, derived from an assignment, or both.
type source struct {
	name    string
	stored  *spec.Source
	derived *derivation
	// view is what steps see, or nil for an orphan.
	view *view
	// steps take it, each with the source at that place among its members.
	steps  []*step
	places []int32
	filing filing
}

// derivation is an output as its assignment defines it.
type derivation struct {
	lineage.Traits
	step, pod string
	// name and url are those that `where` sees. An output's URL has no host there, so that no match
	// depends on a pod's address.
	name, url string
	// root is the source at the head of its chain, and merge the merging step there. At most one is set.
	root  string
	merge *step
	// reach is how much of the lookahead is left.
	reach int
}

func (d *derivation) equal(other *derivation) bool {
	if d == nil || other == nil {
		return d == other
	}
	return d.url == other.url && d.root == other.root && d.merge == other.merge && d.reach == other.reach && d.Equal(other.Traits)
}

func (d *derivation) subject() selector.Subject {
	return selector.Subject{Name: d.name, URL: d.url, Labels: d.Labels}
}

// view is one state of a source. A change makes a new one, so pointers tell states apart.
type view struct {
	derivation
	stored  *spec.Source // nil for an output that does not exist yet
	invalid bool
}

func (n *namespace) source(name string) *source {
	if n.sources[name] == nil {
		n.sources[name] = &source{name: name}
	}
	return n.sources[name]
}

func (n *namespace) store(name string, stored *spec.Source) {
	src := n.source(name)
	if old := src.stored; old != nil && old.Producer != nil {
		n.stepsMade.Set(old.Producer.GetStep(), src, false)
		n.podsMade.Set(old.Producer.GetPod(), src, false)
	}
	src.stored = stored
	if stored != nil && stored.Producer != nil {
		n.stepsMade.Set(stored.Producer.GetStep(), src, true)
		n.podsMade.Set(stored.Producer.GetPod(), src, true)
	}
	n.refresh(src)
}

func (n *namespace) derive(name string, derived *derivation) {
	if src := n.source(name); derived == nil || !src.derived.equal(derived) {
		src.derived = derived
		n.refresh(src)
	}
}

// see works out what steps should see of a source.
func (n *namespace) see(src *source) *view {
	stored := src.stored
	switch {
	case src.derived != nil && stored == nil:
		if src.derived.reach == 0 {
			return nil
		}
		return &view{derivation: *src.derived}
	case src.derived != nil && stored.Producer != nil:
		seen := &view{derivation: *src.derived, stored: stored, invalid: len(stored.Problems) > 0}
		seen.reach = lookahead
		return seen
	case stored != nil && (stored.Producer == nil || n.retains(stored)):
		root := derivation{Traits: stored.Traits, name: src.name, url: stored.URL, root: stored.Root, reach: lookahead}
		if stored.Producer != nil {
			root.url = withoutHost(stored.URL)
		}
		return &view{derivation: root, stored: stored, invalid: len(stored.Problems) > 0}
	default:
		return nil
	}
}

func withoutHost(url string) string {
	url, _ = lineage.OutputURL(url, "") // an output that was made invalid by hand has none
	return url
}

// retains reports whether an output that no assignment defines may still have a pod behind it.
// Its consumers are then kept for as long as it is stored.
func (n *namespace) retains(output *spec.Source) bool {
	st := n.steps[output.Producer.GetStep()]
	// Were a source let to claim any pod, it could claim its own consumer's, and flip for ever.
	if st == nil || !names.IsOutputOf(output.Name, output.Producer.GetPod()) {
		return false
	}
	if n.wavering {
		return st.spec.Held()
	}
	if a := n.index.assignments[output.Producer.GetPod()]; a != nil {
		return Frozen(a.hold)
	}
	return st.spec.Held() || st.spec.Linger > 0
}

// refresh follows a change of a source through everything downstream, as far as the next
// all-to-one step.
func (n *namespace) refresh(src *source) {
	if src.view != nil {
		n.byLabel.remove(src, src.view.Labels)
		n.census.count(src, src.view, -1)
		n.downstream.Delete(src)
	}
	seen := n.see(src)
	if seen != nil {
		n.byLabel.add(src, seen.Labels)
		n.census.count(src, seen, 1)
		if seen.merge != nil {
			n.downstream.Insert(src)
		}
	}
	n.rematch(src, seen)
	if src.stored == nil && src.derived == nil {
		delete(n.sources, src.name)
	}
}

// refreshRetained looks again at stored outputs whose step or assignment has changed.
func (n *namespace) refreshRetained(outputs []*source) {
	for _, src := range outputs {
		if src.derived == nil && src.stored != nil && (src.view != nil) != n.retains(src.stored) {
			n.refresh(src)
		}
	}
}

// spread brings the one-to-one assignments of a source up to date.
func (n *namespace) spread(src *source) {
	if src.view == nil {
		return
	}
	reach := shareOfReach(src.view.reach, src.steps)
	for _, st := range src.steps {
		if st.oneToOne() {
			n.assignOne(st, src, reach)
		}
	}
}

// shareOfReach divides a source's reach among the outputs that follow directly from it.
func shareOfReach(reach int, takers []*step) int {
	outputs := 0
	for _, st := range takers {
		if st.oneToOne() {
			outputs += len(st.spec.Spec.Outputs)
		}
	}
	if reach == lookahead {
		// However wide the first fork, an output there that is deleted must not cost its consumers their pods.
		return max(reach/max(outputs, 1), 1)
	}
	return reach / max(outputs, 1)
}
