package gateway

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// maxExcerpt is the most sources, and the most pods, that are fetched by name. Beyond that a copy of everything is no dearer.
const maxExcerpt = 5000

// excerpt returns a part of the overview, from which a search draws what it would from all. It returns nil if the search is too wide.
func (g *gateway) excerpt(ctx context.Context, asked string, words search) (*overview, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	namespaces, err := g.scope(ctx, asked, true)
	if err != nil {
		return nil, err
	}
	wanted := &pb.Search{Namespaces: namespaces, Needles: words.needles(), Limit: maxExcerpt}
	if len(wanted.GetNeedles()) == 0 || len(namespaces) == 0 {
		return nil, nil
	}
	// The matcher does one at a time, and assignments would wait behind all that are queued there.
	if err := g.searches.Acquire(ctx, 1); err != nil {
		return nil, errBusy
	}
	defer g.searches.Release(1)
	named, err := g.pods.FindPods(ctx, &pb.FindPodsRequest{Search: wanted}, service.LargeReply)
	if err != nil {
		return nil, unavailable("pod manager", err)
	} else if len(named.GetPods()) > maxExcerpt {
		return nil, nil
	}
	counted, err := g.pods.CountPods(ctx, &pb.CountPodsRequest{Namespaces: namespaces, Strays: true}, service.LargeReply)
	if err != nil {
		return nil, unavailable("pod manager", err)
	}
	question := &pb.SearchSourcesRequest{Search: wanted, Strays: counted.GetStrays()}
	for _, pod := range named.GetPods() {
		question.Pods = append(question.Pods, readerOf(pod))
	}
	answer, err := g.matcher.SearchSources(ctx, question, service.LargeReply)
	if err != nil {
		return nil, unavailable("matcher", err)
	} else if answer.GetTooMany() {
		return nil, nil
	}
	return g.joinExcerpt(ctx, answer.GetFound(), named.GetPods(), namespaces)
}

// joinExcerpt adds the pods that read or serve the sources. What it says of a pod or a step holds for the whole.
func (g *gateway) joinExcerpt(ctx context.Context, found *pb.ListMatchesResponse, named []*pb.Pod, namespaces []string) (*overview, error) {
	question := podsAround(found)
	question.Pods = append(question.Pods, refsOf(named)...)
	for _, match := range slices.Concat(found.GetMatches(), found.GetPlanned()) {
		if source := match.GetSource(); source.GetProducer() != nil {
			question.Pods = append(question.Pods, key{source.GetNamespace(), source.GetProducer().GetPod()}.ref())
		}
	}
	pods, err := g.pods.FindPods(ctx, question, service.LargeReply)
	if err != nil {
		return nil, unavailable("pod manager", err)
	}
	all := join(found, &pb.ListPodsResponse{Pods: proto.CloneOf(pods).GetPods()}, sets.New(namespaces...))
	if err := g.describePods(ctx, pods.GetPods(), &pb.FindSourcesRequest{First: true}); err != nil {
		return nil, err
	}
	for _, pod := range pods.GetPods() {
		all.pods[keyOf(pod)] = pod
	}
	sample, err := g.samplePods(ctx, &pb.GetGraphRequest{Limit: 1}, namespaces, nil)
	all.troubled = &sample
	return all, err
}
