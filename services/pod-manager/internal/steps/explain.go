package steps

import (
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

	newcomer := &pb.Newcomer{Step: request.GetStep(), Pod: name}
	if pod != nil {
		newcomer.PreviousNode = pod.Node
	} else if assignment != nil {
		newcomer.SourceNodes = m.sourceNodes(ctx, view.Step, assignment)
	}
	ctx, cancel := context.WithTimeout(ctx, schedulerTimeout)
	defer cancel()
	placed, err := capacity.Ask(ctx, m.scheduler, &pb.PlaceRequest{
		Demands: []*pb.Demand{placement.DemandOf(view.Step)}, Newcomers: []*pb.Newcomer{newcomer}, Explain: true,
	}, m.occupancy())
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
	response.Nodes = placed.GetVerdicts()
	if chosen != "" {
		response.Nodes = choose(response.GetNodes(), chosen, capacity.Tally(placed.GetLayouts(), m.pods.All()))
	}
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

func (m *manager) occupancy() map[string][]*pb.Occupant {
	demands := map[types.NamespacedName]*pb.Demand{}
	return placement.Occupancy(m.pods.All(), func(pod *podstate.Pod) *pb.Demand {
		key := pod.StepKey()
		if step := m.mirror.Read(key).Step; demands[key] == nil && step != nil && !step.Held() {
			demands[key] = placement.DemandOf(step)
		}
		return demands[key]
	})
}
