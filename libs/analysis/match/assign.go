package match

import (
	"slices"

	"bitflow.com/bitflow/libs/analysis/lineage"
	"bitflow.com/bitflow/libs/analysis/names"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// assignment is the reason for one pod. It is replaced, never changed.
type assignment struct {
	spec *spec.Step
	// seen is set for one-to-one steps, and group and shard for the others.
	seen  *view
	group *group
	shard int
	// input is what the pod's sources pass on.
	input   lineage.Traits
	hold    pb.Hold
	reach   int
	outputs []*pb.Output
}

func (n *namespace) podName(st *step, source string) string {
	return names.Pod(n.index.podPrefix, n.name, st.spec.Name, source)
}

// assignment takes any name: someone may have given a pod here that of another namespace's.
func (n *namespace) assignment(pod string) *assignment {
	if a := n.index.assignments[pod]; a != nil && a.spec.Namespace == n.name {
		return a
	}
	return nil
}

func (n *namespace) assignOne(st *step, src *source, reach int) {
	pod := n.podName(st, src.name)
	if old := n.index.assignments[pod]; old != nil && old.spec == st.spec && old.seen == src.view && old.reach == reach {
		return
	}
	n.assign(pod, &assignment{
		spec: st.spec, seen: src.view,
		input: src.view.Traits, hold: st.holdOf(src.view), reach: reach,
	}, derivation{root: src.view.root, merge: src.view.merge})
}

// assign stores an assignment and derives its outputs, which inherit head's root and merge.
func (n *namespace) assign(pod string, next *assignment, head derivation) {
	old := n.index.assignments[pod]
	n.index.assignments[pod] = next
	n.index.changes.Pods.Insert(n.key(pod))

	if !Frozen(next.hold) {
		for _, output := range next.spec.Spec.Outputs {
			derived := outputOf(next.spec, pod, next.input, output)
			derived.root, derived.merge, derived.reach = head.root, head.merge, next.reach
			next.outputs = append(next.outputs, &pb.Output{Name: derived.name, UrlTemplate: output.URL, Labels: derived.Labels})
			n.derive(derived.name, derived)
		}
	}
	n.dropOutputs(pod, old, next.outputs)
}

func outputOf(step *spec.Step, pod string, input lineage.Traits, output apiv1.Output) *derivation {
	return &derivation{
		Traits: input.Output(step.Name, step.Spec.Type, pod, output.Labels),
		step:   step.Name, pod: pod, name: names.Output(pod, output.Name), url: withoutHost(output.URL),
	}
}

func (n *namespace) unassign(pod string) {
	if old := n.index.assignments[pod]; old != nil {
		delete(n.index.assignments, pod)
		n.index.changes.Pods.Insert(n.key(pod))
		n.dropOutputs(pod, old, nil)
	}
}

func (n *namespace) dropOutputs(pod string, old *assignment, kept []*pb.Output) {
	if old != nil {
		for _, output := range old.outputs {
			if !slices.ContainsFunc(kept, func(other *pb.Output) bool { return other.GetName() == output.GetName() }) {
				n.derive(output.GetName(), nil)
			}
		}
	}
	n.refreshRetained(n.podsMade[pod].UnsortedList())
}
