package steps

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/analysis/placement"
	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/services/pod-manager/internal/capacity"
)

// nodePods has the pods that take room, by node.
type nodePods struct {
	pods   map[types.NamespacedName]*podstate.Pod
	byName map[string]*node
}

type node struct {
	pods map[types.NamespacedName]*podstate.Pod
	use  budget.Size
}

func newNodePods() *nodePods {
	return &nodePods{pods: map[types.NamespacedName]*podstate.Pod{}, byName: map[string]*node{}}
}

// set takes a pod, or nil for one that is gone.
func (n *nodePods) set(key types.NamespacedName, pod *podstate.Pod) {
	if old := n.pods[key]; old != nil {
		on := n.byName[old.Node]
		on.use = on.use.Beyond(old.Use())
		delete(on.pods, key)
		delete(n.pods, key)
		if len(on.pods) == 0 {
			delete(n.byName, old.Node)
		}
	}
	if pod == nil || pod.Ended() || pod.Node == "" {
		return
	}
	if n.byName[pod.Node] == nil {
		n.byName[pod.Node] = &node{pods: map[types.NamespacedName]*podstate.Pod{}}
	}
	on := n.byName[pod.Node]
	n.pods[key], on.pods[key], on.use = pod, pod, on.use.Plus(pod.Use())
}

func (n *nodePods) on(nodes []string) (pods []*podstate.Pod) {
	for _, name := range nodes {
		if on := n.byName[name]; on != nil {
			pods = slices.AppendSeq(pods, maps.Values(on.pods))
		}
	}
	return pods
}

// around names so many nodes: a pod's own, if it has one, and the first others. Up to half are nodes without
// any analysis pod, as those are the likeliest to have an objection.
func (n *nodePods) around(layouts []*pb.Layout, own string, most int) (nodes []string) {
	var empty, occupied []string
	for _, layout := range layouts {
		switch name := layout.GetNode(); {
		case name == own:
			nodes = []string{own}
		case n.byName[name] == nil:
			empty = append(empty, name)
		default:
			occupied = append(occupied, name)
		}
	}
	half := min(len(empty), most/2)
	nodes = slices.Concat(nodes, empty[:half], occupied, empty[half:])
	return nodes[:min(len(nodes), most)]
}

// worst names so many nodes: those that are not Ready, then the fullest.
func (n *nodePods) worst(layouts []*pb.Layout, most int) (nodes []string) {
	type ranked struct {
		name     string
		ready    int
		fullness float64
	}
	all := make([]ranked, len(layouts))
	for i, layout := range layouts {
		all[i] = ranked{name: layout.GetNode(), ready: count(layout.GetReady())}
		if on, total := n.byName[layout.GetNode()], layout.GetBudget(); on != nil && total != nil {
			use := on.use.Proto()
			all[i].fullness = max(float64(use.GetCpuMillis())/float64(max(total.GetCpuMillis(), 1)), float64(use.GetMemoryBytes())/float64(max(total.GetMemoryBytes(), 1)))
		}
	}
	slices.SortFunc(all, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(a.ready, b.ready), cmp.Compare(b.fullness, a.fullness), cmp.Compare(a.name, b.name))
	})
	for _, each := range all[:min(len(all), most)] {
		nodes = append(nodes, each.name)
	}
	return nodes
}

func (m *manager) ListBudgets(request *pb.ListBudgetsRequest, stream pb.PodManagerService_ListBudgetsServer) (err error) {
	if !m.service.Ready() {
		return service.ErrUnsynced
	}
	whole := &pb.ListBudgetsResponse{}
	if limit := int(request.GetLimit()); limit > 0 {
		whole, err = m.worstBudgets(stream.Context(), limit)
	} else {
		whole.Nodes, err = capacity.Budgets(stream.Context(), m.scheduler, m.pods.All())
	}
	if err != nil {
		return err
	}
	return service.SendSplit(whole, stream.Send)
}

// worstBudgets sends the scheduler the pods of only the nodes that are shown. To pick those takes just their budgets.
func (m *manager) worstBudgets(ctx context.Context, limit int) (*pb.ListBudgetsResponse, error) {
	empty, err := m.nodeList.Layouts(ctx)
	if err != nil || len(empty) == 0 {
		return &pb.ListBudgetsResponse{}, err
	}
	var nodes []string
	var pods []*podstate.Pod
	if err := m.readDirectory(func(d *directory) {
		nodes = d.nodes.worst(empty, limit)
		pods = d.nodes.on(nodes)
	}); err != nil {
		return nil, err
	}
	asTheyAre := placement.Occupancy(pods, func(*podstate.Pod) *pb.Demand { return nil })
	occupancy := map[string][]*pb.Occupant{}
	for _, name := range nodes { // A node is laid out if it is named, even without pods.
		occupancy[name] = asTheyAre[name]
	}
	placed, err := capacity.Ask(ctx, m.scheduler, &pb.PlaceRequest{}, occupancy)
	budgets := capacity.Tally(placed.GetLayouts(), pods)
	ranks := make(map[string]int, len(nodes))
	for rank, name := range nodes {
		ranks[name] = rank
	}
	slices.SortFunc(budgets, func(a, b *pb.NodeBudget) int { return cmp.Compare(ranks[a.GetNode()], ranks[b.GetNode()]) })
	return &pb.ListBudgetsResponse{Nodes: budgets, HiddenNodes: int32(len(empty) - len(nodes))}, err
}
