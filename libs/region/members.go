// Package region decides who belongs to a region, what state it is in, and what it asks of each pod.
package region

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// maxMembers keeps a region's status well within the size of an object.
const maxMembers = 1000

// Step is what a region needs to know of a step.
type Step struct {
	Agent bool
	// Held is set while the step is invalid or being deleted. Its assignments are then unknown.
	Held        bool
	Assignments map[string]*pb.Assignment
}

// Membership is who should be in a region.
type Membership struct {
	// Members are sorted by pod, and have only Pod, Step and Inputs.
	Members []apiv1.RegionMember
	// Invalid says what the user has to change.
	Invalid string
	// Outside describes the steps downstream that are no members.
	Outside string
}

// Owner returns the region to which a pod with an agent and this lineage belongs, or nil. Where regions
// overlap it is the oldest, so that a new one cannot take members from one that works.
func Owner(regions []*apiv1.BitflowRegion, lineage []string, hasAgent func(step string) bool) (owner *apiv1.BitflowRegion) {
	for _, r := range regions {
		if !slices.Contains(lineage, r.Spec.StartStep) || !hasAgent(r.Spec.StartStep) {
			continue
		}
		if owner == nil || cmp.Or(r.CreationTimestamp.Compare(owner.CreationTimestamp.Time), cmp.Compare(r.Name, owner.Name)) < 0 {
			owner = r
		}
	}
	return owner
}

// MembersOf works out the members of one of a namespace's regions. inputsOf gives the sources of a pod that has no
// single one. While anything is unknown the members stay as they are.
func MembersOf(r *apiv1.BitflowRegion, regions []*apiv1.BitflowRegion, steps map[string]Step, inputsOf func(pod string) ([]*pb.Source, error)) (Membership, error) {
	unchanged := Membership{Members: r.Status.Members}
	start, exists := steps[r.Spec.StartStep]
	switch {
	case start.Held || slices.ContainsFunc(r.Status.Members, func(m apiv1.RegionMember) bool { return steps[m.Step].Held }):
		return unchanged, nil
	case !exists:
		return Membership{Invalid: fmt.Sprintf("spec.startStep: there is no step %q", r.Spec.StartStep)}, nil
	case !start.Agent:
		return Membership{Invalid: fmt.Sprintf("spec.startStep: step %q needs spec.agent", r.Spec.StartStep)}, nil
	}

	assignments, outside := downstream(r, regions, steps)
	if why, taken := outside[r.Spec.StartStep]; taken && len(assignments) == 0 {
		return Membership{Invalid: fmt.Sprintf("spec.startStep: step %q %s", r.Spec.StartStep, why)}, nil
	}
	if len(assignments) > maxMembers {
		unchanged.Invalid = fmt.Sprintf("spec.startStep: %d pods follow from it, and a region can have %d", len(assignments), maxMembers)
		return unchanged, nil
	}

	membership := Membership{Outside: describe(outside)}
	for _, pod := range slices.Sorted(maps.Keys(assignments)) {
		a := assignments[pod]
		sources := []*pb.Source{a.GetSource()}
		if a.GetSource() == nil && a.GetStep() != r.Spec.StartStep {
			var err error
			if sources, err = inputsOf(pod); err != nil {
				return unchanged, fmt.Errorf("list the inputs of pod %s: %w", pod, err)
			}
		}
		member := apiv1.RegionMember{Pod: pod, Step: a.GetStep()}
		for _, source := range sources {
			if producer := source.GetProducer().GetPod(); assignments[producer] != nil {
				member.Inputs = append(member.Inputs, apiv1.RegionInput{Source: source.GetName(), Pod: producer})
			}
		}
		slices.SortFunc(member.Inputs, func(a, b apiv1.RegionInput) int { return cmp.Compare(a.Source, b.Source) })
		membership.Members = append(membership.Members, member)
	}
	return membership, nil
}

// downstream returns the region's assignments by pod, and for each step that has others, why.
func downstream(r *apiv1.BitflowRegion, regions []*apiv1.BitflowRegion, steps map[string]Step) (map[string]*pb.Assignment, map[string]string) {
	assignments, outside := map[string]*pb.Assignment{}, map[string]string{}
	hasAgent := func(step string) bool { return steps[step].Agent }
	for name, step := range steps {
		for pod, a := range step.Assignments {
			lineage := a.GetOrigin().GetLineage()
			if !slices.Contains(lineage, r.Spec.StartStep) {
				continue
			}
			switch owner := Owner(regions, lineage, hasAgent); {
			case !step.Agent:
				outside[name] = "has no agent"
			case owner != nil && owner.Name != r.Name:
				outside[name] = fmt.Sprintf("is in region %q", owner.Name)
			default:
				assignments[pod] = a
			}
		}
	}
	return assignments, outside
}

func describe(outside map[string]string) string {
	const named = 5
	var clauses []string
	for _, step := range slices.Sorted(maps.Keys(outside))[:min(len(outside), named)] {
		clauses = append(clauses, fmt.Sprintf("step %q %s", step, outside[step]))
	}
	if len(outside) > named {
		clauses = append(clauses, fmt.Sprintf("%d more steps", len(outside)-named))
	}
	return strings.Join(clauses, ", ")
}

func sameWiring(a, b []apiv1.RegionMember) bool {
	return slices.EqualFunc(a, b, func(a, b apiv1.RegionMember) bool { return a.Pod == b.Pod && slices.Equal(a.Inputs, b.Inputs) })
}
