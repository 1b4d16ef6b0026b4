package match

import (
	"iter"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/analysis/names"
	"bitflow.com/bitflow/libs/analysis/spec"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// Everything names all steps and assignments.
func (x *Index) Everything() Changes {
	all := NewChanges()
	all.Steps.Insert(x.Steps("")...)
	for pod, a := range x.assignments {
		all.Pods.Insert(types.NamespacedName{Namespace: a.spec.Namespace, Name: pod})
	}
	return all
}

// Within names the steps and assignments of one namespace.
func (x *Index) Within(namespace string) Changes {
	all := NewChanges()
	if n := x.namespaces[namespace]; n != nil {
		for name, st := range n.steps {
			all.Steps.Insert(n.key(name))
			for _, g := range st.groups {
				for _, pod := range g.pods {
					all.Pods.Insert(n.key(pod))
				}
			}
			if st.oneToOne() {
				for _, src := range st.members {
					all.Pods.Insert(n.key(n.podName(st, src.name)))
				}
			}
		}
	}
	return all
}

// Size returns the number of assignments. It may be read while the index is unsettled.
func (x *Index) Size() int { return len(x.assignments) }

// Objects returns how many sources and steps a namespace has, outputs that do not exist yet included.
func (x *Index) Objects(namespace string) int {
	if n := x.namespaces[namespace]; n != nil {
		return len(n.sources) + len(n.steps)
	}
	return 0
}

// Outputs returns how many outputs of a step are stored.
func (x *Index) Outputs(step types.NamespacedName) int {
	if n := x.namespaces[step.Namespace]; n != nil {
		return len(n.stepsMade[step.Name])
	}
	return 0
}

// Step returns a step and the number of sources that it takes, or nil.
func (x *Index) Step(key types.NamespacedName) (step *spec.Step, matched int) {
	if n := x.namespaces[key.Namespace]; n != nil && n.steps[key.Name] != nil {
		st := n.steps[key.Name]
		return st.spec, st.matched
	}
	return nil, 0
}

// Assignment returns the assignment of a pod, or nil. The caller must not change its maps or outputs.
func (x *Index) Assignment(pod string) *pb.Assignment {
	a := x.assignments[pod]
	if a == nil {
		return nil
	}
	since := a.spec.Created
	message := &pb.Assignment{
		Namespace: a.spec.Namespace,
		Step:      a.spec.Name,
		Pod:       pod,
		Outputs:   slices.Clone(a.outputs),
		Origin:    &pb.Origin{Lineage: a.input.With(a.spec.Name)},
		Hold:      a.hold,

		InputsDigest: a.inputsDigest(),
	}
	if a.seen == nil {
		message.Group, message.Shard = a.group.name, int32(a.shard)
	} else {
		message.Source = a.seen.proto(a.spec.Namespace)
		message.Origin.Root = a.seen.root
		if a.seen.stored != nil && a.seen.stored.Created.After(since) {
			since = a.seen.stored.Created
		}
	}
	message.Since = timestamppb.New(since)
	return message
}

// Inputs returns the stored, valid sources that a pod reads, in no order. known is false if the
// pod may belong to a step that is held, so that its inputs cannot be told.
func (x *Index) Inputs(pod string) (inputs []*pb.Source, known bool) {
	a := x.assignments[pod]
	switch {
	case a == nil:
		return nil, !x.mayBeHeld(pod)
	case Frozen(a.hold):
		return nil, false
	case a.hold != pb.Hold_HOLD_UNSPECIFIED:
		return nil, true
	case a.seen != nil:
		return []*pb.Source{a.seen.proto(a.spec.Namespace)}, true
	}
	st := x.namespaces[a.spec.Namespace].steps[a.spec.Name]
	for _, src := range a.group.shard(a.shard).members {
		if st.holdOf(src.view) == pb.Hold_HOLD_UNSPECIFIED {
			inputs = append(inputs, src.view.proto(a.spec.Namespace))
		}
	}
	return inputs, true
}

func (x *Index) mayBeHeld(pod string) bool {
	for _, n := range x.namespaces {
		for name, st := range n.steps {
			if st.spec.Held() && names.MayBelongTo(pod, x.podPrefix, name) {
				return true
			}
		}
	}
	return false
}

// Source returns a stored source, or nil.
func (x *Index) Source(key types.NamespacedName) *pb.Source {
	if n := x.namespaces[key.Namespace]; n != nil && n.sources[key.Name] != nil && n.sources[key.Name].stored != nil {
		return n.sources[key.Name].asStored()
	}
	return nil
}

// Consumed reports whether any step takes a source.
func (x *Index) Consumed(key types.NamespacedName) bool {
	n := x.namespaces[key.Namespace]
	return n != nil && n.sources[key.Name] != nil && len(n.sources[key.Name].steps) > 0
}

// scope returns one namespace or, given "", all.
func (x *Index) scope(name string) map[string]*namespace {
	if name == "" {
		return x.namespaces
	}
	if n := x.namespaces[name]; n != nil {
		return map[string]*namespace{name: n}
	}
	return nil
}

// Steps names the steps of a namespace. As in the following, "" stands for all.
func (x *Index) Steps(namespace string) (keys []types.NamespacedName) {
	for _, n := range x.scope(namespace) {
		for name := range n.steps {
			keys = append(keys, n.key(name))
		}
	}
	return keys
}

// Matches yields every stored source, with the steps that take it.
func (x *Index) Matches(namespace string) iter.Seq[*pb.Match] {
	return func(yield func(*pb.Match) bool) {
		for _, n := range x.scope(namespace) {
			for _, src := range n.sources {
				if src.stored != nil && !yield(n.match(src, src.asStored(), pb.Hold_HOLD_UNSPECIFIED)) {
					return
				}
			}
		}
	}
}

// Planned yields every output that does not exist yet, with the steps that will take it.
func (x *Index) Planned(namespace string) iter.Seq[*pb.Match] {
	return func(yield func(*pb.Match) bool) {
		for _, n := range x.scope(namespace) {
			for _, src := range n.sources {
				if src.stored == nil && src.view != nil && !yield(n.match(src, src.view.proto(n.name), pb.Hold_HOLD_SOURCE_MISSING)) {
					return
				}
			}
		}
	}
}

// Kept yields what each step that is held was taking until then, as its pods go on reading that.
func (x *Index) Kept(namespace string) iter.Seq[*pb.Match] {
	return func(yield func(*pb.Match) bool) {
		for _, n := range x.scope(namespace) {
			for name, st := range n.steps {
				for source, pod := range st.kept {
					if !yield(&pb.Match{Source: &pb.Source{Namespace: n.name, Name: source}, Steps: []string{name}, Pods: []string{pod}}) {
						return
					}
				}
			}
		}
	}
}

func (src *source) asStored() *pb.Source {
	stored := &view{derivation: derivation{Traits: src.stored.Traits, name: src.name}, stored: src.stored}
	return stored.proto(src.stored.Namespace)
}

// match names the steps that take a source with just that hold.
func (n *namespace) match(src *source, described *pb.Source, hold pb.Hold) *pb.Match {
	match := &pb.Match{Source: described}
	for _, st := range slices.SortedFunc(slices.Values(src.steps), byName) {
		if st.holdOf(src.view) == hold {
			match.Steps, match.Pods = append(match.Steps, st.spec.Name), append(match.Pods, n.podFor(st, src.view))
		}
	}
	return match
}

// podFor names the pod in which the step reads the source.
func (n *namespace) podFor(st *step, seen *view) string {
	if st.oneToOne() {
		return n.podName(st, seen.name)
	}
	return n.shardName(st, st.spec.GroupOf(seen.Labels), ShardOf(seen.name, st.spec.Shards))
}

func (seen *view) proto(namespace string) *pb.Source {
	message := &pb.Source{Namespace: namespace, Name: seen.name, Labels: seen.Labels}
	if stored := seen.stored; stored != nil {
		message.Url, message.Ready, message.Producer = stored.URL, stored.Ready, stored.Producer
		message.ValidationError, message.SecretName = stored.Problems.String(), stored.SecretName
	} else {
		message.Producer = &pb.Producer{Step: seen.step, Pod: seen.pod}
	}
	return message
}
