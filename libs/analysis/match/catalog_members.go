package match

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// tracing follows the streams of the sources and pods that a graph shows one by one.
type tracing struct {
	*flowTally
	sources sets.Set[*source]
	// pods has those that are shown, and steps their steps.
	pods  sets.Set[reader]
	steps sets.Set[string]
	flows map[memberFlow]*pb.MemberFlow
}

type memberFlow struct {
	set      traits
	from, to reader
}

// trace gives the expanded sets their members, and adds the streams of those and of the pods to the response.
func (c *Catalog) trace(t *flowTally, expanded []*pb.SourceSet, pods []*pb.Reader, limit int) {
	r := &tracing{flowTally: t, sources: sets.New[*source](), pods: sets.New[reader](), steps: sets.New[string](), flows: map[memberFlow]*pb.MemberFlow{}}
	for _, asked := range expanded {
		if key, _ := setOf(asked.GetHealth(), asked.GetSteps()); t.sets[key] != nil {
			r.expand(t.sets[key], limit)
		}
	}
	concerned := r.sources.Clone()
	for _, pod := range pods {
		r.pods.Insert(reader{pod.GetStep(), pod.GetPod()})
		r.steps.Insert(pod.GetStep())
		concerned.Insert(c.inputs(t.n, &pb.Reader{Pod: pod.GetPod(), Due: true})...)
		maps.Copy(concerned, t.n.podsMade[pod.GetPod()])
		if a := t.n.assignment(pod.GetPod()); a != nil {
			for _, output := range a.outputs {
				concerned.Insert(t.n.listed(output.GetName()))
			}
		}
	}
	for src, strays := range t.strays {
		if slices.ContainsFunc(strays, r.pods.Has) {
			concerned.Insert(src)
		}
	}
	for src := range concerned.Delete(nil) {
		c.visits++
		r.follow(src)
	}
	t.response.MemberFlows = slices.AppendSeq(t.response.GetMemberFlows(), maps.Values(r.flows))
}

func (r *tracing) expand(set *sourceSet, limit int) {
	var names []string
	for _, part := range set.parts {
		names = append(names, take(part, limit)...)
	}
	slices.Sort(names)
	for _, name := range names[:min(len(names), limit)] {
		r.sources.Insert(r.n.sources[name])
		set.Members = append(set.Members, r.n.sources[name].described(r.n))
	}
}

// follow adds those of a source's streams that have something that is shown at either end.
func (r *tracing) follow(src *source) {
	var flow memberFlow
	var steps []string
	if of := src.filing.cohort; of.output && r.n.steps[of.producer] != nil {
		flow.from = r.inSight(reader{of.producer, r.n.inBrief(src).GetProducer().GetPod()})
	} else {
		flow.set, steps = setOf(of.health, r.readersOf(src))
		if r.sources.Has(src) {
			flow.from.pod = src.name
		}
	}
	readers := slices.Clone(r.strays[src])
	for _, st := range src.steps {
		switch name := st.spec.Name; {
		case !st.reads(src.view):
		case r.steps.Has(name):
			readers = append(readers, reader{name, r.n.podFor(st, src.view)})
		default:
			readers = append(readers, reader{step: name}) // a pod's name takes a hash
		}
	}
	for _, to := range readers {
		if flow.to = r.inSight(to); flow.from.pod == "" && flow.to.pod == "" {
			continue
		}
		if r.flows[flow] == nil {
			r.flows[flow] = &pb.MemberFlow{Namespace: r.n.name, FromStep: flow.from.step, FromMember: flow.from.pod, ToStep: to.step, ToMember: flow.to.pod}
			if flow.from.step == "" {
				r.flows[flow].FromSet = &pb.SourceSet{Health: flow.set.health, Steps: steps}
			}
		}
		r.flows[flow].Streams++
	}
}

// inSight leaves only the step of a pod that is not shown.
func (r *tracing) inSight(pod reader) reader {
	if r.pods.Has(pod) {
		return pod
	}
	return reader{step: pod.step}
}

// described takes a source that is stored or planned.
func (src *source) described(n *namespace) *pb.Source {
	if src.stored != nil {
		return src.asStored()
	}
	return src.view.proto(n.name)
}
