package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/analysis/settings"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// nodeState is a node and its occupants, as a batch fills it.
type nodeState struct {
	name     string
	node     *corev1.Node // nil if there is no such node
	settings *settings.Settings
	total    budget.Size
	limited  bool

	occupants  []occupant
	containers int
}

type occupant struct {
	pod      string
	bounds   []budget.Bounds
	extended map[string]int64
}

func (s *nodeState) add(o occupant) {
	s.occupants = append(s.occupants, o)
	s.containers += len(o.bounds)
}

func (s *nodeState) remove(pod string) (occupant, bool) {
	i := slices.IndexFunc(s.occupants, func(o occupant) bool { return o.pod == pod })
	if i < 0 {
		return occupant{}, false
	}
	removed := s.occupants[i]
	s.occupants = slices.Delete(s.occupants, i, i+1)
	s.containers -= len(removed.bounds)
	return removed, true
}

// slots returns the slots that hold the occupants and the newcomer. Beside a container that is
// larger than its share, fewer containers can take more than many did. So the slots are doubled
// until the budget holds, or nothing can shrink any more.
func (s *nodeState) slots(newcomer []budget.Bounds) int {
	slots := budget.Slots(s.containers+len(newcomer), *s.settings)
	goal := s.total.Max(s.use(newcomer, budget.Size{}))
	for !s.use(newcomer, budget.Share(s.total, slots)).Within(goal) {
		slots *= 2
	}
	return slots
}

// use returns the sum of all limits at a share, were the newcomer's containers added.
func (s *nodeState) use(newcomer []budget.Bounds, share budget.Size) budget.Size {
	var sum budget.Size
	for _, o := range s.occupants {
		for _, b := range o.bounds {
			sum = sum.Plus(b.Limit(share))
		}
	}
	for _, b := range newcomer {
		sum = sum.Plus(b.Limit(share))
	}
	return sum
}

// slotsFor returns the slots by which a newcomer is judged. One that returns to its node may have a
// smaller share there than a stranger would accept.
func (s *nodeState) slotsFor(newcomer []budget.Bounds, returns bool) int {
	if returns {
		return s.slots(newcomer)
	}
	return budget.Slots(s.containers+len(newcomer), *s.settings)
}

// lacks returns why there is no room for the newcomer, or "".
func (s *nodeState) lacks(newcomer []budget.Bounds, returns bool) string {
	if pods, ok := s.node.Status.Allocatable[corev1.ResourcePods]; ok && int64(len(s.occupants)) >= pods.Value() {
		return "at the limit of pods"
	}
	if !s.limited {
		return ""
	}
	switch use := s.use(newcomer, budget.Share(s.total, s.slotsFor(newcomer, returns))); {
	case use[budget.CPU] > s.total[budget.CPU]:
		return "out of CPU budget"
	case use[budget.Memory] > s.total[budget.Memory]:
		return "out of memory budget"
	default:
		return ""
	}
}

// left returns what is left of the budget, or of the whole node if it has none.
func (s *nodeState) left() budget.Size {
	if !s.limited {
		return budget.Share(budget.SizeOf(s.node.Status.Allocatable), s.containers+1)
	}
	return s.total.Beyond(s.use(nil, budget.Share(s.total, budget.Slots(s.containers, *s.settings))))
}

func (s *nodeState) layout() *pb.Layout {
	layout := &pb.Layout{Node: s.name, Ready: s.node != nil && IsReady(s.node)}
	if !s.limited {
		return layout
	}
	slots := s.slots(nil)
	share := budget.Share(s.total, slots)
	layout.Budget, layout.Slots, layout.Share = s.total.Proto(), int32(slots), share.Proto()
	for _, o := range s.occupants {
		size := &pb.PodSize{Pod: o.pod}
		for _, b := range o.bounds {
			limit := b.Limit(share)
			size.Containers = append(size.Containers, &pb.ContainerSize{Name: b.Name, Limit: limit.Proto(), Request: b.Request(limit).Proto()})
		}
		layout.Pods = append(layout.Pods, size)
	}
	return layout
}
