package gateway

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"google.golang.org/grpc"

	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// takesPodToken reports whether a route is one of those that take a pod's token.
func takesPodToken(route string) bool {
	labeled, _ := path.Match("/v1/pods/*/labeledSources", route)
	return labeled || strings.HasPrefix(route, "/state/job/")
}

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

func (g *gateway) GetLabeledSources(ctx context.Context, request *pb.GetLabeledSourcesRequest) (*pb.GetLabeledSourcesResponse, error) {
	pod, err := g.podTokens.require(ctx, request.GetPod())
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	inputs, err := service.Collect(g.matcher.ListInputs(ctx, &pb.ListInputsRequest{Pod: pod.name}, grpc.WaitForReady(true)))
	if err != nil {
		return nil, unavailable("matcher", err)
	}
	var sources []*pb.LabeledSource
	for _, source := range inputs.GetSources() {
		// Anyone can give that name to a pod in a namespace of their own.
		if source.GetReady() && source.GetNamespace() == pod.namespace {
			sources = append(sources, &pb.LabeledSource{Name: source.GetName(), Url: source.GetUrl(), Labels: source.GetLabels()})
		}
	}
	slices.SortFunc(sources, func(a, b *pb.LabeledSource) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return &pb.GetLabeledSourcesResponse{Sources: sources}, nil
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
