package match

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/analysis/selector"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// Looking for a slip costs far more than a match does, so it is done for this many sources at most.
const maxNearMisses, maxExamined = 10, 10000

// Question is a step and the sources to explain, apart from the index: to answer it takes no lock.
type Question struct {
	step     *spec.Step
	suspects []suspect
	// all is set if no source was named. Otherwise there is one suspect or, for an orphan, none.
	all bool
	pod string
}

type suspect struct {
	*view
	// ring is the all-to-one step that it follows from, if taking it would close a ring.
	ring string
}

// Ask prepares the explanation of one source or, given "", of all. It fails if either does not exist.
func (x *Index) Ask(key types.NamespacedName, name string) (*Question, error) {
	n := cmp.Or(x.namespaces[key.Namespace], &namespace{})
	st := n.steps[key.Name]
	if st == nil {
		return nil, notFound("step", key.Name, key.Namespace, slices.Collect(maps.Keys(n.steps)))
	}
	q, sources := &Question{step: st.spec, all: name == ""}, n.sources
	if !q.all {
		src := n.sources[name]
		if src == nil {
			return nil, notFound("source", name, key.Namespace, slices.Collect(maps.Keys(n.sources)))
		}
		if sources = map[string]*source{name: src}; slices.Contains(src.steps, st) {
			q.pod = n.podFor(st, src.view)
		}
	}
	for _, src := range sources {
		if src.view == nil || q.all && src.stored == nil {
			continue
		}
		s := suspect{view: src.view}
		if st.closesRing(s.view) && !s.Passed(key.Name) {
			s.ring = s.merge.spec.Name
		}
		q.suspects = append(q.suspects, s)
	}
	return q, nil
}

func notFound(kind, name, namespace string, existing []string) error {
	hint := ""
	if i := slices.IndexFunc(existing[:min(len(existing), maxExamined)], func(other string) bool { return selector.Slip(name, other) != "" }); i >= 0 {
		hint = fmt.Sprintf("; did you mean %q?", existing[i])
	}
	return fmt.Errorf("there is no %s %.300q in namespace %.80q%s", kind, name, namespace, hint)
}

// Answer applies each rule by itself.
func (q *Question) Answer() *pb.ExplainMatchResponse {
	rules := rulesOf(q.step)
	switch {
	case q.step.Invalid != "":
		return only(&pb.Check{Field: "spec", Rule: "the step is valid", Evidence: q.step.Invalid})
	case q.step.Deleting:
		return only(&pb.Check{Field: "metadata", Rule: "the step is there to stay", Evidence: "it is being deleted"})
	case q.step.Spec.Type == apiv1.Singleton && q.all:
		return only()
	case q.step.Spec.Type == apiv1.Singleton:
		return only(&pb.Check{Field: "spec.type", Rule: "the step takes sources", Evidence: "it is a singleton"})
	case q.all:
		return survey(rules, q.suspects)
	case len(q.suspects) == 0:
		return only(&pb.Check{Field: "source", Rule: "the source is in use", Evidence: "it is an output that no pod is due to serve"})
	}
	answer := &pb.ExplainMatchResponse{Pod: q.pod}
	for _, r := range rules {
		answer.Checks = append(answer.Checks, r.check(q.suspects[0]))
	}
	return answer
}

func only(checks ...*pb.Check) *pb.ExplainMatchResponse {
	return &pb.ExplainMatchResponse{Checks: checks}
}

func survey(rules []rule, suspects []suspect) *pb.ExplainMatchResponse {
	slices.SortFunc(suspects, func(a, b suspect) int { return cmp.Compare(a.name, b.name) })
	answer := &pb.ExplainMatchResponse{Sources: int32(len(suspects))}
	passing, examined := make([]int, len(rules)), 0
	for _, s := range suspects {
		var failed []rule
		for i, r := range rules {
			if r.holds(s) {
				passing[i]++
			} else {
				failed = append(failed, r)
			}
		}
		if len(failed) == 1 && examined < maxExamined && len(answer.GetNearMisses()) < maxNearMisses {
			examined++
			if check := failed[0].check(s); check.GetNearMiss() != "" {
				answer.NearMisses = append(answer.NearMisses, &pb.NearMiss{Source: s.name, Check: check})
			}
		}
	}
	for i, r := range rules {
		answer.Checks = append(answer.Checks, &pb.Check{
			Field: r.field, Rule: r.text, Holds: passing[i] > 0, Evidence: fmt.Sprintf("%d of %d sources pass", passing[i], len(suspects)),
		})
	}
	return answer
}

// rule is one of the things that step.takes asks for, or the validity of the source.
type rule struct {
	field, text string
	holds       func(suspect) bool
	// why returns the evidence and, in case the rule does not hold, a likely slip.
	why func(suspect) (evidence, slip string)
}

func (r rule) check(s suspect) *pb.Check {
	check := &pb.Check{Field: r.field, Rule: r.text, Holds: r.holds(s)}
	evidence, slip := r.why(s)
	check.Evidence = evidence
	if !check.GetHolds() {
		check.NearMiss = slip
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
	return append(rules, recursionRule(step.Name), rule{
		"source", "the source is valid",
		func(s suspect) bool { return !s.invalid },
		func(s suspect) (string, string) {
			if s.stored == nil {
				return "it is an output that does not exist yet", ""
			}
			return cmp.Or(s.stored.Problems.String(), "it has a URL and labels"), ""
		},
	})
}

func selectorRule(field string, given apiv1.Selector, term selector.Term) rule {
	return rule{
		field, selector.Describe(given),
		func(s suspect) bool { return term.Holds(s.Labels) },
		func(s suspect) (string, string) {
			return term.Evidence(s.Labels), selector.NearMiss(given, term, s.Labels)
		},
	}
}

func whereRule(step *spec.Step) rule {
	return rule{
		"spec.where", fmt.Sprintf("%.200s", strings.Join(strings.Fields(step.Spec.Where), " ")),
		func(s suspect) bool {
			holds, _ := step.Where.Holds(s.subject())
			return holds
		},
		func(s suspect) (string, string) {
			holds, err := step.Where.Holds(s.subject())
			if err != nil {
				return "it gives an error, which counts as false", fmt.Sprintf("%.200v", err)
			}
			return fmt.Sprint("it is ", holds), ""
		},
	}
}

func recursionRule(step string) rule {
	return rule{
		"recursion", "the data has not been through this step",
		func(s suspect) bool { return !s.Passed(step) && s.ring == "" },
		func(s suspect) (string, string) {
			switch {
			case s.ring != "":
				return fmt.Sprintf("it follows from the all-to-one step %s, which comes after this one: taking it could close a ring", s.ring), ""
			case len(s.Steps) > 0:
				return "it has been through " + strings.Join(s.Steps, ", "), ""
			default:
				return "it has been through no step", ""
			}
		},
	}
}
