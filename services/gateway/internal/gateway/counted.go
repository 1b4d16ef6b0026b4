package gateway

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// countGraph draws what drawGraph would without a search and with nothing expanded, from the counts that the services keep.
func (g *gateway) countGraph(ctx context.Context, request *pb.GetGraphRequest, regions []*pb.Region) (*pb.GetGraphResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	namespaces, err := g.scope(ctx, request.GetNamespace(), true)
	if err != nil {
		return nil, err
	} else if len(namespaces) == 0 {
		return &pb.GetGraphResponse{Pods: &pb.PodCounts{}}, nil
	}
	limit := int32(membersOf(request))
	pods, err := g.pods.CountPods(ctx, &pb.CountPodsRequest{Namespaces: namespaces, Strays: true}, service.LargeReply)
	if err != nil {
		return nil, unavailable("pod manager", err)
	}
	flows, err := g.matcher.CountFlows(ctx, &pb.CountFlowsRequest{Namespaces: namespaces, Strays: pods.GetStrays(), Limit: limit, MaxSteps: request.GetMaxSteps()}, service.LargeReply)
	if err != nil {
		return nil, unavailable("matcher", err)
	}
	graph := &pb.GetGraphResponse{SourcesFound: flows.GetSources(), Pods: pods.GetHealths(), HiddenSteps: flows.GetHiddenSteps(), HiddenSources: flows.GetHiddenSources()}
	if graph.Sources, err = g.describeSources(ctx, flows.GetListed()); err != nil {
		return nil, err
	}
	sortWorstFirst(graph.GetSources())

	sampled := &pb.SampleTroublesRequest{Namespaces: namespaces, Limit: limit}
	if flows.GetHiddenSteps() > 0 {
		sampled.Steps = refsOf(flows.GetSteps())
	}
	if graph.Troubles, err = g.sampleTroubles(ctx, sampled); err != nil {
		return nil, err
	}
	drawCounts(graph, flows, regions)
	return graph, nil
}

func (g *gateway) sampleTroubles(ctx context.Context, request *pb.SampleTroublesRequest) ([]*pb.PodTrouble, error) {
	sampled, err := g.pods.SampleTroubles(ctx, request, service.LargeReply)
	if err != nil {
		return nil, unavailable("pod manager", err)
	}
	var pods []*pb.Pod
	leftOut := map[*pb.Pod]int32{}
	for _, sample := range sampled.GetSamples() {
		pods, leftOut[sample.GetPods()[0]] = append(pods, sample.GetPods()...), sample.GetLeftOut()
	}
	if err := g.describePods(ctx, pods, &pb.FindSourcesRequest{First: true}); err != nil {
		return nil, err
	}
	return troublesOf(pods, leftOut, int(request.GetLimit())), nil
}

// drawCounts adds the vertices and edges to a graph that has its troubles.
func drawCounts(graph *pb.GetGraphResponse, flows *pb.CountFlowsResponse, regions []*pb.Region) {
	troubles, drawn := byStep(graph.GetTroubles()), sets.New[key]()
	for _, step := range flows.GetSteps() {
		drawn.Insert(keyOf(step))
		graph.Vertices = append(graph.Vertices, stepVertex(describeStep(step), regionOf(keyOf(step), regions), troubles[keyOf(step)]))
	}
	for _, set := range flows.GetSets() {
		vertex := setVertex(set.GetNamespace(), set.GetHealth(), set.GetSteps())
		describeSet(vertex, int(set.GetSize()), set.GetFirst(), set.GetValidationError())
		graph.Vertices = append(graph.Vertices, vertex)
		for i, name := range set.GetSteps() {
			if step := (key{set.GetNamespace(), name}); drawn.Has(step) {
				graph.Edges = append(graph.Edges, &pb.Edge{From: vertex.GetId(), To: stepID(step), Streams: set.GetStreams()[i]})
			}
		}
	}
	for _, flow := range flows.GetFlows() {
		from, to := key{flow.GetNamespace(), flow.GetFrom()}, key{flow.GetNamespace(), flow.GetTo()}
		graph.Edges = append(graph.Edges, &pb.Edge{From: stepID(from), To: stepID(to), Streams: flow.GetStreams()})
	}
	slices.SortFunc(graph.GetVertices(), func(a, b *pb.Vertex) int { return cmp.Compare(a.GetId(), b.GetId()) })
	slices.SortFunc(graph.GetEdges(), func(a, b *pb.Edge) int {
		return cmp.Or(cmp.Compare(a.GetFrom(), b.GetFrom()), cmp.Compare(a.GetTo(), b.GetTo()))
	})
}
