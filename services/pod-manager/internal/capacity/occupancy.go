package capacity

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/analysis/placement"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// overdueAfter is how long past its grace period a terminating pod is still expected to go.
const overdueAfter = 30 * time.Second

// leaving reports whether the pod name's pod is about to free its room. A newcomer may then be
// promised that room, and waits for it, rather than being sent away from its data.
func (t *tracked) leaving(now time.Time) bool {
	if t.node != nil && t.stage != taken {
		return true
	}
	return t.Pod.Terminating() && now.Before(t.Pod.DeletionTimestamp.Add(overdueAfter))
}

// occupants returns what the node will hold once those who are leaving have left, sorted by name.
func (s *nodeState) occupants(now time.Time, restartAllowed bool) []*pb.Occupant {
	occupants := make([]*pb.Occupant, 0, len(s.residents)+len(s.reserved))
	for t := range s.residents {
		if !t.leaving(now) {
			occupants = append(occupants, t.asResident(restartAllowed))
		}
	}
	for t := range s.reserved {
		occupants = append(occupants, t.asNewcomer())
	}
	slices.SortFunc(occupants, func(a, b *pb.Occupant) int { return cmp.Compare(a.GetPod(), b.GetPod()) })
	return occupants
}

// described is a pod name as the scheduler is told of it. It is kept until the pod or its demand
// changes, as a change of one pod has all on its node looked at.
type described struct {
	resident, newcomer *pb.Occupant
	fixed              bool
}

func (t *tracked) asResident(restartAllowed bool) *pb.Occupant {
	fixed := t.Demand == nil || t.Pod.Terminating() || t.refusal != "" && !restartAllowed
	if d := &t.described; d.resident == nil || d.fixed != fixed {
		d.resident, d.fixed = placement.Occupant(t.Pod, t.Demand, fixed), fixed
	}
	return t.described.resident
}

func (t *tracked) asNewcomer() *pb.Occupant {
	if d := &t.described; d.newcomer == nil {
		d.newcomer = &pb.Occupant{Namespace: t.Step.Namespace, Pod: t.Name, Containers: t.Demand.GetContainers(), Extended: placement.ExtendedOf(t.Demand)}
	}
	return t.described.newcomer
}

// compareOccupants reports whether anything differs, and whether anything was there before that is
// not there as it was, which is how room appears.
func compareOccupants(before, after []*pb.Occupant) (differs, freed bool) {
	for _, old := range before {
		i, found := slices.BinarySearchFunc(after, old.GetPod(), func(o *pb.Occupant, pod string) int { return cmp.Compare(o.GetPod(), pod) })
		if !found || !slices.EqualFunc(old.GetContainers(), after[i].GetContainers(), sameBounds) {
			return true, true
		}
	}
	return len(before) != len(after), false
}

// sameBounds is proto.Equal, less its reflection, and with no size the same as one of zero.
func sameBounds(a, b *pb.Container) bool {
	same := func(a, b *pb.Size) bool { return budget.FromProto(a) == budget.FromProto(b) }
	return a.GetName() == b.GetName() && a.GetFixed() == b.GetFixed() &&
		same(a.GetRequest(), b.GetRequest()) && same(a.GetLimit(), b.GetLimit()) && same(a.GetMinimum(), b.GetMinimum())
}

// covers reports whether a layout is of exactly these occupants.
func covers(layout *pb.Layout, occupants []*pb.Occupant) bool {
	if layout.GetBudget() == nil {
		return layout != nil
	}
	pods := make(sets.Set[string], len(occupants))
	for _, pod := range layout.GetPods() {
		pods.Insert(pod.GetPod())
	}
	return len(pods) == len(occupants) && !slices.ContainsFunc(occupants, func(o *pb.Occupant) bool { return !pods.Has(o.GetPod()) })
}

// use returns all that may be in use on the node: by pods, by resizes on their way, and by
// creations on their way.
func (s *nodeState) use() budget.Size {
	var use budget.Size
	for t := range s.residents {
		use = use.Plus(t.Pod.Use().Max(total(t.asked)))
	}
	for t := range s.reserved {
		if t.stage == taken {
			use = use.Plus(total(t.sizes))
		}
	}
	return use
}

func total(sizes []*pb.ContainerSize) budget.Size {
	var sum budget.Size
	for _, size := range sizes {
		sum = sum.Plus(budget.FromProto(size.GetLimit()))
	}
	return sum
}

// inTurn orders wants: replacements first, as the room was theirs, and then the oldest.
func inTurn(pods sets.Set[*tracked]) []*tracked {
	rank := func(t *tracked) int {
		if t.previous != "" {
			return 0
		}
		return 1
	}
	list := pods.UnsortedList()
	slices.SortFunc(list, func(a, b *tracked) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), a.Want.Since.Compare(b.Want.Since), cmp.Compare(a.Name, b.Name))
	})
	return list
}
