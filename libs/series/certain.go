package series

import (
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
)

// This file is what can be said of a selector before any series is known.

// Fixed returns the labels, __name__ among them, to which the selector gives one value, and whether it says nothing else.
func (s Selector) Fixed() (fixed map[string]string, all bool) {
	fixed = map[string]string{}
	for _, m := range s.matchers {
		if m.Type == labels.MatchEqual {
			fixed[m.Name] = m.Value
		}
	}
	return fixed, len(fixed) == len(s.matchers)
}

// DropsAll reports whether the filter leaves out every series of this name, whatever its labels.
func (f Filter) DropsAll(base string) bool {
	refuses := func(m *labels.Matcher) bool { return m.Name == model.MetricNameLabel && !m.Matches(base) }
	mayRefuse := func(m *labels.Matcher) bool { return m.Name != model.MetricNameLabel || !m.Matches(base) }
	picksSome := func(s Selector) bool { return !slices.ContainsFunc(s.matchers, refuses) }
	picksAll := func(s Selector) bool { return !slices.ContainsFunc(s.matchers, mayRefuse) }
	return len(f.Only) > 0 && !slices.ContainsFunc(f.Only, picksSome) || slices.ContainsFunc(f.Ignore, picksAll)
}
