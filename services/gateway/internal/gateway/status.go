package gateway

import (
	"cmp"
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

func (g *gateway) GetStatus(ctx context.Context, request *pb.GetStatusRequest) (response *pb.GetStatusResponse, err error) {
	if err := g.withOverview(ctx, request.GetNamespace(), true, func(all *overview) { response = all.GetStatusResponse }); err != nil {
		return nil, err
	}
	if response.Regions, err = g.listRegions(ctx, request.GetNamespace()); err != nil {
		response.RegionsError = status.Convert(err).Message()
	}
	response.Info = g.info(ctx)
	return response, nil
}

// summaryLimit is how many sources and pods a summary names.
const summaryLimit = 10

func (g *gateway) GetSummary(ctx context.Context, request *pb.GetSummaryRequest) (*pb.GetSummaryResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	namespaces, err := g.scope(ctx, request.GetNamespace(), true)
	if err != nil {
		return nil, err
	}
	sources, err := g.matcher.CountSources(ctx, &pb.CountSourcesRequest{Namespaces: namespaces, Limit: summaryLimit}, service.LargeReply)
	if err != nil {
		return nil, unavailable("matcher", err)
	}
	pods, err := g.pods.CountPods(ctx, &pb.CountPodsRequest{Namespaces: namespaces, Limit: summaryLimit})
	if err != nil {
		return nil, unavailable("pod manager", err)
	}
	summary := &pb.GetSummaryResponse{
		Sources: cmp.Or(sources.GetTotals(), &pb.SourceTotals{}), Pods: cmp.Or(pods.GetTotals(), &pb.PodTotals{}), DisconnectedPods: pods.GetDisconnected(),
	}
	if summary.InvalidSources, err = g.describeSources(ctx, sources.GetInvalid()); err != nil {
		return nil, err
	}
	if err := g.describePods(ctx, summary.GetDisconnectedPods(), &pb.FindSourcesRequest{}); err != nil {
		return nil, err
	}
	summary.Info = g.info(ctx)
	return summary, nil
}

func (g *gateway) info(ctx context.Context) *pb.StatusInfo {
	info := &pb.StatusInfo{Services: g.activities(ctx)}
	for _, activity := range info.GetServices() {
		info.LastCheck = later(info.GetLastCheck(), activity.GetLastCheck())
		info.LastKubernetesRequest = later(info.GetLastKubernetesRequest(), activity.GetLastKubernetesRequest())
	}
	return info
}

func later(a, b *timestamppb.Timestamp) *timestamppb.Timestamp {
	if a.AsTime().Before(b.AsTime()) {
		return b
	}
	return a
}

func (g *gateway) ListMatchingSources(ctx context.Context, request *pb.ListMatchingSourcesRequest) (*pb.ListMatchingSourcesResponse, error) {
	var listed []*pb.StepStatus
	if err := g.withOverview(ctx, request.GetNamespace(), false, func(all *overview) { listed = all.GetSteps() }); err != nil {
		return nil, err
	}
	steps := &structpb.Struct{Fields: map[string]*structpb.Value{}}
	for _, step := range listed {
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
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	namespaces, err := g.scope(ctx, request.GetNamespace(), false)
	if err != nil {
		return nil, err
	}
	if request.GetStep() == "" {
		namespaces = nil // a page without a name would have every step
	}
	page := &pb.Page{Namespaces: namespaces, Name: request.GetStep(), Limit: int32(len(namespaces))}
	steps, err := g.matcher.PageSteps(ctx, &pb.PageStepsRequest{Page: page, Names: true}, service.LargeReply)
	if err != nil {
		return nil, unavailable("matcher", err)
	}
	switch found := steps.GetSources(); len(found) {
	case 0:
		return nil, status.Errorf(codes.NotFound, "there is no step %q", request.GetStep())
	case 1:
		return &pb.GetMatchingSourcesResponse{Sources: found[0].GetNames()}, nil
	default:
		return nil, status.Errorf(codes.InvalidArgument, "%d namespaces have a step %q: give the namespace", len(found), request.GetStep())
	}
}
