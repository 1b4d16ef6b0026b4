package gateway

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

func toReadLogs(namespace string) []right {
	return append(toRead(namespace), right{verb: "get", resource: "pods/log", namespace: namespace})
}

func (g *gateway) GetPodLog(ctx context.Context, request *pb.GetPodLogRequest) (*pb.GetPodLogResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	// A log can hold anything, so it is not among what a gateway without TLS shows to the whole cluster.
	if g.access == nil && !g.loopbackOnly {
		return nil, status.Error(codes.PermissionDenied, "this gateway does not check tokens, so it shows no logs")
	}
	namespace, err := g.enter(ctx, request.GetNamespace(), toReadLogs)
	if err != nil {
		return nil, err
	}
	read, err := g.pods.ReadLog(ctx, &pb.ReadLogRequest{Step: &pb.Ref{Namespace: namespace, Name: request.GetStep()}, Pod: request.GetPod()})
	if err != nil {
		return nil, relay("pod manager", err)
	}
	return &pb.GetPodLogResponse{Logs: read.GetLogs()}, nil
}
