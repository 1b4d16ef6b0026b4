package gateway

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const defaultMembers, maxMembers = 25, 1000

func (g *gateway) GetGraph(ctx context.Context, request *pb.GetGraphRequest) (*pb.GetGraphResponse, error) {
	all, err := g.overview(ctx, request.GetNamespace(), true)
	if err != nil {
		return nil, err
	}
	all.Regions, _ = g.listRegions(ctx, request.GetNamespace()) // the pipelines are worth showing without them
	return drawGraph(all, request), nil
}

// drawing is a graph in the making.
type drawing struct {
	request *pb.GetGraphRequest
	limit   int
	groups  map[string]*group
	pods    map[key]*pb.Pod
}

// group is a step or a set of declared sources, with every member that the search has found.
type group struct {
	*pb.Vertex
	members map[string]*pb.Vertex // by name
}

// place is a member of a group, or a pod that is due to be one.
type place struct {
	group  *group
	member string
}

func drawGraph(all *overview, request *pb.GetGraphRequest) *pb.GetGraphResponse {
	d := &drawing{request: request, limit: defaultMembers, groups: map[string]*group{}, pods: map[key]*pb.Pod{}}
	if request.GetLimit() > 0 {
		d.limit = min(int(request.GetLimit()), maxMembers)
	}
	for _, pod := range all.GetPods() {
		d.pods[keyOf(pod)] = pod
	}
	words := strings.Fields(strings.ToLower(strings.ReplaceAll(request.GetSearch(), ",", " ")))
	steps := map[key]*group{}
	for _, step := range all.GetSteps() {
		steps[keyOf(step)] = &group{stepVertex(step, regionOf(keyOf(step), all.GetRegions())), map[string]*pb.Vertex{}}
		if hasAll(step.GetName(), words) {
			for _, pod := range append([]string{""}, step.GetPods()...) {
				d.atPod(steps[keyOf(step)], pod)
			}
		}
	}

	found := slices.DeleteFunc(all.GetSources(), func(source *pb.SourceStatus) bool { return len(words) > 0 && !hasAll(textOf(source), words) })
	var flows [][2]place
	for _, source := range found {
		var from place
		if producer := steps[key{source.GetNamespace(), source.GetProducer().GetStep()}]; producer != nil {
			from = d.atPod(producer, source.GetProducer().GetPod())
		} else {
			from = d.atSource(source)
		}
		for i, name := range source.GetSteps() {
			flows = append(flows, [2]place{from, d.atPod(steps[key{source.GetNamespace(), name}], all.readers[keyOf(source)][i])})
		}
	}

	slices.SortStableFunc(found, func(a, b *pb.SourceStatus) int { return cmp.Compare(sourceHealth(b), sourceHealth(a)) })
	graph := &pb.GetGraphResponse{Sources: found[:min(len(found), d.limit)], SourcesFound: int32(len(found))}
	for _, id := range slices.Sorted(maps.Keys(d.groups)) {
		graph.Vertices = append(graph.Vertices, d.finish(d.groups[id]))
	}
	graph.Edges = edgesOf(flows)
	return graph
}

func textOf(source *pb.SourceStatus) string {
	var text strings.Builder
	text.WriteString(source.GetName())
	for key, value := range source.GetLabels() {
		text.WriteString(" " + key + "=" + value)
	}
	return strings.ToLower(text.String())
}

func hasAll(text string, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

// atPod puts a step into the graph, and the pod too if it exists.
func (d *drawing) atPod(step *group, name string) place {
	d.groups[step.GetId()] = step
	if pod := d.pods[key{step.GetNamespace(), name}]; pod != nil && step.members[name] == nil {
		step.members[name] = podVertex(pod)
	}
	return place{step, name}
}

func (d *drawing) atSource(source *pb.SourceStatus) place {
	member := sourceVertex(source)
	id := fmt.Sprintf("sources/%s/%s", source.GetNamespace(), digest(member.GetHealth().String(), source.GetSteps()))
	if d.groups[id] == nil {
		d.groups[id] = &group{&pb.Vertex{
			Id: id, Kind: pb.VertexKind_VERTEX_KIND_SOURCES, Namespace: source.GetNamespace(), Health: member.GetHealth(), Message: member.GetMessage(),
		}, map[string]*pb.Vertex{}}
	}
	d.groups[id].members[source.GetName()] = member
	return place{d.groups[id], source.GetName()}
}

// finish leaves a group only the members that are shown: none unless it is expanded, and those in trouble first.
func (d *drawing) finish(g *group) *pb.Vertex {
	members := slices.SortedFunc(maps.Values(g.members), func(a, b *pb.Vertex) int {
		return cmp.Or(cmp.Compare(b.GetHealth(), a.GetHealth()), cmp.Compare(a.GetName(), b.GetName()))
	})
	if g.GetKind() == pb.VertexKind_VERTEX_KIND_SOURCES {
		describeSources(g.Vertex, members)
	}
	clear(g.members)
	if !slices.Contains(d.request.GetExpand(), g.GetId()) && !slices.Contains(d.request.GetExpand(), "*") {
		return g.Vertex
	}
	g.Members = slices.Clone(members[:min(len(members), d.limit)])
	for _, member := range g.GetMembers() {
		g.members[member.GetName()] = member
	}
	if hidden := len(members) - d.limit; hidden > 0 {
		g.others().Name = fmt.Sprintf("%d more", hidden)
	}
	return g.Vertex
}

// others returns the member that stands for all that are not shown.
func (g *group) others() *pb.Vertex {
	if g.members[""] == nil {
		g.members[""] = &pb.Vertex{Id: g.GetId() + "/others", Kind: pb.VertexKind_VERTEX_KIND_OTHERS, Namespace: g.GetNamespace(), Name: "pods to come", Health: pb.Health_HEALTH_IDLE}
		g.Members = append(g.Members, g.members[""])
	}
	return g.members[""]
}

func (p place) id() string {
	switch {
	case len(p.group.GetMembers()) == 0:
		return p.group.GetId()
	case p.group.members[p.member] != nil:
		return p.group.members[p.member].GetId()
	default:
		return p.group.others().GetId()
	}
}

func edgesOf(flows [][2]place) []*pb.Edge {
	streams := map[[2]string]int32{}
	for _, flow := range flows {
		streams[[2]string{flow[0].id(), flow[1].id()}]++
	}
	var edges []*pb.Edge
	for _, ends := range slices.SortedFunc(maps.Keys(streams), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		edges = append(edges, &pb.Edge{From: ends[0], To: ends[1], Streams: streams[ends]})
	}
	return edges
}
