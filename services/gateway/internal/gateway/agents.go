package gateway

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/grpc"

	"bitflow.com/bitflow/libs/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// reportsPath starts the routes that take a pod's token.
const reportsPath = "/state/job/"

func (g *gateway) GetPodSources(ctx context.Context, request *pb.GetPodSourcesRequest) (*pb.GetPodSourcesResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	inputs, err := service.Collect(g.matcher.ListInputs(ctx, &pb.ListInputsRequest{Pod: request.GetPod()}, grpc.WaitForReady(true)))
	if err != nil {
		return nil, unavailable("matcher", err)
	}
	sources := make([]*pb.PodSource, len(inputs.GetSources()))
	for i, source := range inputs.GetSources() {
		if sources[i] = (&pb.PodSource{Name: source.GetName()}); source.GetReady() {
			sources[i].Url, sources[i].Ready = source.GetUrl(), true
		}
	}
	slices.SortFunc(sources, func(a, b *pb.PodSource) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return &pb.GetPodSourcesResponse{Sources: sources}, nil
}

func (g *gateway) SetConnectivity(ctx context.Context, request *pb.SetConnectivityRequest) (*pb.SetConnectivityResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	pod, err := g.podTokens.require(ctx, request.GetPod())
	if err != nil {
		return nil, err
	}
	_, err = g.pods.ReportConnectivity(ctx, &pb.ReportConnectivityRequest{
		Namespace: pod.namespace, Step: request.GetStep(), Pod: pod.name, PodUid: pod.uid,
		Connectivity: request.GetConnectivity(), Message: request.GetMessage(),
		DegradedReason: request.GetDegradedReason(), DegradedMessage: request.GetDegradedMessage(),
	})
	if err != nil {
		return nil, relay("pod manager", err)
	}
	return &pb.SetConnectivityResponse{}, nil
}

func (g *gateway) SyncRegion(ctx context.Context, request *pb.SyncRegionRequest) (*pb.SyncRegionResponse, error) {
	pod, err := g.podTokens.require(ctx, request.GetPod())
	if err != nil {
		return nil, err
	}
	directive, err := g.coordinators.sync(ctx, &pb.SyncRequest{
		Namespace: pod.namespace, Step: request.GetStep(), Pod: pod.name, PodUid: pod.uid, Report: request.GetReport(),
	})
	if err != nil {
		return nil, relay("coordinator", err)
	}
	return &pb.SyncRegionResponse{Directive: directive}, nil
}
