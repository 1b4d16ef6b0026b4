package spec

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"bitflow.com/bitflow/libs/analysis/selector"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
)

func (s *Step) compileSelectors(problems *Problems) {
	if !problems.checkAtMost("spec.ingest", len(s.Spec.Ingest), MaxSelectors, "selectors") {
		return
	}
	for i, given := range s.Spec.Ingest {
		path := fmt.Sprintf("spec.ingest[%d].", i)
		if !problems.checkAtMost(path+"key", len(given.Key), MaxPatternLength, "bytes") ||
			!problems.checkAtMost(path+"values", len(given.Values), MaxValues, "values") ||
			!problems.checkAtMost(path+"value", len(given.Value), MaxPatternLength, "bytes") {
			continue
		}
		for j, value := range given.Values {
			problems.check(fmt.Sprintf("%svalues[%d]", path, j), value, validation.IsValidLabelValue)
		}
		term, err := selector.Compile(given)
		if err != nil {
			problems.add(path+err.Field, "%s", err.Message)
		}
		s.Selector = append(s.Selector, term)
	}
}

func (s *Step) compileWhere(problems *Problems) {
	if problems.checkAtMost("spec.where", len(s.Spec.Where), MaxWhereLength, "bytes") {
		var err error
		if s.Where, err = selector.CompileWhere(s.Spec.Where); err != nil {
			problems.add("spec.where", "%v", err)
		}
	}
}

func (s *Step) checkGroupBy(problems *Problems) {
	keys := s.Spec.GroupBy
	if len(keys) > 0 && s.Spec.Type != apiv1.AllToOne {
		problems.add("spec.groupBy", "only an all-to-one step can group its sources")
	}
	if !problems.checkAtMost("spec.groupBy", len(keys), MaxGroupKeys, "keys") {
		return
	}
	for i, key := range keys {
		path := fmt.Sprintf("spec.groupBy[%d]", i)
		problems.check(path, key, validation.IsQualifiedName)
		if slices.Contains(keys[:i], key) {
			problems.add(path, "%.80q is used twice", key)
		}
	}
}

// Admits reports whether a source that passes the step's selectors also passes its where, and has a group.
func (s *Step) Admits(source selector.Subject) bool {
	if s.MissingGroupKey(source.Labels) != "" {
		return false
	}
	holds, _ := s.Where.Holds(source) // `bitflowctl explain` shows the error
	return holds
}

// MissingGroupKey returns a key of groupBy that the labels lack, or "".
func (s *Step) MissingGroupKey(labels map[string]string) string {
	for _, key := range s.Spec.GroupBy {
		if _, ok := labels[key]; !ok {
			return key
		}
	}
	return ""
}

// GroupOf names the group of a source with these labels: "a=b,x=y", sorted by key. Without groupBy
// there is one group, named "". Pod names follow from it, so it can never change.
func (s *Step) GroupOf(labels map[string]string) string {
	if len(s.Spec.GroupBy) == 0 {
		return ""
	}
	pairs := slices.Sorted(slices.Values(s.Spec.GroupBy))
	for i, key := range pairs {
		pairs[i] = key + "=" + labels[key]
	}
	return strings.Join(pairs, ",")
}
