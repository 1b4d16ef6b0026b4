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

const (
	schedulerTimeout = 8 * time.Second
	// maxVerdicts is how many nodes an explanation has.
	maxVerdicts = 50
)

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

	newcomer := &pb.Newcomer{Step: request.GetStep(), Pod: name}
	var only []string
	var neighbours []*podstate.Pod
	if pod != nil {
		newcomer.PreviousNode = pod.Node
		// Its node is settled, so a few others are enough to compare with. Only to place a pod takes them all.
		if err := m.readDirectory(func(d *directory) {
			only = d.nodes.around(pod.Node, maxVerdicts)
			neighbours = d.nodes.on(only)
		}); err != nil {
			return nil, err
		}
	} else if assignment != nil {
		newcomer.SourceNodes = m.sourceNodes(ctx, view.Step, assignment)
	}
	if only == nil {
		neighbours = m.pods.All()
	}
	ctx, cancel := context.WithTimeout(ctx, schedulerTimeout)
	defer cancel()
	placed, err := capacity.Ask(ctx, m.scheduler, &pb.PlaceRequest{
		Demands: []*pb.Demand{placement.DemandOf(view.Step)}, Newcomers: []*pb.Newcomer{newcomer}, Explain: true,
	}, m.occupancy(neighbours))
	if err != nil {
		response.Warning = "the scheduler does not answer, so no pod is placed"
		return response, nil
	}
	chosen := placed.GetPlacements()[0].GetNode()
	if pod != nil {
		chosen = pod.Node
	} else if verdict.State == rollout.Missing && chosen == "" {
		response.State = name + " waits: " + placed.GetPlacements()[0].GetMessage()
	}
	// The scheduler has taken the nodes whose pods it was not sent for empty.
	response.Nodes = slices.DeleteFunc(slices.Clone(placed.GetVerdicts()), func(verdict *pb.NodeVerdict) bool {
		return only != nil && !slices.Contains(only, verdict.GetNode())
	})
	if chosen != "" {
		response.Nodes = choose(response.GetNodes(), chosen, capacity.Tally(placed.GetLayouts(), neighbours))
	}
	slices.SortStableFunc(response.GetNodes(), func(a, b *pb.NodeVerdict) int { return cmp.Compare(interest(b), interest(a)) })
	response.Nodes = response.GetNodes()[:min(len(response.GetNodes()), maxVerdicts)]
	response.HiddenNodes = int32(max(len(placed.GetVerdicts())-len(response.GetNodes()), 0))
	return response, nil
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
