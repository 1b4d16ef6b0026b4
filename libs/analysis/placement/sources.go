package placement

import (
	"cmp"
	"maps"
	"slices"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// maxSourceNodes is how many of the nodes of a pod's sources are worth trying.
const maxSourceNodes = 16

// SourceNodes returns the nodes on which the sources are, commonest first. An output is where its
// producer runs; any other source names its node in the label.
func SourceNodes(sources []*pb.Source, label string) []string {
	counts := map[string]int{}
	for _, source := range sources {
		node := source.GetLabels()[label]
		if source.GetProducer() != nil {
			node = source.GetProducer().GetNode()
		}
		if node != "" {
			counts[node]++
		}
	}
	nodes := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	return nodes[:min(len(nodes), maxSourceNodes)]
}
