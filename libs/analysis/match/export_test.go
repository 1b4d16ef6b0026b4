package match

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// Leftovers names whatever the index holds beyond this many sources and steps.
func (x *Index) Leftovers(sources, steps int) []string {
	sizes := map[string]int{"assignments": len(x.assignments), "sources": -sources, "steps": -steps}
	for _, n := range x.namespaces {
		sizes["sources"] += len(n.sources)
		sizes["steps"] += len(n.steps)
		sizes["merging"] += len(n.merging)
		sizes["anchors"] += len(n.byAnchor.steps) + len(n.byAnchor.needles) + len(n.byAnchor.lengths)
		sizes["regexes"] += len(n.regexes.byText)
		sizes["outputs"] += len(n.stepsMade) + len(n.podsMade) + len(n.downstream)
		sizes["census"] += n.census.size + len(n.census.passed) + len(n.census.unusual)
		sizes["regroup"] += len(n.regroup)
		for _, key := range n.byLabel {
			sizes["labels"] += max(len(key.values), 1)
		}
	}
	if sources+steps == 0 {
		sizes["namespaces"] = len(x.namespaces)
	}
	var found []string
	for what, size := range sizes {
		if size != 0 {
			found = append(found, fmt.Sprintf("%d %s", size, what))
		}
	}
	return found
}

// Work returns how often a step has been compared with a source, and how often a regex has run for that.
func (x *Index) Work() (comparisons, regexRuns int) {
	for _, n := range x.namespaces {
		regexRuns += n.regexes.runs
	}
	return x.comparisons, regexRuns
}

// Order names the merging steps of a namespace, upstream first.
func (x *Index) Order(namespace string) (order []string) {
	if n := x.namespaces[namespace]; n != nil {
		for _, st := range n.merging {
			order = append(order, st.spec.Name)
		}
	}
	return order
}

// Released names the outputs that would linger, had settle not run out of patience with them.
func (x *Index) Released(namespace string) []string {
	var released []string
	if n := x.namespaces[namespace]; n != nil {
		for name, src := range n.sources {
			if src.derived == nil && src.view == nil && n.retains(src.stored) {
				released = append(released, name)
			}
		}
	}
	return released
}

// SurveyOneByOne explains a step by a look at every source. It returns nil for one that selects none.
func (x *Index) SurveyOneByOne(key types.NamespacedName) *pb.ExplainMatchResponse {
	n := x.namespaces[key.Namespace]
	st := n.steps[key.Name]
	if !st.selects() {
		return nil
	}
	suspects := st.suspects(slices.Collect(maps.Values(n.sources)))
	return (&survey{step: key.Name, rules: rulesOf(st.spec), suspects: suspects, sources: len(suspects)}).answer()
}

// Suspects returns how many sources the explanation of a step looks at.
func (x *Index) Suspects(key types.NamespacedName) int {
	n := x.namespaces[key.Namespace]
	return len(n.survey(n.steps[key.Name]).suspects)
}
