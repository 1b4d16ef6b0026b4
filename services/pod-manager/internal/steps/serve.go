package steps

import (
	"context"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/rollout"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/version"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/services/pod-manager/internal/capacity"
)

func (m *manager) ListPods(_ *pb.ListPodsRequest, stream pb.PodManagerService_ListPodsServer) error {
	if !m.service.Ready() {
		return service.ErrUnsynced
	}
	whole, now := &pb.ListPodsResponse{}, time.Now()
	for _, pod := range m.pods.All() {
		whole.Pods = append(whole.Pods, describePod(pod, now))
	}
	// This goes by the list above and not by the store, so that a pod that comes or goes meanwhile is in exactly one of the two.
	existing := sets.New[string]()
	for _, pod := range whole.GetPods() {
		existing.Insert(pod.GetName())
	}
	for _, key := range m.mirror.Steps() {
		view := m.mirror.ReadAll(key)
		maps.DeleteFunc(view.Assignments, func(pod string, _ *pb.Assignment) bool { return existing.Has(pod) })
		if len(view.Assignments) > 0 {
			whole.Due = append(whole.Due, describeDue(rollout.NewStep(view.Step, &m.service.Installation, m.settings.Get()), view.Assignments, now)...)
		}
	}
	return service.SendSplit(whole, stream.Send)
}

func describePod(pod *podstate.Pod, now time.Time) *pb.Pod {
	trouble := pod.Trouble
	if pod.Ready() {
		trouble = pod.RecentCrash(now)
	}
	described := &pb.Pod{
		Namespace: pod.Namespace, Name: pod.Name, Step: pod.Step, Node: pod.Node, Phase: string(pod.Phase), Ready: pod.Ready(), Group: pod.Group,
		Agent: pod.Agent, Connectivity: string(pod.Connectivity), ConnectivityMessage: pod.ConnectivityMessage,
		Reason: trouble.Reason, Trouble: trouble.Message, DegradedReason: pod.Degraded.Reason, DegradedMessage: pod.Degraded.Message,
	}
	if pod.Source != "" {
		described.Sources = []string{pod.Source}
	}
	return described
}

// describeDue takes the assignments of a step that have no pod.
func describeDue(step rollout.Step, assignments map[string]*pb.Assignment, now time.Time) (due []*pb.Pod) {
	for name, assignment := range assignments {
		verdict := rollout.Judge(step, assignment, nil, now)
		if !verdict.State.Desired() {
			continue
		}
		pod := &pb.Pod{
			Namespace: assignment.GetNamespace(), Name: name, Step: assignment.GetStep(), Group: assignment.GetGroup(), Due: true,
			Reason: verdict.Trouble.Reason, Trouble: verdict.Trouble.Message,
		}
		if source := assignment.GetSource(); source != nil {
			pod.Sources = []string{source.GetName()}
		}
		due = append(due, pod)
	}
	return due
}

func (m *manager) ListBudgets(_ *pb.ListBudgetsRequest, stream pb.PodManagerService_ListBudgetsServer) error {
	if !m.service.Ready() {
		return service.ErrUnsynced
	}
	nodes, err := capacity.Budgets(stream.Context(), m.scheduler, m.pods.All())
	if err != nil {
		return err
	}
	return service.SendSplit(&pb.ListBudgetsResponse{Nodes: nodes}, stream.Send)
}

func (m *manager) DescribeInstallation(context.Context, *pb.DescribeInstallationRequest) (*pb.DescribeInstallationResponse, error) {
	s := m.service
	if !s.Ready() {
		return nil, service.ErrUnsynced
	}
	data, found := m.settings.Data()
	return &pb.DescribeInstallationResponse{Installation: &pb.Installation{
		Name: s.Name, Namespace: s.Namespace, WatchNamespace: s.WatchNamespace, Version: version.String(),
		PodLabels: s.Labels, PodPrefix: s.PodPrefix, ExtraEnv: s.ExtraEnv, GatewayUrl: s.GatewayURL,
		ConfigMap: s.ConfigMap, HasConfigMap: found, Settings: data, ServiceAccounts: s.ServiceAccounts, TlsSecret: s.TLSSecret,
	}}, nil
}
