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
	if len(parseSearch(request.GetSearch())) == 0 && len(request.GetExpand()) == 0 {
		return g.countGraph(ctx, request, regions)
	}
	all, err := g.overview(ctx, request.GetNamespace(), true)
	if err != nil {
		return nil, err
	}
	all.Regions = regions
	return drawGraph(all, request), nil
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
	request *pb.GetGraphRequest
	limit   int
	steps   map[key]*group
	// groups are those that are in the graph, by id.
	groups map[string]*group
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
	d := &drawing{overview: all, request: request, limit: membersOf(request), steps: map[key]*group{}, groups: map[string]*group{}}
	troubles := byStep(troublesOf(slices.Concat(all.GetPods(), all.GetDuePods()), nil, 1))
	for _, step := range all.GetSteps() {
		d.steps[keyOf(step)] = &group{stepVertex(step, regionOf(keyOf(step), all.GetRegions()), troubles[keyOf(step)]), map[string]*pb.Vertex{}}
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
	var flows [][2]place
	for f := range found.flows {
		if to := d.atPod(f.source.namespace, f.reader); to.group != nil {
			flows = append(flows, [2]place{d.origin(all.sources[f.source]), to})
		}
	}

	listed := found.listed
	sortWorstFirst(listed)
	graph := &pb.GetGraphResponse{
		Sources: listed[:min(len(listed), d.limit)], SourcesFound: int32(len(listed)), Pods: countPods(pods), Troubles: troublesOf(pods, nil, d.limit),
	}
	if most := int(request.GetMaxSteps()); most > 0 {
		flows = d.crop(graph, flows, most)
	}
	for _, id := range slices.Sorted(maps.Keys(d.groups)) {
		graph.Vertices = append(graph.Vertices, d.finish(d.groups[id]))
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
		d.groups[id] = &group{set, map[string]*pb.Vertex{}}
	}
	d.groups[id].members[source.GetName()] = member
	return place{d.groups[id], source.GetName()}
}

// finish leaves a group only the members that are shown: none unless it is expanded, and those in trouble first.
func (d *drawing) finish(g *group) *pb.Vertex {
	names := slices.SortedFunc(maps.Keys(g.members), func(a, b string) int {
		one, other := g.members[a], g.members[b]
		return cmp.Or(cmp.Compare(other.GetHealth(), one.GetHealth()), cmp.Compare(one.GetSubject(), other.GetSubject()), cmp.Compare(a, b))
	})
	var members []*pb.Vertex
	for _, name := range names {
		members = append(members, g.members[name])
	}
	if g.GetKind() == pb.VertexKind_VERTEX_KIND_SOURCES {
		describeSet(g.Vertex, len(members), members[0].GetName(), members[0].GetMessage())
	}
	shown := 0
	if slices.Contains(d.request.GetExpand(), g.GetId()) || slices.Contains(d.request.GetExpand(), "*") {
		shown = min(len(members), d.limit)
	}
	for _, name := range names[shown:] {
		delete(g.members, name)
	}
	g.Members = slices.Clone(members[:shown])
	if hidden := members[shown:]; shown > 0 && len(hidden) > 0 {
		describeOthers(g.others(), hidden)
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
	for _, ends := range flows {
		streams[[2]string{ends[0].id(), ends[1].id()}]++
	}
	var edges []*pb.Edge
	for _, ends := range slices.SortedFunc(maps.Keys(streams), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		edges = append(edges, &pb.Edge{From: ends[0], To: ends[1], Streams: streams[ends]})
	}
	return edges
}
