// Package placement chooses the node of each new pod, and the sizes of all pods on it.
package placement

import (
	"fmt"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/analysis/settings"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// Why a pod has no node.
const (
	// ReasonNoNode means that no node could run the pod, even if it were empty.
	ReasonNoNode = "NoEligibleNode"
	// ReasonNoRoom means that those that could are full.
	ReasonNoRoom = "NoRoom"
	// ReasonImpossibleSize means that the namespace allows the pod no size.
	ReasonImpossibleSize = "ImpossibleSize"
)

// Cluster is what placement decides on.
type Cluster struct {
	// Nodes are sorted by name.
	Nodes []*corev1.Node
	// LimitRanges are by namespace, and Occupancy by node.
	LimitRanges map[string][]*corev1.LimitRange
	Occupancy   map[string][]*pb.Occupant
	Settings    settings.Settings
	// Random drives the strategy of that name.
	Random *rand.Rand
}

// Place finds nodes for the request's newcomers, in order. It then lays out each node that got
// one or that the request names, so that a batch is sized for what the nodes hold at its end.
func Place(cluster Cluster, request *pb.PlaceRequest) (*pb.PlaceResponse, error) {
	return NewPlacer().Place(cluster, request)
}

// Place is [Place]. Since the last call, the occupancy may have changed only on the nodes that the
// request names. The nodes, their slice and the LimitRanges may have been replaced, but not changed in place.
func (p *Placer) Place(cluster Cluster, request *pb.PlaceRequest) (*pb.PlaceResponse, error) {
	p.follow(cluster, request.GetOccupancy())
	defer p.endBatch()
	demands := map[types.NamespacedName]*demand{}
	for _, given := range request.GetDemands() {
		d, err := p.readDemand(given)
		if err != nil {
			return nil, fmt.Errorf("step %q: %w", given.GetStep().GetName(), err)
		}
		demands[keyOf(given.GetStep())] = d
	}

	response := &pb.PlaceResponse{}
	touched := sets.New[string]()
	for _, newcomer := range request.GetNewcomers() {
		d := demands[keyOf(newcomer.GetStep())]
		if d == nil {
			return nil, fmt.Errorf("pod %q: the batch has no demand for its step", newcomer.GetPod())
		}
		if request.GetExplain() && len(response.GetPlacements()) == 0 {
			response.Verdicts = p.verdicts(newcomer, d)
		}
		placement := p.place(newcomer, d)
		response.Placements = append(response.Placements, placement)
		if placement.GetNode() != "" {
			touched.Insert(placement.GetNode())
		}
	}

	for _, occupancy := range request.GetOccupancy() {
		touched.Insert(occupancy.GetNode())
	}
	if request.GetAllNodes() {
		for _, node := range cluster.Nodes {
			touched.Insert(node.Name)
		}
	}
	for _, name := range sets.List(touched) {
		response.Layouts = append(response.Layouts, p.nodeState(name).layout())
	}
	return response, nil
}

func keyOf(ref *pb.Ref) types.NamespacedName {
	return types.NamespacedName{Namespace: ref.GetNamespace(), Name: ref.GetName()}
}

// demand is a step's, for one batch.
type demand struct {
	*constraints
	given      *pb.Demand
	strategies []settings.Strategy
	bounds     []budget.Bounds
	impossible error
	objections map[string]string // by node
	// kind names its ranking. It has one at most, as the first strategy that ranks nodes decides.
	kind string
	// full is the answer that a pod with no special wishes got last, if it was a refusal.
	full *pb.Placement
}

func (p *Placer) readDemand(given *pb.Demand) (*demand, error) {
	restrictions, err := readConstraints(given)
	if err != nil {
		return nil, err
	}
	d := &demand{constraints: restrictions, given: given, objections: map[string]string{}}
	for _, strategy := range given.GetStrategies() {
		d.strategies = append(d.strategies, settings.Strategy(strategy))
	}
	// A pod should not wait while a node could run it, just because no listed strategy leads there.
	d.strategies = append(append(d.strategies, p.cluster.Settings.Strategies...), settings.LeastContainers)
	d.bounds, d.impossible = p.rulesOf(given.GetStep().GetNamespace()).Bound(given.GetContainers())
	return d, nil
}

func (p *Placer) place(newcomer *pb.Newcomer, d *demand) *pb.Placement {
	pod := newcomer.GetPod()
	if d.impossible != nil {
		return &pb.Placement{Pod: pod, Reason: ReasonImpossibleSize, Message: d.impossible.Error()}
	}
	plain := newcomer.GetPreviousNode() == "" && len(newcomer.GetAvoid()) == 0
	if plain && d.full != nil {
		return &pb.Placement{Pod: pod, Reason: d.full.GetReason(), Message: d.full.GetMessage()}
	}

	previous := p.nodeState(newcomer.GetPreviousNode())
	replaced, replaces := p.remove(previous, pod)
	chosen := p.choose(newcomer, d, newcomer.GetAvoid())
	if chosen == nil && len(newcomer.GetAvoid()) > 0 && !newcomer.GetAvoidStrictly() {
		chosen = p.choose(newcomer, d, nil)
	}
	if chosen != nil {
		p.add(chosen, occupant{pod, d.bounds, d.Extended})
		return &pb.Placement{Pod: pod, Node: chosen.name}
	}
	refusal := p.explain(newcomer, d)
	if replaces {
		p.add(previous, replaced)
	}
	if plain {
		d.full = refusal
	}
	return refusal
}

// refuses returns why the node cannot take the pod, or "". room tells whether that is all it lacks.
func (d *demand) refuses(s *nodeState, newcomer *pb.Newcomer, avoid []string) (why string, room bool) {
	if s.node == nil {
		return "gone", false
	}
	why, known := d.objections[s.name]
	if !known {
		why = d.objection(s.node)
		d.objections[s.name] = why
	}
	if why == "" && slices.Contains(avoid, s.name) {
		why = "refused this pod before"
	}
	if why != "" {
		return why, false
	}
	if name := lacking(s.node, d.Extended, s.occupants); name != "" {
		return "out of " + name, true
	}
	return s.lacks(d.bounds, s.name == newcomer.GetPreviousNode()), true
}
