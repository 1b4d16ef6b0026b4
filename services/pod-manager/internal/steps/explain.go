package steps

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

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
	for _, node := range response.GetNodes() {
		node.Chosen = node.GetNode() == chosen
	}
	return response, nil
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
