package placement

import (
	"cmp"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/analysis/settings"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// Placer decides as [Place] does, but remembers what it has worked out about the nodes. A batch then costs
// a look at those that have changed since the last. It is not safe for concurrent use.
type Placer struct {
	cluster Cluster
	states  map[string]*nodeState
	rules   map[string]budget.Rules
	// borrowed are the states that hold only for the present batch: a placer keeps no reservations.
	borrowed sets.Set[string]
	rankings rankings

	// Tests replace best, and count looks at a node.
	best  func(d *demand, strategy settings.Strategy, fits func(*nodeState) bool) *nodeState
	looks int
}

// NewPlacer returns a placer that knows of no node.
func NewPlacer() *Placer {
	p := &Placer{states: map[string]*nodeState{}, rules: map[string]budget.Rules{}, borrowed: sets.New[string]()}
	p.best = p.bestRanked
	return p
}

// follow forgets what no longer holds.
func (p *Placer) follow(cluster Cluster, changed []*pb.Occupancy) {
	last := p.cluster
	p.cluster = cluster
	if !reflect.DeepEqual(last.Settings, cluster.Settings) || !reflect.DeepEqual(last.LimitRanges, cluster.LimitRanges) {
		clear(p.states)
		clear(p.rules)
		p.rankings = rankings{}
		return
	}
	if len(last.Nodes) != len(cluster.Nodes) || len(last.Nodes) > 0 && &last.Nodes[0] != &cluster.Nodes[0] {
		for node := range sets.New(last.Nodes...).SymmetricDifference(sets.New(cluster.Nodes...)) {
			p.forget(node.Name)
		}
	}
	for _, occupancy := range changed {
		p.forget(occupancy.GetNode())
	}
}

func (p *Placer) forget(node string) {
	delete(p.states, node)
	p.rankings.note(node, len(p.cluster.Nodes))
}

func (p *Placer) endBatch() {
	for node := range p.borrowed {
		if p.states[node].node == nil {
			delete(p.states, node) // No ranking has it.
		} else {
			p.forget(node)
		}
	}
	p.borrowed = sets.New[string]()
}

func (p *Placer) add(s *nodeState, o occupant) {
	s.add(o)
	p.borrow(s)
}

func (p *Placer) remove(s *nodeState, pod string) (occupant, bool) {
	o, present := s.remove(pod)
	if present {
		p.borrow(s)
	}
	return o, present
}

func (p *Placer) borrow(s *nodeState) {
	p.borrowed.Insert(s.name)
	p.rankings.note(s.name, len(p.cluster.Nodes))
}

func (p *Placer) rulesOf(namespace string) budget.Rules {
	rules, ok := p.rules[namespace]
	if !ok {
		rules = budget.NewRules(p.cluster.Settings, p.cluster.LimitRanges[namespace])
		p.rules[namespace] = rules
	}
	return rules
}

func (p *Placer) nodeState(name string) *nodeState {
	p.looks++
	if s := p.states[name]; s != nil {
		return s
	}
	s := &nodeState{name: name, settings: &p.cluster.Settings}
	if i, ok := slices.BinarySearchFunc(p.cluster.Nodes, name, func(node *corev1.Node, name string) int { return cmp.Compare(node.Name, name) }); ok {
		s.node = p.cluster.Nodes[i]
		s.total, s.limited, _ = budget.OfNode(s.node, p.cluster.Settings) // the scheduler reports a bad annotation
	} else {
		p.borrowed.Insert(name) // Sources can name any number of nodes that do not exist.
	}
	for _, o := range p.cluster.Occupancy[name] {
		bounds, _ := p.rulesOf(o.GetNamespace()).Bound(o.GetContainers()) // a LimitRange evicts no pod
		s.add(occupant{o.GetPod(), bounds, o.GetExtended()})
	}
	p.states[name] = s
	return s
}
