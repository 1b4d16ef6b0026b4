package steps

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/analysis/placement"
	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/rollout"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/services/pod-manager/internal/capacity"
)

const schedulerTimeout = 8 * time.Second

// ExplainPod decides afresh from the caches, so any replica can answer.
func (m *manager) ExplainPod(ctx context.Context, request *pb.ExplainPodRequest) (*pb.ExplainPodResponse, error) {
	if !m.service.Ready() {
		return nil, service.ErrUnsynced
	}
	key, name := types.NamespacedName{Namespace: request.GetStep().GetNamespace(), Name: request.GetStep().GetName()}, request.GetPod()
	view := m.mirror.Read(key, name)
	step, assignment, pod := rollout.NewStep(view.Step, &m.service.Installation, m.settings.Get()), view.Assignments[name], m.pods.Get(key.Namespace, name)
	verdict := rollout.Judge(step, assignment, pod, time.Now())
	response := &pb.ExplainPodResponse{
		State: name + " " + verdict.Describe(step, pod), Running: verdict.State.Desired() && pod != nil && pod.Ready() && !pod.Terminating(),
	}
	if pod != nil {
		response.Connectivity, response.ConnectivityMessage = string(pod.Connectivity), pod.ConnectivityMessage
	}
	if step.Renderer == nil {
		return response, nil
	}

	ctx, cancel := context.WithTimeout(ctx, schedulerTimeout)
	defer cancel()
	newcomer, most := &pb.Newcomer{Step: request.GetStep(), Pod: name}, int(request.GetMaxNodes())
	var asked nodeSample
	var err error
	if pod != nil {
		newcomer.PreviousNode = pod.Node
	}
	if pod == nil && assignment != nil { // Only to place a pod takes all nodes.
		newcomer.SourceNodes, asked.pods = m.sourceNodes(ctx, view.Step, assignment), m.pods.All()
	} else {
		asked, err = m.sampleNodes(ctx, newcomer.GetPreviousNode(), most)
	}
	var placed *pb.PlaceResponse
	if err == nil {
		placed, err = capacity.Ask(ctx, m.scheduler, &pb.PlaceRequest{
			Demands: []*pb.Demand{placement.DemandOf(view.Step)}, Newcomers: []*pb.Newcomer{newcomer}, Explain: true, OnlyNodes: asked.nodes,
		}, m.occupancy(asked.pods))
	}
	if err != nil {
		response.Warning = "the scheduler does not answer, so no pod is placed"
		return response, nil
	}
	chosen := placed.GetPlacements()[0].GetNode()
	switch {
	case pod != nil:
		chosen = pod.Node
	case asked.leftOut > 0:
		chosen = "" // The best of these need not be the best of all.
	case verdict.State == rollout.Missing && chosen == "":
		response.State = name + " waits: " + placed.GetPlacements()[0].GetMessage()
	}
	nodes := placed.GetVerdicts()
	if chosen != "" {
		nodes = choose(nodes, chosen, capacity.Tally(placed.GetLayouts(), asked.pods))
	}
	slices.SortStableFunc(nodes, func(a, b *pb.NodeVerdict) int { return cmp.Compare(interest(b), interest(a)) })
	response.Nodes = nodes[:min(len(nodes), cmp.Or(max(most, 0), len(nodes)))]
	response.HiddenNodes = int32(asked.leftOut + len(nodes) - len(response.GetNodes()))
	return response, nil
}

// nodeSample is the nodes that an explanation is about, or none for all, and their pods.
type nodeSample struct {
	nodes   []string
	pods    []*podstate.Pod
	leftOut int
}

// sampleNodes picks so many nodes, or all for 0. One of them is a pod's own, if that is given.
func (m *manager) sampleNodes(ctx context.Context, own string, most int) (sample nodeSample, err error) {
	var layouts []*pb.Layout
	if most > 0 {
		layouts, err = m.nodeList.Layouts(ctx)
	}
	if err != nil || len(layouts) <= most {
		return nodeSample{pods: m.pods.All()}, err
	}
	err = m.readDirectory(func(d *directory) {
		nodes := d.nodes.around(layouts, own, most)
		sample = nodeSample{nodes, d.nodes.on(nodes), len(layouts) - len(nodes)}
	})
	return sample, err
}

// choose marks a pod's node among the verdicts, with what is wrong there now. A verdict alone would not
// tell: it is about one more placement, and stops at the first objection.
func choose(verdicts []*pb.NodeVerdict, node string, budgets []*pb.NodeBudget) []*pb.NodeVerdict {
	at := slices.IndexFunc(verdicts, func(verdict *pb.NodeVerdict) bool { return verdict.GetNode() == node })
	if at < 0 {
		return append(verdicts, &pb.NodeVerdict{Node: node, Chosen: true, Trouble: "gone"})
	}
	chosen := verdicts[at]
	chosen.Chosen = true
	for _, present := range budgets {
		switch excess := budget.FromProto(present.GetExcess()); {
		case present.GetNode() != node:
		case !present.GetReady():
			chosen.Trouble = "not Ready"
		case excess != budget.Size{}:
			chosen.Trouble = "over its budget by " + excess.String()
		}
	}
	return verdicts
}

func (m *manager) occupancy(pods []*podstate.Pod) map[string][]*pb.Occupant {
	demands := map[types.NamespacedName]*pb.Demand{}
	return placement.Occupancy(pods, func(pod *podstate.Pod) *pb.Demand {
		key := pod.StepKey()
		if step := m.mirror.Read(key).Step; demands[key] == nil && step != nil && !step.Held() {
			demands[key] = placement.DemandOf(step)
		}
		return demands[key]
	})
}

func interest(node *pb.NodeVerdict) int {
	switch {
	case node.GetChosen():
		return 3
	case node.GetRejection() != "" && node.GetBudget() != nil:
		return 2
	case node.GetRejection() != "":
		return 1
	default:
		return 0
	}
}
