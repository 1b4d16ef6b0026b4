package gateway

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"bitflow.com/bitflow/libs/analysis/podstate"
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
	sharding := &pb.PodSharding{Shard: inputs.GetShard(), Shards: inputs.GetShards(), Peers: inputs.GetPeers()}
	if request.GetLocate() {
		return g.locatePeers(ctx, request.GetPod(), sharding)
	}
	if len(sharding.GetPeers()) <= 1 {
		sharding = nil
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
	return &pb.GetPodSourcesResponse{Sources: sources, Sharding: sharding}, nil
}

// locatePeers adds what a shard needs to talk to the others. Anyone can give its name to a pod in a namespace
// of their own, so the addresses and the key are those of the caller's namespace.
func (g *gateway) locatePeers(ctx context.Context, name string, sharding *pb.PodSharding) (*pb.GetPodSourcesResponse, error) {
	pod, err := g.podTokens.require(ctx, name)
	if err != nil {
		return nil, err
	}
	if len(sharding.GetPeers()) == 0 {
		return nil, status.Errorf(codes.NotFound, "pod %q is no shard of an all-to-one step", pod.name)
	}
	located, err := g.pods.LocatePeers(ctx, &pb.LocatePeersRequest{Namespace: pod.namespace, Pods: sharding.GetPeers()})
	if err != nil {
		return nil, unavailable("pod manager", err)
	}
	sharding.Addresses = located.GetAddresses()
	if sharding.Key, err = g.service.SharedKey("shards/" + pod.namespace + "/" + sharding.GetPeers()[0]); err != nil {
		return nil, status.Errorf(codes.Unavailable, "make the shards' key: %v", err)
	}
	return &pb.GetPodSourcesResponse{Sharding: sharding}, nil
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
	message := request.GetMessage()
	if request.GetHandedOver() {
		message = podstate.MessageHandedOver
	}
	_, err = g.pods.ReportConnectivity(ctx, &pb.ReportConnectivityRequest{
		Namespace: pod.namespace, Step: request.GetStep(), Pod: pod.name, PodUid: pod.uid,
		Connectivity: request.GetConnectivity(), Message: message,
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
