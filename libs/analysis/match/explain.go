package match

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/analysis/selector"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const (
	maxNearMisses = 1000
	// maxExamined is among how many names or labels those are sought that the user may have meant.
	maxExamined = 10000
)

// Question is what has been asked of an index, apart from it: to call it for the answer takes no lock.
type Question func() *pb.ExplainMatchResponse

type suspect struct {
	*view
	// ring is the all-to-one step that it follows from, if taking it would close a ring.
	ring string
}

func (st *step) suspect(seen *view) suspect {
	s := suspect{view: seen}
	if st.closesRing(seen) && !seen.Passed(st.spec.Name) {
		s.ring = seen.merge.spec.Name
	}
	return s
}

// Ask prepares the explanation of a step and a source. One of the names may be empty, for all. It fails if another does not exist.
func (x *Index) Ask(key types.NamespacedName, source string) (Question, error) {
	n := cmp.Or(x.namespaces[key.Namespace], &namespace{})
	st, src := n.steps[key.Name], n.sources[source]
	switch {
	case st == nil && (key.Name != "" || source == ""):
		return nil, notFound("step", key.Name, key.Namespace, maps.Keys(n.steps))
	case src == nil && source != "":
		return nil, notFound("source", source, key.Namespace, maps.Keys(n.sources))
	case src == nil:
		return n.askStep(st), nil
	case st == nil:
		return n.askSource(src), nil
	default:
		return n.askPair(st, src), nil
	}
}

func (n *namespace) askPair(st *step, src *source) Question {
	given, pod, obstacle := st.spec, n.readerOf(st, src), cmp.Or(whyHeld(st.spec), whySingleton(st.spec), whyUnused(src))
	if obstacle != nil {
		return func() *pb.ExplainMatchResponse {
			return &pb.ExplainMatchResponse{Pod: pod, Checks: []*pb.Check{obstacle}}
		}
	}
	s := st.suspect(src.view)
	return func() *pb.ExplainMatchResponse {
		answer := &pb.ExplainMatchResponse{Pod: pod}
		for _, r := range rulesOf(given) {
			answer.Checks = append(answer.Checks, r.check(s))
		}
		if pod != "" && given.Shards > 1 {
			answer.Checks = append(answer.Checks, shardCheck(given, s.name))
		}
		return answer
	}
}

func (n *namespace) askStep(st *step) Question {
	given := st.spec
	if !st.selects() {
		return func() *pb.ExplainMatchResponse {
			answer := &pb.ExplainMatchResponse{}
			if held := whyHeld(given); held != nil {
				answer.Checks = []*pb.Check{held}
			}
			return answer
		}
	}
	return n.survey(st).answer
}

func (n *namespace) askSource(src *source) Question {
	answer := &pb.ExplainMatchResponse{}
	if unused := whyUnused(src); unused != nil {
		answer.Checks = []*pb.Check{unused}
		return func() *pb.ExplainMatchResponse { return answer }
	}
	answer.Checks = []*pb.Check{validityRule.check(suspect{view: src.view})}
	seen, others := src.view, map[*spec.Step]suspect{}
	for _, st := range n.steps {
		if pod := n.readerOf(st, src); pod != "" {
			answer.Takers = append(answer.Takers, &pb.Taker{Step: st.spec.Name, Pod: pod})
		} else if st.selects() {
			others[st.spec] = st.suspect(seen)
		}
	}
	return func() *pb.ExplainMatchResponse {
		slices.SortFunc(answer.GetTakers(), func(a, b *pb.Taker) int { return cmp.Compare(a.GetStep(), b.GetStep()) })
		isFar := selector.FarFrom(seen.Labels)
		maps.DeleteFunc(others, func(given *spec.Step, _ suspect) bool { return isFar(given.Spec.Ingest, given.Selector) })
		for _, given := range slices.SortedFunc(maps.Keys(others), func(a, b *spec.Step) int { return cmp.Compare(a.Name, b.Name) }) {
			s := others[given]
			noteIfNear(answer, given.Name, s, slices.DeleteFunc(rulesOf(given), func(r rule) bool { return r.holds(s) }))
		}
		return answer
	}
}

// readerOf names the pod in which a step reads a source, or is due to. It is empty if the step does not take it.
func (n *namespace) readerOf(st *step, src *source) string {
	if slices.Contains(src.steps, st) {
		return n.podFor(st, src.view)
	}
	return st.kept[src.name]
}

// These return the check that makes all others pointless, or nil.

func whyHeld(step *spec.Step) *pb.Check {
	switch {
	case step.Invalid != "":
		return &pb.Check{Field: "spec", Rule: "the step is valid", Evidence: step.Invalid}
	case step.Deleting:
		return &pb.Check{Field: "metadata", Rule: "the step is there to stay", Evidence: "it is being deleted"}
	default:
		return nil
	}
}

func whySingleton(step *spec.Step) *pb.Check {
	if step.Spec.Type != apiv1.Singleton {
		return nil
	}
	return &pb.Check{Field: "spec.type", Rule: "the step takes sources", Evidence: "it is a singleton"}
}

func whyUnused(src *source) *pb.Check {
	if src.view != nil {
		return nil
	}
	return &pb.Check{Field: "source", Rule: "the source is in use", Evidence: "it is an output that no pod is due to serve"}
}

func notFound(kind, name, namespace string, existing iter.Seq[string]) error {
	hint, examined := "", 0
	for other := range existing {
		if selector.Slip(name, other) != "" {
			hint = fmt.Sprintf("; did you mean %q?", other)
		}
		if examined++; hint != "" || examined == maxExamined {
			break
		}
	}
	return fmt.Errorf("there is no %s %.300q in namespace %.80q%s", kind, name, namespace, hint)
}

// noteIfNear adds a near miss to the answer if each of the rules that fail seems to by a slip.
func noteIfNear(answer *pb.ExplainMatchResponse, step string, s suspect, failed []rule) {
	if len(failed) == 0 || slices.ContainsFunc(failed, func(r rule) bool { return r.slip == nil || r.slip(s) == "" }) {
		return
	}
	answer.NearMissesFound++
	if len(answer.GetNearMisses()) == maxNearMisses {
		return
	}
	miss := &pb.NearMiss{Step: step, Source: s.name}
	for _, r := range failed {
		miss.Checks = append(miss.Checks, r.check(s))
	}
	miss.Check = miss.GetChecks()[0]
	answer.NearMisses = append(answer.NearMisses, miss)
}
