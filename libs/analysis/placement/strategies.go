package placement

import (
	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/analysis/settings"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// choose tries the strategies in turn, and returns nil if none finds a node.
func (b *batch) choose(newcomer *pb.Newcomer, d *demand, avoid []string) *nodeState {
	fits := func(s *nodeState) bool {
		why, _ := d.refuses(s, newcomer, avoid)
		return why == ""
	}
	previous := b.nodeState(newcomer.GetPreviousNode())
	if newcomer.GetStay() && fits(previous) {
		return previous
	}
	for _, strategy := range d.strategies {
		if strategy == settings.SourceAffinity {
			for _, name := range newcomer.GetSourceNodes() {
				if s := b.nodeState(name); fits(s) {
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
		return b.best(fits, b.score(strategy))
	}
	return nil
}

func (b *batch) score(strategy settings.Strategy) func(*nodeState) int64 {
	switch strategy {
	case settings.Random:
		return func(*nodeState) int64 { return b.Random.Int64() }
	case settings.LeastContainers:
		return func(*nodeState) int64 { return 0 }
	case settings.MostCPU:
		return func(s *nodeState) int64 { return s.left()[budget.CPU] }
	case settings.MostMemory:
		return func(s *nodeState) int64 { return s.left()[budget.Memory] }
	default:
		return nil
	}
}

// best returns the fitting node with the highest score, then the fewest containers, then the
// first name. Without a score it is the first that fits.
func (b *batch) best(fits func(*nodeState) bool, score func(*nodeState) int64) *nodeState {
	var best *nodeState
	var bestScore int64
	for _, node := range b.Nodes {
		s := b.nodeState(node.Name)
		if score == nil {
			if fits(s) {
				return s
			}
			continue
		}
		points := score(s)
		if (best == nil || points > bestScore || points == bestScore && s.containers < best.containers) && fits(s) {
			best, bestScore = s, points
		}
	}
	return best
}
