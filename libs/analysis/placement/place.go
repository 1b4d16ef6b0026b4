// Package placement chooses the node of each new pod, and the sizes of all pods on it.
package placement

import (
	"cmp"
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
	b := &batch{Cluster: cluster, states: map[string]*nodeState{}, rules: map[string]budget.Rules{}}
	demands := map[types.NamespacedName]*demand{}
	for _, given := range request.GetDemands() {
		d, err := b.readDemand(given)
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
			response.Verdicts = b.verdicts(newcomer, d)
		}
		placement := b.place(newcomer, d)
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
		response.Layouts = append(response.Layouts, b.nodeState(name).layout())
	}
	return response, nil
}

func keyOf(ref *pb.Ref) types.NamespacedName {
	return types.NamespacedName{Namespace: ref.GetNamespace(), Name: ref.GetName()}
}

// batch is one call of Place. It looks at a node only when a strategy leads there.
type batch struct {
	Cluster
	states map[string]*nodeState
	rules  map[string]budget.Rules
}

type demand struct {
	*constraints
	strategies []settings.Strategy
	bounds     []budget.Bounds
	impossible error
	objections map[string]string // by node
	// full is the answer that a pod with no special wishes got last, if it was a refusal.
	full *pb.Placement
}

func (b *batch) readDemand(given *pb.Demand) (*demand, error) {
	restrictions, err := readConstraints(given)
	if err != nil {
		return nil, err
	}
	d := &demand{constraints: restrictions, objections: map[string]string{}}
	for _, strategy := range given.GetStrategies() {
		d.strategies = append(d.strategies, settings.Strategy(strategy))
	}
	// A pod should not wait while a node could run it, just because no listed strategy leads there.
	d.strategies = append(append(d.strategies, b.Settings.Strategies...), settings.LeastContainers)
	d.bounds, d.impossible = b.rulesOf(given.GetStep().GetNamespace()).Bound(given.GetContainers())
	return d, nil
}

func (b *batch) rulesOf(namespace string) budget.Rules {
	rules, ok := b.rules[namespace]
	if !ok {
		rules = budget.NewRules(b.Settings, b.LimitRanges[namespace])
		b.rules[namespace] = rules
	}
	return rules
}

func (b *batch) nodeState(name string) *nodeState {
	if s := b.states[name]; s != nil {
		return s
	}
	s := &nodeState{name: name, settings: &b.Settings}
	if i, ok := slices.BinarySearchFunc(b.Nodes, name, func(node *corev1.Node, name string) int { return cmp.Compare(node.Name, name) }); ok {
		s.node = b.Nodes[i]
		s.total, s.limited, _ = budget.OfNode(s.node, b.Settings) // the scheduler reports a bad annotation
	}
	for _, o := range b.Occupancy[name] {
		bounds, _ := b.rulesOf(o.GetNamespace()).Bound(o.GetContainers()) // a LimitRange evicts no pod
		s.add(occupant{o.GetPod(), bounds, o.GetExtended()})
	}
	b.states[name] = s
	return s
}

func (b *batch) place(newcomer *pb.Newcomer, d *demand) *pb.Placement {
	pod := newcomer.GetPod()
	if d.impossible != nil {
		return &pb.Placement{Pod: pod, Reason: ReasonImpossibleSize, Message: d.impossible.Error()}
	}
	plain := newcomer.GetPreviousNode() == "" && len(newcomer.GetAvoid()) == 0
	if plain && d.full != nil {
		return &pb.Placement{Pod: pod, Reason: d.full.GetReason(), Message: d.full.GetMessage()}
	}

	previous := b.nodeState(newcomer.GetPreviousNode())
	replaced, replaces := previous.remove(pod)
	chosen := b.choose(newcomer, d, newcomer.GetAvoid())
	if chosen == nil && len(newcomer.GetAvoid()) > 0 && !newcomer.GetAvoidStrictly() {
		chosen = b.choose(newcomer, d, nil)
	}
	if chosen != nil {
		chosen.add(occupant{pod, d.bounds, d.Extended})
		return &pb.Placement{Pod: pod, Node: chosen.name}
	}
	refusal := b.explain(newcomer, d)
	if replaces {
		previous.add(replaced)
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
