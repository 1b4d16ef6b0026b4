package gateway

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// flow is one stream.
type flow struct {
	source key
	reader
}

// finding is what a search finds, with all that follows from that, and what the steps and pods that it finds read.
type finding struct {
	steps []*pb.StepStatus
	pods  map[key]*pb.Pod
	flows sets.Set[flow]
	// drawn are the sources that it finds, and listed those of them that exist.
	drawn, listed []*pb.SourceStatus
}

// finder is one call of find.
type finder struct {
	finding
	all *overview
	// outputs are by pod.
	outputs  map[key][]*pb.SourceStatus
	followed sets.Set[key]
}

func (all *overview) find(s search) *finding {
	f := &finder{
		finding: finding{pods: map[key]*pb.Pod{}, flows: sets.New[flow]()},
		all:     all, outputs: map[key][]*pb.SourceStatus{}, followed: sets.New[key](),
	}
	sources := slices.Concat(all.GetSources(), all.planned)
	for _, source := range sources {
		if source.GetProducer() != nil {
			f.outputs[producerOf(source)] = append(f.outputs[producerOf(source)], source)
		}
	}

	steps, pods := sets.New[key](), sets.New[key]()
	for _, step := range all.GetSteps() {
		if s.findsStep(step) {
			f.steps = append(f.steps, step)
			steps.Insert(keyOf(step))
		}
	}
	for at, pod := range all.pods {
		if steps.Has(key{at.namespace, pod.GetStep()}) || s.findsPod(pod) {
			pods.Insert(at)
			f.followPod(at)
		}
	}
	for i, source := range sources {
		if s.findsSource(source) {
			f.drawn = append(f.drawn, source)
			if i < len(all.GetSources()) {
				f.listed = append(f.listed, source)
			}
			f.include(producerOf(source))
			f.followSource(source)
		}
		for _, r := range all.readers[keyOf(source)] {
			if steps.Has(key{source.GetNamespace(), r.step}) || pods.Has(key{source.GetNamespace(), r.pod}) {
				f.include(producerOf(source))
				f.flows.Insert(flow{keyOf(source), r})
			}
		}
	}
	return &f.finding
}

func producerOf(source *pb.SourceStatus) key {
	return key{source.GetNamespace(), source.GetProducer().GetPod()}
}

func (f *finder) include(pod key) {
	if known := f.all.pods[pod]; known != nil {
		f.pods[pod] = known
	}
}

// followSource goes by who reads what. Labels cannot lead the way, as an all-to-one step drops those in which its sources differ.
func (f *finder) followSource(source *pb.SourceStatus) {
	for _, r := range f.all.readers[keyOf(source)] {
		f.flows.Insert(flow{keyOf(source), r})
		f.followPod(key{source.GetNamespace(), r.pod})
	}
}

func (f *finder) followPod(pod key) {
	if f.followed.Has(pod) {
		return
	}
	f.followed.Insert(pod)
	f.include(pod)
	for _, output := range f.outputs[pod] {
		f.followSource(output)
	}
}
