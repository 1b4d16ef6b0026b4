package gateway

import (
	"context"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

func (g *gateway) GetStatus(ctx context.Context, request *pb.GetStatusRequest) (*pb.GetStatusResponse, error) {
	all, err := g.overview(ctx, request.GetNamespace(), true)
	if err != nil {
		return nil, err
	}
	if all.Regions, err = g.listRegions(ctx, request.GetNamespace()); err != nil {
		all.RegionsError = status.Convert(err).Message()
	}
	info := &pb.StatusInfo{Services: g.activities(ctx)}
	for _, activity := range info.GetServices() {
		info.LastCheck = later(info.GetLastCheck(), activity.GetLastCheck())
		info.LastKubernetesRequest = later(info.GetLastKubernetesRequest(), activity.GetLastKubernetesRequest())
	}
	all.Info = info
	return all.GetStatusResponse, nil
}

func later(a, b *timestamppb.Timestamp) *timestamppb.Timestamp {
	if a.AsTime().Before(b.AsTime()) {
		return b
	}
	return a
}

func (g *gateway) ListMatchingSources(ctx context.Context, request *pb.ListMatchingSourcesRequest) (*pb.ListMatchingSourcesResponse, error) {
	all, err := g.overview(ctx, request.GetNamespace(), false)
	if err != nil {
		return nil, err
	}
	steps := &structpb.Struct{Fields: map[string]*structpb.Value{}}
	for _, step := range all.GetSteps() {
		key, sources := step.GetName(), &structpb.ListValue{}
		if request.GetNamespace() == "" && g.service.WatchNamespace == "" {
			key = step.GetNamespace() + "/" + key
		}
		for _, source := range step.GetSources() {
			sources.Values = append(sources.Values, structpb.NewStringValue(source))
		}
		steps.Fields[key] = structpb.NewListValue(sources)
	}
	return &pb.ListMatchingSourcesResponse{Steps: steps}, nil
}

func (g *gateway) GetMatchingSources(ctx context.Context, request *pb.GetMatchingSourcesRequest) (*pb.GetMatchingSourcesResponse, error) {
	all, err := g.overview(ctx, request.GetNamespace(), false)
	if err != nil {
		return nil, err
	}
	switch found := slices.DeleteFunc(all.GetSteps(), func(step *pb.StepStatus) bool { return step.GetName() != request.GetStep() }); len(found) {
	case 0:
		return nil, status.Errorf(codes.NotFound, "there is no step %q", request.GetStep())
	case 1:
		return &pb.GetMatchingSourcesResponse{Sources: found[0].GetSources()}, nil
	default:
		return nil, status.Errorf(codes.InvalidArgument, "%d namespaces have a step %q: give the namespace", len(found), request.GetStep())
	}
}
