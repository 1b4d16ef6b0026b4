package steps

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/analysis/listing"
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
	names  listing.Names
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
			n.names.Set(old.Node, false)
		}
	}
	if pod == nil || pod.Ended() || pod.Node == "" {
		return
	}
	if n.byName[pod.Node] == nil {
		n.byName[pod.Node] = &node{pods: map[types.NamespacedName]*podstate.Pod{}}
		n.names.Set(pod.Node, true)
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

// around returns a node and the first others that have pods, so many in all. It returns none unless that leaves some out.
func (n *nodePods) around(own string, most int) []string {
	if n.names.Len() <= most {
		return nil
	}
	nodes := []string{own}
	for name := range n.names.All() {
		if len(nodes) == most {
			break
		}
		if name != own {
			nodes = append(nodes, name)
		}
	}
	return nodes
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
	return &pb.ListBudgetsResponse{Nodes: capacity.Tally(placed.GetLayouts(), pods), HiddenNodes: int32(len(empty) - len(nodes))}, err
}
