package placement

import (
	"reflect"
	"slices"

	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/analysis/settings"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// choose tries the strategies in turn, and returns nil if none finds a node.
func (p *Placer) choose(newcomer *pb.Newcomer, d *demand, avoid []string) *nodeState {
	fits := func(s *nodeState) bool {
		why, _ := d.refuses(s, newcomer, avoid)
		return why == ""
	}
	previous := p.nodeState(newcomer.GetPreviousNode())
	if newcomer.GetStay() && fits(previous) {
		return previous
	}
	for _, strategy := range d.strategies {
		if strategy == settings.SourceAffinity {
			for _, name := range newcomer.GetSourceNodes() {
				if s := p.nodeState(name); fits(s) {
					return s
				}
			}
			continue
		}
		// Only the data is a reason for a replacement to move.
		if fits(previous) {
			return previous
		}
		// The other strategies differ only in which of the fitting nodes they prefer.
		return p.best(d, strategy, fits)
	}
	return nil
}

// rankOf returns where a node stands. To first and random, nothing but its name counts.
func rankOf(s *nodeState, strategy settings.Strategy) rank {
	switch strategy {
	case settings.LeastContainers:
		return rank{0, s.containers, s.name}
	case settings.MostCPU:
		return rank{s.left()[budget.CPU], s.containers, s.name}
	case settings.MostMemory:
		return rank{s.left()[budget.Memory], s.containers, s.name}
	default:
		return rank{node: s.name}
	}
}

// bestRanked returns the node that the strategy prefers. Of those that are ranked, only the pod's earlier ones may not fit.
func (p *Placer) bestRanked(d *demand, strategy settings.Strategy, fits func(*nodeState) bool) *nodeState {
	order := p.ranked(d, strategy)
	if strategy == settings.Random && len(order) > 0 {
		if s := p.nodeState(order[p.cluster.Random.IntN(len(order))].node); fits(s) {
			return s
		}
		order = slices.Clone(order)
		p.cluster.Random.Shuffle(len(order), reflect.Swapper(order))
	}
	for _, r := range order {
		if s := p.nodeState(r.node); fits(s) {
			return s
		}
	}
	return nil
}
