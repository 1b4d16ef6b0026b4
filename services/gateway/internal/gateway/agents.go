package gateway

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"google.golang.org/grpc"

	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// takesPodToken reports whether a route is one of those that take a pod's token.
func takesPodToken(route string) bool {
	return slices.ContainsFunc([]string{"/v1/pods/", "/dataSources/", "/state/job/"}, func(prefix string) bool { return strings.HasPrefix(route, prefix) })
}

func (g *gateway) GetPodSources(ctx context.Context, request *pb.GetPodSourcesRequest) (*pb.GetPodSourcesResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	inputs, err := service.Collect(g.matcher.ListInputs(ctx, &pb.ListInputsRequest{Pod: request.GetPod()}, grpc.WaitForReady(true)))
	if err != nil {
		return nil, unavailable("matcher", err)
	}
	// A pod's token must not be the reason why it gets no list, so it is checked only where it makes a difference.
	var caller podIdentity
	if g.hidePasswords && credentialsOf(ctx) != "" && slices.ContainsFunc(inputs.GetSources(), func(s *pb.Source) bool { return redact(s.GetUrl()) != s.GetUrl() }) {
		if caller, err = g.podTokens.require(ctx, request.GetPod()); err != nil {
			return nil, err
		}
	}
	sources := make([]*pb.PodSource, len(inputs.GetSources()))
	for i, source := range inputs.GetSources() {
		if sources[i] = (&pb.PodSource{Name: source.GetName()}); source.GetReady() {
			sources[i].Url, sources[i].Ready = source.GetUrl(), true
		}
		if g.hidePasswords && source.GetNamespace() != caller.namespace {
			sources[i].Url = redact(sources[i].GetUrl())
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
	// Anyone can give that name to a pod in a namespace of their own.
	own := slices.DeleteFunc(inputs.GetSources(), func(source *pb.Source) bool { return !source.GetReady() || source.GetNamespace() != pod.namespace })
	if address := request.GetCredentialsFor(); address != "" {
		authorization, err := g.secrets.authorizationFor(ctx, sourceAt(own, address))
		return &pb.GetLabeledSourcesResponse{Authorization: &authorization}, err
	}
	var sources []*pb.LabeledSource
	for _, source := range own {
		sources = append(sources, &pb.LabeledSource{Name: source.GetName(), Url: source.GetUrl(), Labels: source.GetLabels()})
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
