package match

import (
	"cmp"
	"fmt"
	"strings"

	"bitflow.com/bitflow/libs/analysis/selector"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// rule is one of the things that namespace.takes asks for, or the validity of the source.
type rule struct {
	field, text string
	holds       func(suspect) bool
	evidence    func(suspect) string
	// slip returns the likely cause where the rule does not hold, or "". A rule that no slip can break has none.
	slip func(suspect) string
	// concerns, if set, reports whether a label of that key may be the one by which the rule holds, or nearly does.
	concerns func(key string) bool
	// passing, if set, counts the sources for which it holds, without a look at each.
	passing func(*namespace, *step) int
}

func (r rule) check(s suspect) *pb.Check {
	check := &pb.Check{Field: r.field, Rule: r.text, Holds: r.holds(s), Evidence: r.evidence(s)}
	if !check.GetHolds() && r.slip != nil {
		check.NearMiss = r.slip(s)
	}
	return check
}

func rulesOf(step *spec.Step) []rule {
	var rules []rule
	for i, term := range step.Selector {
		rules = append(rules, selectorRule(fmt.Sprintf("spec.ingest[%d]", i), step.Spec.Ingest[i], term))
	}
	if step.Where != nil {
		rules = append(rules, whereRule(step))
	}
	for i, key := range step.Spec.GroupBy {
		present := apiv1.Selector{Key: key, Check: apiv1.CheckPresent}
		term, _ := selector.Compile(present) // only an empty key fails, and the step is then not explained
		rules = append(rules, selectorRule(fmt.Sprintf("spec.groupBy[%d]", i), present, term))
	}
	return append(rules, recursionRule(step.Name), validityRule)
}

var validityRule = rule{
	field: "source", text: "the source is valid",
	holds: func(s suspect) bool { return !s.invalid }, passing: (*namespace).countValid,
	evidence: func(s suspect) string {
		if s.stored == nil {
			return "it is an output that does not exist yet"
		}
		return cmp.Or(s.stored.Problems.String(), "it has a URL and labels")
	},
}

func selectorRule(field string, given apiv1.Selector, term selector.Term) rule {
	nearMiss := selector.NearMisses(given, term)
	r := rule{
		field: field, text: selector.Describe(given),
		holds:    func(s suspect) bool { return term.Holds(s.Labels) },
		evidence: func(s suspect) string { return term.Evidence(s.Labels) },
		slip:     func(s suspect) string { return nearMiss(s.Labels) },
		passing:  func(n *namespace, _ *step) int { return n.countHolding(term) },
	}
	if !term.Absent {
		r.concerns = func(key string) bool { return selector.NearKey(given, term, key) }
	}
	return r
}

func whereRule(step *spec.Step) rule {
	return rule{
		field: "spec.where", text: fmt.Sprintf("%.200s", strings.Join(strings.Fields(step.Spec.Where), " ")),
		holds: func(s suspect) bool {
			holds, _ := step.Where.Holds(s.subject())
			return holds
		},
		evidence: func(s suspect) string {
			holds, err := step.Where.Holds(s.subject())
			if err != nil {
				return "it gives an error, which counts as false"
			}
			return fmt.Sprint("it is ", holds)
		},
		slip: func(s suspect) string {
			if _, err := step.Where.Holds(s.subject()); err != nil {
				return fmt.Sprintf("%.200v", err)
			}
			return ""
		},
	}
}

func recursionRule(step string) rule {
	return rule{
		field: "recursion", text: "the data has not been through this step",
		holds: func(s suspect) bool { return !s.Passed(step) && s.ring == "" }, passing: (*namespace).countUnpassed,
		evidence: func(s suspect) string {
			switch {
			case s.ring != "":
				return fmt.Sprintf("it follows from the all-to-one step %s, which comes after this one: taking it could close a ring", s.ring)
			case len(s.Steps) > 0:
				return "it has been through " + strings.Join(s.Steps, ", ")
			default:
				return "it has been through no step"
			}
		},
	}
}
