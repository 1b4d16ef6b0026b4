package gateway

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const defaultMembers, maxMembers = 25, 1000

func (g *gateway) GetGraph(ctx context.Context, request *pb.GetGraphRequest) (*pb.GetGraphResponse, error) {
	if len(request.GetSearch()) > maxSearch {
		return nil, status.Errorf(codes.InvalidArgument, "search: it may have at most %d bytes", maxSearch)
	}
	if request.GetMaxSteps() < 0 {
		return nil, status.Error(codes.InvalidArgument, "maxSteps: it must not be negative")
	}
	regions, _ := g.listRegions(ctx, request.GetNamespace()) // the pipelines are worth showing without them
	if len(parseSearch(request.GetSearch())) == 0 {
		return g.countGraph(ctx, request, regions)
	}
	return g.searchGraph(ctx, request, regions)
}

func (g *gateway) searchGraph(ctx context.Context, request *pb.GetGraphRequest, regions []*pb.Region) (graph *pb.GetGraphResponse, _ error) {
	draw := func(all *overview) {
		all.Regions = regions
		graph = drawGraph(all, request)
	}
	part, err := g.excerpt(ctx, request.GetNamespace(), parseSearch(request.GetSearch()))
	if err == nil && part != nil {
		draw(part)
	} else if err == nil {
		err = g.withOverview(ctx, request.GetNamespace(), true, draw)
	}
	return graph, err
}

func membersOf(request *pb.GetGraphRequest) int {
	if request.GetLimit() > 0 {
		return min(int(request.GetLimit()), maxMembers)
	}
	return defaultMembers
}

func sortWorstFirst(sources []*pb.SourceStatus) {
	slices.SortStableFunc(sources, func(a, b *pb.SourceStatus) int { return cmp.Compare(sourceHealth(b), sourceHealth(a)) })
}

// drawing is a graph in the making.
type drawing struct {
	*overview
	steps map[key]*group
	// groups are those that are in the graph, by id.
	groups map[string]*group
}

// group is a step or a set of declared sources, with every member that the search has found.
type group struct {
	*pb.Vertex
	members map[string]*pb.Vertex // by name
	// unseen counts, by health, the members that are not among those.
	unseen map[pb.Health]int
}

func newGroup(vertex *pb.Vertex) *group {
	return &group{vertex, map[string]*pb.Vertex{}, map[pb.Health]int{}}
}

// place is a member of a group, or a pod that is due to be one.
type place struct {
	group  *group
	member string
}

func drawGraph(all *overview, request *pb.GetGraphRequest) *pb.GetGraphResponse {
	d := &drawing{overview: all, steps: map[key]*group{}, groups: map[string]*group{}}
	troubled := cmp.Or(all.troubled, &podSample{pods: slices.Concat(all.GetPods(), all.GetDuePods())})
	troubles := byStep(troublesOf(troubled.pods, troubled.leftOut, 1))
	for _, step := range all.GetSteps() {
		d.steps[keyOf(step)] = newGroup(stepVertex(step, regionOf(keyOf(step), all.GetRegions()), troubles[keyOf(step)]))
	}

	found := all.find(parseSearch(request.GetSearch()))
	for _, step := range found.steps {
		d.atPod(step.GetNamespace(), reader{step: step.GetName()})
	}
	pods := slices.Collect(maps.Values(found.pods))
	for _, pod := range pods {
		d.atPod(pod.GetNamespace(), reader{pod.GetStep(), pod.GetName()})
	}
	for _, source := range found.drawn {
		d.origin(source)
	}
	flows := map[[2]place]int32{}
	for f := range found.flows {
		if to := d.atPod(f.source.namespace, f.reader); to.group != nil {
			flows[[2]place{d.origin(all.sources[f.source]), to}]++
		}
	}

	listed := found.listed
	sortWorstFirst(listed)
	graph := &pb.GetGraphResponse{
		Sources: listed[:min(len(listed), membersOf(request))], SourcesFound: int32(len(listed)), Pods: countPods(pods), Troubles: troublesOf(pods, nil, membersOf(request)),
	}
	if most := int(request.GetMaxSteps()); most > 0 {
		d.crop(graph, flows, most)
	}
	for _, id := range slices.Sorted(maps.Keys(d.groups)) {
		g := d.groups[id]
		if g.GetKind() == pb.VertexKind_VERTEX_KIND_SOURCES {
			first := g.members[slices.Min(slices.Collect(maps.Keys(g.members)))]
			describeSet(g.Vertex, len(g.members), first.GetName(), first.GetMessage())
		}
		g.finish(request)
		graph.Vertices = append(graph.Vertices, g.Vertex)
	}
	graph.Edges = edgesOf(flows)
	return graph
}

// atPod puts a step into the graph, and the pod too if it exists or is due. A step that is gone has no place.
func (d *drawing) atPod(namespace string, r reader) place {
	step := d.steps[key{namespace, r.step}]
	if step == nil {
		return place{}
	}
	d.groups[step.GetId()] = step
	if pod := d.pods[key{namespace, r.pod}]; pod != nil && step.members[r.pod] == nil {
		step.members[r.pod] = podVertex(pod)
	}
	return place{step, r.pod}
}

// origin puts into the graph what stands for a source there: the pod that serves it, or else itself.
func (d *drawing) origin(source *pb.SourceStatus) place {
	if at := d.atPod(source.GetNamespace(), reader{source.GetProducer().GetStep(), source.GetProducer().GetPod()}); at.group != nil {
		return at
	}
	var steps []string
	for _, r := range d.readers[keyOf(source)] {
		steps = append(steps, r.step)
	}
	slices.Sort(steps)
	member := sourceVertex(source, len(steps) > 0)
	set := setVertex(source.GetNamespace(), member.GetHealth(), slices.Compact(steps))
	id := set.GetId()
	if d.groups[id] == nil {
		d.groups[id] = newGroup(set)
	}
	d.groups[id].members[source.GetName()] = member
	return place{d.groups[id], source.GetName()}
}

func expands(request *pb.GetGraphRequest, id string) bool {
	return slices.Contains(request.GetExpand(), id) || slices.Contains(request.GetExpand(), "*")
}

// finish leaves a group only the members that are shown: none unless it is expanded, and those in trouble first.
func (g *group) finish(request *pb.GetGraphRequest) {
	if !expands(request, g.GetId()) {
		return
	}
	names := slices.SortedFunc(maps.Keys(g.members), func(a, b string) int {
		one, other := g.members[a], g.members[b]
		return cmp.Or(cmp.Compare(other.GetHealth(), one.GetHealth()), cmp.Compare(one.GetSubject(), other.GetSubject()), cmp.Compare(a, b))
	})
	for i, name := range names {
		if i < membersOf(request) {
			g.Members = append(g.Members, g.members[name])
		} else {
			g.unseen[g.members[name].GetHealth()]++
			delete(g.members, name)
		}
	}
	if maps.DeleteFunc(g.unseen, func(_ pb.Health, count int) bool { return count == 0 }); len(g.unseen) > 0 {
		describeOthers(g.others(), g.unseen)
	}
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

// edgesOf takes the number of streams between places.
func edgesOf(flows map[[2]place]int32) []*pb.Edge {
	streams := map[[2]string]int32{}
	for ends, count := range flows {
		if count > 0 {
			streams[[2]string{ends[0].id(), ends[1].id()}] += count
		}
	}
	var edges []*pb.Edge
	for _, ends := range slices.SortedFunc(maps.Keys(streams), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		edges = append(edges, &pb.Edge{From: ends[0], To: ends[1], Streams: streams[ends]})
	}
	return edges
}
