// Package region decides who belongs to a region, what state it is in, and what it asks of each pod.
package region

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// maxMembers keeps a region's status well within the size of an object.
const maxMembers = 1000

// Namespace is the regions and pipelines of a namespace.
type Namespace struct {
	Now     time.Time
	Regions []*apiv1.BitflowRegion
	// Step returns a step. Its answer about a name must not change.
	Step func(name string) Step
	// Pods yields the step and the pod of every assignment.
	Pods iter.Seq2[string, string]
	// Assignment returns a pod's, or nil.
	Assignment func(step, pod string) *pb.Assignment
	// Inputs returns the sources of a pod that has no single one.
	Inputs func(pod string) ([]*pb.Source, error)
}

// Step is what a region needs to know of a step.
type Step struct {
	Exists, Agent bool
	// Sharded is set while it has more than one shard. They hand models to each other outside any
	// checkpoint that a region could roll back to, so they cannot be members.
	Sharded bool
	// Held is set while the step is invalid or being deleted. Its assignments are then unknown.
	Held bool
}

func (s Step) canJoin() bool { return s.Agent && !s.Sharded }

// Membership is who should be in a region.
type Membership struct {
	// Members are sorted by pod, and have only Pod, Step and Inputs.
	Members []apiv1.RegionMember
	// Invalid says what the user has to change.
	Invalid string
	// Outside describes the steps downstream that are no members.
	Outside string
}

// owner returns the region of a pod with an agent and this lineage. Where regions overlap it is the
// oldest, so that a new one cannot take members from one that works.
func (n *Namespace) owner(lineage []string) (owner *apiv1.BitflowRegion) {
	for _, r := range n.Regions {
		if !slices.Contains(lineage, r.Spec.StartStep) || !n.Step(r.Spec.StartStep).canJoin() {
			continue
		}
		if owner == nil || cmp.Or(r.CreationTimestamp.Compare(owner.CreationTimestamp.Time), cmp.Compare(r.Name, owner.Name)) < 0 {
			owner = r
		}
	}
	return owner
}

// RegionOf returns the region that a pod is in or will be, or nil. It needs no status, so a new pod
// can be told to wait even while no coordinator leads.
func (n *Namespace) RegionOf(step, pod string) (*apiv1.BitflowRegion, error) {
	for _, r := range n.Regions {
		if slices.ContainsFunc(r.Status.Members, func(member apiv1.RegionMember) bool { return member.Pod == pod }) {
			return r, nil
		}
	}
	a := n.Assignment(step, pod)
	if a == nil || len(n.Regions) == 0 || !n.Step(step).canJoin() {
		return nil, nil
	}
	sources, err := n.sourcesOf(a)
	if err != nil {
		return nil, err
	}
	return n.owner(n.lineageOf(a, sources)), nil
}

// MembersOf works out who should be in a region. While anything is unknown, the members stay as they are.
// It brings the region's reach up to date.
func (n *Namespace) MembersOf(r *apiv1.BitflowRegion, reach *Reach) (Membership, error) {
	unchanged := Membership{Members: r.Status.Members}
	start := n.Step(r.Spec.StartStep)
	switch {
	case start.Held || slices.ContainsFunc(r.Status.Members, func(m apiv1.RegionMember) bool { return n.Step(m.Step).Held }):
		return unchanged, nil
	case !start.Exists:
		return Membership{Invalid: fmt.Sprintf("spec.startStep: there is no step %q", r.Spec.StartStep)}, nil
	case !start.Agent:
		return Membership{Invalid: fmt.Sprintf("spec.startStep: step %q needs spec.agent", r.Spec.StartStep)}, nil
	case start.Sharded:
		return Membership{Invalid: fmt.Sprintf("spec.startStep: step %q has more than one shard, which a region cannot roll back together", r.Spec.StartStep)}, nil
	}

	if err := reach.update(n, r.Spec.StartStep); err != nil {
		return unchanged, err
	}
	inside, outside := n.divide(r, reach)
	if why, taken := outside[r.Spec.StartStep]; taken && len(inside) == 0 {
		return Membership{Invalid: fmt.Sprintf("spec.startStep: step %q %s", r.Spec.StartStep, why)}, nil
	}
	if len(inside) > maxMembers {
		unchanged.Invalid = fmt.Sprintf("spec.startStep: %d pods follow from it, and a region can have %d", len(inside), maxMembers)
		return unchanged, nil
	}

	membership := Membership{Outside: describe(outside)}
	for _, pod := range slices.Sorted(maps.Keys(inside)) {
		member := apiv1.RegionMember{Pod: pod, Step: inside[pod].step}
		for _, source := range inside[pod].sources {
			if producer := source.GetProducer().GetPod(); inside[producer] != nil {
				member.Inputs = append(member.Inputs, apiv1.RegionInput{Source: source.GetName(), Pod: producer})
			}
		}
		slices.SortFunc(member.Inputs, func(a, b apiv1.RegionInput) int { return cmp.Compare(a.Source, b.Source) })
		membership.Members = append(membership.Members, member)
	}
	return membership, nil
}

// divide returns the region's pods, and for each step that has other pods downstream, why.
func (n *Namespace) divide(r *apiv1.BitflowRegion, reach *Reach) (inside map[string]*reached, outside map[string]string) {
	inside, outside = map[string]*reached{}, map[string]string{}
	for name, pod := range reach.pods {
		if !n.Step(pod.step).Agent {
			outside[pod.step] = "has no agent"
		} else if n.Step(pod.step).Sharded {
			outside[pod.step] = "has more than one shard"
		} else if owner := n.owner(pod.lineage); owner.Name != r.Name {
			outside[pod.step] = fmt.Sprintf("is in region %q", owner.Name)
		} else {
			inside[name] = pod
		}
	}
	return inside, outside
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
