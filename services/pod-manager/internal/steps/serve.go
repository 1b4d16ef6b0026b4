package steps

import (
	"context"

	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/version"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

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
