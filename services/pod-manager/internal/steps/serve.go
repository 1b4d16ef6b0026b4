package steps

import (
	"context"
	"time"

	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/version"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/services/pod-manager/internal/capacity"
)

func (m *manager) ListPods(_ *pb.ListPodsRequest, stream pb.PodManagerService_ListPodsServer) error {
	if !m.service.Ready() {
		return service.ErrUnsynced
	}
	whole := &pb.ListPodsResponse{}
	for _, pod := range m.pods.All() {
		described := &pb.Pod{
			Namespace: pod.Namespace, Name: pod.Name, Step: pod.Step, Node: pod.Node, Phase: string(pod.Phase), Ready: pod.Ready(), Group: pod.Group,
			Agent: pod.Agent, Connectivity: string(pod.Connectivity), ConnectivityMessage: pod.ConnectivityMessage,
		}
		described.Trouble = pod.RecentCrash(time.Now()).Message
		if !pod.Ready() {
			described.Trouble = pod.Trouble.Message
		}
		if pod.Source != "" {
			described.Sources = []string{pod.Source}
		}
		whole.Pods = append(whole.Pods, described)
	}
	return service.SendSplit(whole, stream.Send)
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
