package match_test

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/analysis/lineage"
	"bitflow.com/bitflow/libs/analysis/match"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tests/fixture"
)

// world is a cluster's objects, and an index that is told of each edit.
type world struct {
	index   *match.Index
	steps   map[types.NamespacedName]*spec.Step
	sources map[types.NamespacedName]*spec.Source
}

func newWorld() *world {
	return &world{match.NewIndex(""), map[types.NamespacedName]*spec.Step{}, map[types.NamespacedName]*spec.Source{}}
}

// worldOf returns a settled world in which no pod has started.
func worldOf(steps []*fixture.StepBuilder, sources ...*fixture.SourceBuilder) *world {
	w := newWorld()
	for _, step := range steps {
		w.setStep(step.Read())
	}
	for _, source := range sources {
		w.setSource(source.Read())
	}
	w.index.Settle()
	return w
}

func key(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: fixture.Namespace, Name: name}
}

func sortedKeys[V any](objects map[types.NamespacedName]V) []types.NamespacedName {
	return slices.SortedFunc(maps.Keys(objects), func(a, b types.NamespacedName) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
}

func (w *world) setStep(step *spec.Step) {
	w.steps[types.NamespacedName{Namespace: step.Namespace, Name: step.Name}] = step
	w.index.SetStep(step)
}

func (w *world) setSource(source *spec.Source) {
	w.sources[types.NamespacedName{Namespace: source.Namespace, Name: source.Name}] = source
	w.index.SetSource(source)
}

func (w *world) deleteStep(key types.NamespacedName) {
	delete(w.steps, key)
	w.index.DeleteStep(key)
}

func (w *world) deleteSource(key types.NamespacedName) {
	delete(w.sources, key)
	w.index.DeleteSource(key)
}

func (w *world) assignments() []*pb.Assignment {
	var all []*pb.Assignment
	for _, pod := range sortedKeys(w.index.Everything().Pods) {
		all = append(all, w.index.Assignment(pod.Name))
	}
	return all
}

// outputsOf returns what the pipeline manager writes once the assignment's pod has an address.
func outputsOf(a *pb.Assignment) []*apiv1.BitflowSource {
	var sources []*apiv1.BitflowSource
	for _, output := range a.GetOutputs() {
		sources = append(sources, lineage.Source(a, output, lineage.StepOwner(a.GetStep(), "uid"), &lineage.Producer{Address: "192.0.2.1"}, nil))
	}
	return sources
}

// run starts every pod that nothing holds back and stores its outputs, until there are no more.
// It reports whether that came to an end.
func (w *world) run() bool {
	for range 2 * spec.MaxDepth {
		w.index.Settle()
		wrote := false
		for _, a := range w.assignments() {
			for _, object := range outputsOf(a) {
				output := spec.ReadSource(object)
				old := w.sources[types.NamespacedName{Namespace: output.Namespace, Name: output.Name}]
				if old == nil && a.GetHold() == pb.Hold_HOLD_UNSPECIFIED || old != nil && old.Producer != nil && !old.Equal(output.Traits) {
					w.setSource(output)
					wrote = true
				}
			}
		}
		if !wrote {
			return true
		}
	}
	return false
}

func (w *world) outcomes() map[string]outcome {
	pods := map[string]outcome{}
	for _, a := range w.assignments() {
		o := outcome{
			Step: a.GetStep(), Source: a.GetSource().GetName(), URL: a.GetSource().GetUrl(), Hold: a.GetHold(),
			Lineage: a.GetOrigin().GetLineage(), Outputs: map[string]map[string]string{},
		}
		_, shards, peers := w.index.Shards(a.GetPod())
		o.Shard, o.Shards, o.Peers = int(a.GetShard()), int(shards), peers
		for _, output := range a.GetOutputs() {
			o.Outputs[output.GetName()] = output.GetLabels()
		}
		inputs, _ := w.index.Inputs(a.GetPod())
		for _, input := range inputs {
			o.Inputs = append(o.Inputs, input.GetName())
		}
		slices.Sort(o.Inputs)
		pods[a.GetPod()] = o
	}
	return pods
}
