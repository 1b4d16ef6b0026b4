package placement

import (
	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/analysis/settings"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// Looks returns how often the placer has looked at a node.
func (p *Placer) Looks() int { return p.looks }

// PlacePlainly remembers nothing, and looks at every node for every pod. It does not know the strategy random.
func PlacePlainly(cluster Cluster, request *pb.PlaceRequest) (*pb.PlaceResponse, error) {
	p := NewPlacer()
	p.best = func(_ *demand, strategy settings.Strategy, fits func(*nodeState) bool) (best *nodeState) {
		var bestScore int64
		for _, node := range cluster.Nodes {
			s := p.nodeState(node.Name)
			if !fits(s) {
				continue
			} else if strategy == settings.First {
				return s
			}
			score := map[settings.Strategy]int64{settings.MostCPU: s.left()[budget.CPU], settings.MostMemory: s.left()[budget.Memory]}[strategy]
			if best == nil || score > bestScore || score == bestScore && s.containers < best.containers {
				best, bestScore = s, score
			}
		}
		return best
	}
	return p.Place(cluster, request)
}
