package gateway

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// These describe a few sources or pods just as an overview of everything would, by fetching only what they refer to.

func (k key) ref() *pb.Ref { return &pb.Ref{Namespace: k.namespace, Name: k.name} }

func refsOf[T named](items []T) (refs []*pb.Ref) {
	for _, item := range items {
		refs = append(refs, keyOf(item).ref())
	}
	return refs
}

func refsIn(keys sets.Set[key]) (refs []*pb.Ref) {
	for k := range keys {
		refs = append(refs, k.ref())
	}
	return refs
}

// describeSources returns the sources sorted by name.
func (g *gateway) describeSources(ctx context.Context, found *pb.ListMatchesResponse) ([]*pb.SourceStatus, error) {
	if len(found.GetMatches()) == 0 {
		return nil, nil
	}
	pods, err := g.pods.FindPods(ctx, podsAround(found), service.LargeReply)
	if err != nil {
		return nil, unavailable("pod manager", err)
	}
	existing := slices.DeleteFunc(pods.GetPods(), (*pb.Pod).GetDue)
	namespaces := sets.New[string]()
	for _, match := range found.GetMatches() {
		namespaces.Insert(match.GetSource().GetNamespace())
	}
	return join(found, &pb.ListPodsResponse{Pods: existing}, namespaces).GetSources(), nil
}

// podsAround asks for the pods that read some sources, or are due to.
func podsAround(found *pb.ListMatchesResponse) *pb.FindPodsRequest {
	sources, readers := sets.New[key](), sets.New[key]()
	for _, match := range slices.Concat(found.GetMatches(), found.GetPlanned(), found.GetKept()) {
		source := keyOf(match.GetSource())
		sources.Insert(source)
		for _, pod := range match.GetPods() {
			readers.Insert(key{source.namespace, pod})
		}
	}
	return &pb.FindPodsRequest{Pods: refsIn(readers), Sources: refsIn(sources)}
}

func readerOf(pod *pb.Pod) *pb.Reader {
	reader := &pb.Reader{Namespace: pod.GetNamespace(), Step: pod.GetStep(), Pod: pod.GetName(), Due: pod.GetDue()}
	if len(pod.GetSources()) > 0 {
		reader.Source = pod.GetSources()[0]
	}
	return reader
}

// describePods fills in what the pod manager does not know. detail says how much is wanted of the pods' inputs.
func (g *gateway) describePods(ctx context.Context, pods []*pb.Pod, detail *pb.FindSourcesRequest) error {
	if len(pods) == 0 {
		return nil
	}
	all, err := g.upstreamOf(ctx, pods)
	if err != nil {
		return err
	}
	var merging []*pb.Pod
	waiting := sets.New[key]()
	for _, pod := range pods {
		pod.Subject, pod.SourceCount = all.subjectOf(pod), int32(len(pod.GetSources()))
		if pod.GetSourceCount() == 0 {
			merging = append(merging, pod)
			detail.InputsOf = append(detail.InputsOf, readerOf(pod))
		}
		if pod.GetDue() {
			waiting.Insert(key{pod.GetNamespace(), pod.GetStep()})
		}
	}
	if len(merging)+len(waiting) == 0 {
		return nil
	}
	detail.Steps = refsIn(waiting)
	found, err := g.matcher.FindSources(ctx, detail, service.LargeReply)
	if err != nil {
		return unavailable("matcher", err)
	}
	for i, inputs := range found.GetInputs() {
		pod := merging[i]
		pod.SourceCount, pod.Sources = inputs.GetCount(), inputs.GetNames()
		if first := inputs.GetFirst(); first != nil {
			all.sources[keyOf(first)] = &pb.SourceStatus{Producer: first.GetProducer()}
			if !detail.GetNames() {
				pod.Sources = []string{first.GetName()}
			}
		}
	}
	progress := map[key]*pb.Progress{}
	for _, step := range found.GetSteps() {
		progress[keyOf(step)] = step.GetProgress()
	}
	for _, pod := range pods {
		if pod.GetDue() {
			all.explainDue(pod, progress[key{pod.GetNamespace(), pod.GetStep()}])
		}
		if !detail.GetNames() && !detail.GetFirst() && pod.GetSourceCount() > 1 {
			pod.Sources = nil
		}
	}
	return nil
}

// upstreamOf returns the chains that lead to one-to-one pods. It asks for one link of all chains at a time.
func (g *gateway) upstreamOf(ctx context.Context, pods []*pb.Pod) (*overview, error) {
	all := &overview{sources: map[key]*pb.SourceStatus{}, pods: map[key]*pb.Pod{}}
	for {
		inputs := sets.New[key]()
		for _, pod := range pods {
			all.pods[keyOf(pod)] = pod
			for _, name := range pod.GetSources() {
				inputs.Insert(key{pod.GetNamespace(), name})
			}
		}
		maps.DeleteFunc(inputs, func(source key, _ sets.Empty) bool { return all.sources[source] != nil })
		if len(inputs) == 0 {
			return all, nil
		}
		sources, err := g.matcher.FindSources(ctx, &pb.FindSourcesRequest{Sources: refsIn(inputs)}, service.LargeReply)
		if err != nil {
			return nil, unavailable("matcher", err)
		}
		producers := sets.New[key]()
		for _, given := range sources.GetSources() {
			source := &pb.SourceStatus{Namespace: given.GetNamespace(), Producer: given.GetProducer()}
			all.sources[keyOf(given)] = source
			if source.GetProducer() != nil && all.pods[producerOf(source)] == nil {
				producers.Insert(producerOf(source))
			}
		}
		if len(producers) == 0 {
			return all, nil
		}
		found, err := g.pods.FindPods(ctx, &pb.FindPodsRequest{Pods: refsIn(producers)}, service.LargeReply)
		if err != nil {
			return nil, unavailable("pod manager", err)
		}
		pods = found.GetPods()
	}
}
