// Package match decides which step takes which source, and so which pods should exist.
//
// The assignments are a function of the steps and of the sources that users declare. Outputs are
// worked out here, not read from the cluster: a stored output contributes only its URL and its
// readiness. So the result does not depend on the order in which pods started, and an output that
// is deleted or edited by hand does not cost its consumers their pods.
package match

import (
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/spec"
	"bitflow.com/bitflow/libs/operator/multimap"
)

// Index keeps the assignments up to date as sources and steps change, at a cost that follows
// what each change affects. It is not safe for concurrent use.
type Index struct {
	podPrefix   string
	namespaces  map[string]*namespace
	assignments map[string]*assignment // by pod name, which is distinct across namespaces
	unsettled   sets.Set[*namespace]
	changes     Changes
	// round numbers the sets of changes, and comparisons counts those of a step with a source.
	round, comparisons int
	// catalog is nil unless users read this index.
	catalog *Catalog
}

// Changes names the steps and the assignments that may have changed or gone.
type Changes struct {
	Steps, Pods sets.Set[types.NamespacedName]
}

// NewChanges returns an empty set of changes.
func NewChanges() Changes {
	return Changes{sets.New[types.NamespacedName](), sets.New[types.NamespacedName]()}
}

// NewIndex returns an empty index. The prefix starts the name of every pod.
func NewIndex(podPrefix string) *Index {
	return &Index{
		podPrefix:   podPrefix,
		namespaces:  map[string]*namespace{},
		assignments: map[string]*assignment{},
		unsettled:   sets.New[*namespace](),
		changes:     NewChanges(),
		round:       1,
	}
}

// SetSource adds or replaces a source.
func (x *Index) SetSource(source *spec.Source) {
	x.edit(source.Namespace).store(source.Name, source)
}

// DeleteSource removes a source.
func (x *Index) DeleteSource(key types.NamespacedName) {
	x.edit(key.Namespace).store(key.Name, nil)
}

// SetStep adds or replaces a step.
func (x *Index) SetStep(step *spec.Step) {
	x.edit(step.Namespace).setStep(step.Name, step)
}

// DeleteStep removes a step.
func (x *Index) DeleteStep(key types.NamespacedName) {
	x.edit(key.Namespace).setStep(key.Name, nil)
}

// Settle finishes the edits made since the last call, and returns what they changed. The index
// may be read only when it is settled.
func (x *Index) Settle() Changes {
	for n := range x.unsettled {
		n.settle()
		if len(n.sources) == 0 && len(n.steps) == 0 {
			delete(x.namespaces, n.name)
		}
	}
	clear(x.unsettled)
	changes := x.changes
	x.changes = NewChanges()
	x.round++
	return changes
}

func (x *Index) edit(name string) *namespace {
	n := x.namespaces[name]
	if n == nil {
		n = &namespace{
			index:      x,
			name:       name,
			sources:    map[string]*source{},
			steps:      map[string]*step{},
			byLabel:    sourcesByLabel{},
			census:     newCensus(),
			byAnchor:   newStepsByAnchor(),
			regexes:    regexes{byText: map[string]*regex{}},
			stepsMade:  multimap.Sets[string, *source]{},
			podsMade:   multimap.Sets[string, *source]{},
			downstream: sets.New[*source](),
			regroup:    sets.New[*step](),
		}
		x.namespaces[name] = n
	}
	x.unsettled.Insert(n)
	return n
}

// namespace is the part of the index in which steps and sources can meet.
type namespace struct {
	index   *Index
	name    string
	sources map[string]*source
	steps   map[string]*step

	byLabel  sourcesByLabel
	census   census
	byAnchor *stepsByAnchor
	regexes  regexes
	// scratch spares each match of a source its allocations.
	scratch struct {
		labels []label
		steps  []*step
	}
	// The stored outputs, by the name of their step and of their pod.
	stepsMade, podsMade multimap.Sets[string, *source]

	// merging is the all-to-one steps that have outputs. Data flows between them only in this order.
	merging []*step
	reorder bool
	// wavering is set while settle has run out of patience with lingering outputs.
	wavering bool
	// downstream is the sources that follow from a merging step.
	downstream sets.Set[*source]
	// regroup is the all-to-one and singleton steps that have stale groups.
	regroup sets.Set[*step]
}

func (n *namespace) key(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: n.name, Name: name}
}
