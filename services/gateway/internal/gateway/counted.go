package gateway

import (
	"context"
	"maps"
	"slices"

	"bitflow.com/bitflow/libs/analysis/listing"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// countGraph draws what drawGraph would without a search, from the counts that the services keep.
func (g *gateway) countGraph(ctx context.Context, request *pb.GetGraphRequest, regions []*pb.Region) (*pb.GetGraphResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	namespaces, err := g.scope(ctx, request.GetNamespace(), true)
	if err != nil {
		return nil, err
	} else if len(namespaces) == 0 {
		return &pb.GetGraphResponse{Pods: &pb.PodCounts{}}, nil
	}
	pods, err := g.pods.CountPods(ctx, &pb.CountPodsRequest{Namespaces: namespaces, Strays: true}, service.LargeReply)
	if err != nil {
		return nil, unavailable("pod manager", err)
	}
	question := &pb.CountFlowsRequest{Namespaces: namespaces, Strays: pods.GetStrays(), Limit: int32(membersOf(request)), MaxSteps: request.GetMaxSteps()}
	flows, err := g.matcher.CountFlows(ctx, question, service.LargeReply)
	if err != nil {
		return nil, unavailable("matcher", err)
	}
	sample, err := g.samplePods(ctx, request, namespaces, flows)
	if err != nil {
		return nil, err
	}
	// Which members are shown is known only now, and their streams take a second look.
	if question.Expanded, question.Shown = shownIn(request, flows, sample); len(question.GetExpanded())+len(question.GetShown()) > 0 {
		if flows, err = g.matcher.CountFlows(ctx, question, service.LargeReply); err != nil {
			return nil, unavailable("matcher", err)
		}
	}
	graph := drawCounts(request, flows, sample, regions)
	graph.Pods = pods.GetHealths()
	if graph.Sources, err = g.describeSources(ctx, flows.GetListed()); err != nil {
		return nil, err
	}
	sortWorstFirst(graph.GetSources())
	return graph, nil
}

// podSample is the first pods of each step that are in the same state. Some stand also for as many others as leftOut says.
type podSample struct {
	pods    []*pb.Pod
	leftOut map[*pb.Pod]int32
}

// samplePods has the pods in trouble, and those of the expanded steps.
func (g *gateway) samplePods(ctx context.Context, request *pb.GetGraphRequest, namespaces []string, flows *pb.CountFlowsResponse) (podSample, error) {
	question := &pb.SampleTroublesRequest{Namespaces: namespaces, Limit: int32(membersOf(request))}
	for _, step := range flows.GetSteps() {
		if flows.GetHiddenSteps() > 0 {
			question.Steps = append(question.Steps, keyOf(step).ref())
		}
		if expands(request, stepID(keyOf(step))) {
			question.Expanded = append(question.Expanded, keyOf(step).ref())
		}
	}
	sampled, err := g.pods.SampleTroubles(ctx, question, service.LargeReply)
	if err != nil {
		return podSample{}, unavailable("pod manager", err)
	}
	sample := podSample{leftOut: map[*pb.Pod]int32{}}
	for _, each := range sampled.GetSamples() {
		sample.pods, sample.leftOut[each.GetPods()[0]] = append(sample.pods, each.GetPods()...), each.GetLeftOut()
	}
	return sample, g.describePods(ctx, sample.pods, &pb.FindSourcesRequest{First: true})
}

// shownIn returns the sets that are expanded, and the pods that are shown.
func shownIn(request *pb.GetGraphRequest, flows *pb.CountFlowsResponse, sample podSample) (expanded []*pb.SourceSet, pods []*pb.Reader) {
	if len(request.GetExpand()) == 0 {
		return nil, nil
	}
	for _, set := range flows.GetSets() {
		if expands(request, setID(set.GetNamespace(), set.GetHealth(), set.GetSteps())) {
			expanded = append(expanded, set)
		}
	}
	for _, step := range stepGroups(request, flows, sample, nil, nil) {
		for _, pod := range step.GetMembers() {
			if pod.GetKind() == pb.VertexKind_VERTEX_KIND_POD {
				pods = append(pods, &pb.Reader{Namespace: pod.GetNamespace(), Step: pod.GetStep(), Pod: pod.GetPod()})
			}
		}
	}
	return expanded, pods
}

// stepGroups returns the steps by id, finished.
func stepGroups(request *pb.GetGraphRequest, flows *pb.CountFlowsResponse, sample podSample, regions []*pb.Region, troubles map[key][]*pb.PodTrouble) map[string]*group {
	groups := map[string]*group{}
	for _, step := range flows.GetSteps() {
		groups[stepID(keyOf(step))] = newGroup(stepVertex(describeStep(step), regionOf(keyOf(step), regions), troubles[keyOf(step)]))
	}
	for _, pod := range sample.pods {
		if g := groups[stepID(key{pod.GetNamespace(), pod.GetStep()})]; g != nil && expands(request, g.GetId()) {
			g.members[pod.GetName()] = podVertex(pod)
			g.unseen[listing.StateOf(pod).Health] += int(sample.leftOut[pod])
		}
	}
	for _, g := range groups {
		g.finish(request)
	}
	return groups
}

func setGroup(request *pb.GetGraphRequest, set *pb.SourceSet) *group {
	g := newGroup(setVertex(set.GetNamespace(), set.GetHealth(), set.GetSteps()))
	describeSet(g.Vertex, int(set.GetSize()), set.GetFirst(), set.GetValidationError())
	for _, source := range set.GetMembers() {
		g.members[source.GetName()] = sourceVertex(describeSource(source), len(set.GetSteps()) > 0)
	}
	if len(g.members) > 0 {
		g.unseen[set.GetHealth()] = int(set.GetSize()) - len(g.members)
	}
	g.finish(request)
	return g
}

func drawCounts(request *pb.GetGraphRequest, counts *pb.CountFlowsResponse, sample podSample, regions []*pb.Region) *pb.GetGraphResponse {
	graph := &pb.GetGraphResponse{
		SourcesFound: counts.GetSources(), Troubles: troublesOf(sample.pods, sample.leftOut, membersOf(request)),
		HiddenSteps: counts.GetHiddenSteps(), HiddenSources: counts.GetHiddenSources(),
	}
	groups, flows := stepGroups(request, counts, sample, regions, byStep(graph.GetTroubles())), map[[2]place]int32{}
	step := func(namespace, name string) *group { return groups[stepID(key{namespace, name})] }
	add := func(from, to place, streams int32) {
		if from.group != nil && to.group != nil {
			flows[[2]place{from, to}] += streams
		}
	}
	for _, set := range counts.GetSets() {
		g := setGroup(request, set)
		groups[g.GetId()] = g
		for i, name := range set.GetSteps() {
			add(place{group: g}, place{group: step(set.GetNamespace(), name)}, set.GetStreams()[i])
		}
	}
	for _, flow := range counts.GetFlows() {
		add(place{group: step(flow.GetNamespace(), flow.GetFrom())}, place{group: step(flow.GetNamespace(), flow.GetTo())}, flow.GetStreams())
	}
	for _, flow := range counts.GetMemberFlows() {
		from, to := step(flow.GetNamespace(), flow.GetFromStep()), step(flow.GetNamespace(), flow.GetToStep())
		if set := flow.GetFromSet(); set != nil {
			from = groups[setID(flow.GetNamespace(), set.GetHealth(), set.GetSteps())]
		}
		add(place{group: from}, place{group: to}, -flow.GetStreams())
		add(place{from, flow.GetFromMember()}, place{to, flow.GetToMember()}, flow.GetStreams())
	}
	for _, id := range slices.Sorted(maps.Keys(groups)) {
		graph.Vertices = append(graph.Vertices, groups[id].Vertex)
	}
	graph.Edges = edgesOf(flows)
	return graph
}
