package match_test

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"bitflow.com/bitflow/libs/analysis/names"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tests/fixture"
)

// A failure prints the seed that repeats it with -rapid.seed. -rapid.checks makes the run longer.
func TestIndexAgreesWithBruteForce(t *testing.T) {
	one, all := apiv1.OneToOne, apiv1.AllToOne
	for name, given := range map[string]scenario{
		"all-to-one steps form rings": {stepTypes: []apiv1.StepType{all, all, all, one, one, apiv1.Singleton}, rings: true},
		"outputs linger":              {stepTypes: []apiv1.StepType{one, one, one, all, apiv1.Singleton}, linger: true},
		"outputs linger among rings":  {stepTypes: []apiv1.StepType{all, all, one, one, apiv1.Singleton}, rings: true, linger: true},
	} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			e := &editor{world: newWorld(), scenario: given, pods: map[string]*pb.Assignment{}, matched: map[types.NamespacedName]stepState{}}
			for range 4 {
				e.editStep(t)
				e.editSource(t)
			}
			t.Repeat(map[string]func(*rapid.T){
				"edit": func(t *rapid.T) {
					for range rapid.IntRange(1, 3).Draw(t, "edits") {
						pick(t, e.editStep, e.editStep, e.editSource, e.editSource, e.removeStep, e.removeSource, e.tamper, e.scale)(t)
					}
				},
				"store outputs": e.storeOutputs,
				"":              e.check,
			})
			e.checkExplanations(t)
			e.checkSurveys(t)
			if e.exact() {
				e.checkAnotherOrder(t)
			}
			e.checkNothingLeaks(t)
		}))
	}
}

type scenario struct {
	stepTypes []apiv1.StepType
	// rings allows more than one all-to-one step. linger allows steps to linger, and sources that are
	// invalid or too deep, which keeps outputs in the same way.
	rings, linger bool
}

// exact reports whether the objects leave just one stable result. An output that lingers in a ring
// can keep its own step from the input that would end the lingering.
func (s scenario) exact() bool { return !s.rings || !s.linger }

// editor makes random edits, and mirrors the index by the changes that it reports.
type editor struct {
	*world
	scenario
	pods    map[string]*pb.Assignment
	matched map[types.NamespacedName]stepState
}

type stepState struct {
	step    *spec.Step
	matched int
}

var namespaces = []string{"default", "other"}

func pick[T any](t *rapid.T, choices ...T) T {
	return choices[rapid.IntRange(0, len(choices)-1).Draw(t, "choice")]
}

func rarely(t *rapid.T) bool { return rapid.IntRange(0, 9).Draw(t, "rarely") == 5 }

func drawNamespace(t *rapid.T) string {
	if rarely(t) {
		return namespaces[1]
	}
	return namespaces[0]
}

func drawLabel(t *rapid.T) (key, value string) {
	return pick(t, "kind", "kind", "key", "zone"), pick(t, "x", "y", "xy", "")
}

func drawSelector(t *rapid.T) apiv1.Selector {
	key, value := drawLabel(t)
	return pick(t,
		apiv1.Selector{Key: key, Value: value},
		apiv1.Selector{Key: pick(t, key, "k*", "*"), Value: pick(t, "*", "x*", "*y"), Check: apiv1.CheckWildcard},
		apiv1.Selector{Key: key, Value: value, Check: apiv1.CheckExact},
		apiv1.Selector{Key: pick(t, "^k", "n", "depth"), Value: pick(t, "x|1", "^y", "", "(?i)XY", "^.$"), Check: apiv1.CheckRegex},
		apiv1.Selector{Key: pick(t, key, apiv1.LabelDepth), Check: apiv1.CheckPresent},
		apiv1.Selector{Key: pick(t, key, apiv1.LabelDepth), Check: apiv1.CheckAbsent},
		apiv1.Selector{Key: key, Values: []string{value, "y"}, Check: pick(t, apiv1.CheckIn, apiv1.CheckNotIn)},
	)
}

func (e *editor) editStep(t *rapid.T) {
	b := fixture.Step(pick(t, "a", "b", "c", "d", "1")).In(drawNamespace(t)).Type(pick(t, e.stepTypes...))
	if !e.rings && b.Spec.Type == apiv1.AllToOne {
		b.Name = "a"
	}
	for range pick(t, 1, 1, 0, 2) {
		if b.Spec.Type != apiv1.Singleton {
			b.Spec.Ingest = append(b.Spec.Ingest, drawSelector(t))
		}
	}
	if b.Spec.Type != apiv1.Singleton && pick(t, false, false, true) {
		b.Spec.Where = pick(t, slices.Sorted(maps.Keys(expressions))...)
	}
	if b.Spec.Type == apiv1.AllToOne {
		b.Spec.GroupBy = pick(t, nil, nil, []string{"kind"}, []string{"zone", "kind"})
		b.Shards(pick[int32](t, 1, 1, 2, 3))
	}
	b.Status.Shards, b.Spec.Agent = pick[int32](t, 0, 0, 0, 2, 3), rapid.Bool().Draw(t, "agent")
	for _, name := range []string{"out", "more"}[:pick(t, 1, 1, 1, 0, 2)] {
		key, value := drawLabel(t)
		b.Output(name, key, value)
	}
	if e.linger && rapid.Bool().Draw(t, "linger") {
		b.Linger("1m")
	}
	if rarely(t) {
		b.Spec.Ingest = append(b.Spec.Ingest, apiv1.Selector{Key: "(", Check: apiv1.CheckRegex})
	} else if rarely(t) {
		b.DeletionTimestamp = new(metav1.Unix(1, 0))
	}
	t.Logf("step %s/%s: %s %v where %s by %v, outputs %v, linger %v, deleted %v",
		b.Namespace, b.Name, b.Spec.Type, b.Spec.Ingest, b.Spec.Where, b.Spec.GroupBy, b.Spec.Outputs, b.Spec.Linger, b.DeletionTimestamp)
	step := b.Read()
	t.Logf("it has %d shards, and keeps %d", step.Shards, step.KeptShards)
	e.setStep(step)
}

// scale changes nothing but the shards of a step.
func (e *editor) scale(t *rapid.T) {
	for _, key := range sortedKeys(e.steps) {
		if step := *e.steps[key]; !step.Held() && step.Spec.Type == apiv1.AllToOne && rapid.Bool().Draw(t, "scale") {
			step.Shards = pick(t, 1, 2, 3)
			step.KeptShards = max(step.Shards, pick(t, 0, step.KeptShards))
			t.Logf("scale %s to %d shards, keeping %d", key, step.Shards, step.KeptShards)
			e.setStep(&step)
		}
	}
}

func (e *editor) editSource(t *rapid.T) {
	b := fixture.Source(pick(t, "s", "t", "u")).In(drawNamespace(t)).URL(pick(t, "tcp://one.invalid:1", "tcp://two.invalid:2"))
	for range pick(t, 1, 2, 3) {
		key, value := drawLabel(t)
		b.Labels[key] = value
	}
	switch {
	case e.linger && rarely(t):
		b.Labels[apiv1.LabelDepth] = "abc"
	case e.linger && pick(t, false, false, true):
		b.Labels[apiv1.LabelDepth] = pick(t, "29", "30", "31", "32")
	case rarely(t):
		b.Labels["bitflow-pipeline-1"] = "a"
	}
	t.Logf("source %s/%s: %v", b.Namespace, b.Name, b.Labels)
	e.setSource(b.Read())
}

func (e *editor) removeStep(t *rapid.T) {
	key := pick(t, append(sortedKeys(e.steps), key("unknown"))...)
	t.Logf("remove step %s", key)
	e.deleteStep(key)
}

func (e *editor) removeSource(t *rapid.T) {
	key := pick(t, append(sortedKeys(e.sources), key("unknown"))...)
	t.Logf("remove source %s", key)
	e.deleteSource(key)
}

// storeOutputs writes the outputs of some pods, as a pipeline manager does that is behind with the others.
func (e *editor) storeOutputs(t *rapid.T) {
	pods := slices.Sorted(maps.Keys(e.pods))
	for i := 0; len(pods) > 0 && i < 8; i++ {
		for _, output := range outputsOf(e.pods[pick(t, pods...)]) {
			t.Logf("store %s: %v", output.Name, output.Annotations[apiv1.AnnotationLineage])
			e.setSource(spec.ReadSource(output))
		}
	}
}

// tamper edits an output by hand, or puts another's source in its way. It spares the outputs that
// follow from an all-to-one step, as the order of those steps is meant to take no notice.
func (e *editor) tamper(t *rapid.T) {
	for _, pod := range slices.Sorted(maps.Keys(e.pods)) {
		a := e.pods[pod]
		if root := a.GetOrigin().GetRoot(); root == "" || strings.HasPrefix(root, names.OutputPrefix) || len(a.GetOutputs()) == 0 || rarely(t) {
			continue
		}
		output := outputsOf(a)[0]
		switch pick(t, "invalid", "relabelled", "foreign") {
		case "invalid":
			if e.linger {
				output.Spec.URL = "nonsense"
			}
		case "relabelled":
			output.Labels = fixture.Labels(drawLabel(t))
		case "foreign":
			output.OwnerReferences = nil
		}
		t.Logf("tamper: %+v", output)
		e.setSource(spec.ReadSource(output))
		return
	}
}

func (e *editor) check(t *rapid.T) {
	t.Log("settle")
	e.checkMirror(t)
	got := e.outcomes()
	holds := map[string]pb.Hold{}
	for pod, o := range got {
		holds[pod] = o.Hold
	}

	want := map[string]outcome{}
	for _, namespace := range namespaces {
		m := &model{namespace: namespace, stored: map[string]*spec.Source{}, holds: holds}
		if !e.exact() {
			m.released = e.index.Released(namespace)
		}
		for _, key := range sortedKeys(e.steps) {
			if key.Namespace == namespace {
				m.steps = append(m.steps, e.steps[key])
			}
		}
		for key, source := range e.sources {
			if key.Namespace == namespace {
				m.stored[key.Name] = source
			}
		}
		maps.Copy(want, m.solve())
		e.checkMatches(t, m)
	}
	if !reflect.DeepEqual(want, got) {
		t.Fatalf("assignments (-model +index):\n%s", cmp.Diff(want, got))
	}
	e.checkNoRecursion(t)
}

// checkExplanations expects every check to hold exactly for the pairs that match.
func (e *editor) checkExplanations(t *rapid.T) {
	for match := range e.index.Matches("") {
		source := match.GetSource()
		for key := range e.steps {
			if key.Namespace != source.GetNamespace() {
				continue
			}
			question, err := e.index.Ask(key, source.GetName())
			if err != nil {
				t.Fatal(err)
			}
			answer := question()
			holds := !slices.ContainsFunc(answer.GetChecks(), func(check *pb.Check) bool { return !check.GetHolds() })
			if taken := slices.Contains(match.GetSteps(), key.Name); taken && !holds || holds && e.pods[answer.GetPod()] == nil {
				t.Fatalf("step %s takes %s: %t, but the explanation is %v", key, source.GetName(), taken, answer)
			}
		}
	}
}

func (e *editor) checkSurveys(t *rapid.T) {
	for key := range e.steps {
		question, err := e.index.Ask(key, "")
		if err != nil {
			t.Fatal(err)
		}
		if want, got := e.index.SurveyOneByOne(key), question(); want != nil && !proto.Equal(want, got) {
			t.Fatalf("step %s is explained as %v, want %v", key, got, want)
		}
	}
}

func (e *editor) checkMirror(t *rapid.T) {
	changes := e.index.Settle()
	for pod := range changes.Pods {
		if e.pods[pod.Name] = e.index.Assignment(pod.Name); e.pods[pod.Name] == nil {
			delete(e.pods, pod.Name)
		}
	}
	for key := range changes.Steps {
		step, matched := e.index.Step(key)
		if e.matched[key] = (stepState{step, matched}); step == nil {
			delete(e.matched, key)
		}
	}
	if len(e.pods) != e.index.Size() || len(e.matched) != len(e.steps) {
		t.Fatalf("the mirror has %d pods and %d steps, want %d and %d", len(e.pods), len(e.matched), e.index.Size(), len(e.steps))
	}
	for pod, mirrored := range e.pods {
		if want := e.index.Assignment(pod); !proto.Equal(want, mirrored) {
			t.Fatalf("the mirror has %v, want %v", mirrored, want)
		}
	}
	for key, step := range e.steps {
		if _, matched := e.index.Step(key); e.matched[key] != (stepState{step, matched}) {
			t.Fatalf("the mirror has missed a change of step %s", key)
		}
	}
}

func (e *editor) checkMatches(t *rapid.T, m *model) {
	counts, takers := map[string]int{}, map[string][]string{}
	for _, o := range m.pods {
		for _, input := range o.Inputs {
			counts[o.Step]++
			takers[input] = append(takers[input], o.Step)
		}
	}
	for _, step := range m.steps {
		if _, got := e.index.Step(types.NamespacedName{Namespace: m.namespace, Name: step.Name}); got != counts[step.Name] {
			t.Fatalf("step %s matches %d sources, want %d", step.Name, got, counts[step.Name])
		}
	}
	listed := 0
	for match := range e.index.Matches("") {
		if source := match.GetSource(); source.GetNamespace() == m.namespace {
			listed++
			if want := slices.Sorted(slices.Values(takers[source.GetName()])); !slices.Equal(want, match.GetSteps()) {
				t.Fatalf("source %s is taken by %v, want %v", source.GetName(), match.GetSteps(), want)
			}
			for _, pod := range match.GetPods() {
				if !slices.Contains(m.pods[pod].Inputs, source.GetName()) {
					t.Fatalf("source %s is said to be read by pod %s, which reads %v", source.GetName(), pod, m.pods[pod].Inputs)
				}
			}
		}
	}
	if listed != len(m.stored) {
		t.Fatalf("%d sources are listed, want %d", listed, len(m.stored))
	}
}

// checkNoRecursion follows the data from pod to pod, and trusts no recorded lineage.
func (e *editor) checkNoRecursion(t *rapid.T) {
	upstream := map[string][]string{}
	var walk func(pod string) []string
	walk = func(pod string) []string {
		if steps, known := upstream[pod]; known || e.pods[pod] == nil {
			return steps
		}
		own := e.pods[pod].GetStep()
		upstream[pod] = []string{own}
		inputs, _ := e.index.Inputs(pod)
		for _, input := range inputs {
			if producer := input.GetProducer().GetPod(); len(e.pods[producer].GetOutputs()) > 0 {
				if slices.Contains(walk(producer), own) {
					t.Fatalf("pod %s reads %s, which has been through its step already", pod, input.GetName())
				}
				upstream[pod] = append(upstream[pod], upstream[producer]...)
			}
		}
		return upstream[pod]
	}
	for pod := range e.pods {
		walk(pod)
	}
}

// checkAnotherOrder is a restart of the matcher, which hears of the same objects in another order.
func (e *editor) checkAnotherOrder(t *rapid.T) {
	other := newWorld()
	var edits []func()
	for _, key := range sortedKeys(e.steps) {
		edits = append(edits, func() { other.setStep(e.steps[key]) })
	}
	for _, key := range sortedKeys(e.sources) {
		edits = append(edits, func() { other.setSource(e.sources[key]) })
	}
	settleOften := rapid.Bool().Draw(t, "settle often")
	for _, edit := range rapid.Permutation(edits).Draw(t, "order") {
		if edit(); settleOften {
			other.index.Settle()
		}
	}
	other.index.Settle()
	if want, got := e.outcomes(), other.outcomes(); !reflect.DeepEqual(want, got) {
		t.Fatalf("assignments (-before +after a restart):\n%s", cmp.Diff(want, got))
	}
	if want, got := e.index.Order(namespaces[0]), other.index.Order(namespaces[0]); !slices.Equal(want, got) {
		t.Fatalf("the merging steps are in the order %v, and after a restart %v", want, got)
	}
}

func (e *editor) checkNothingLeaks(t *rapid.T) {
	// An empty namespace is dropped whole, which would hide what it has leaked.
	e.setStep(fixture.Step("keeper").Type("invalid").Read())
	for _, source := range sortedKeys(e.sources) {
		e.deleteSource(source)
	}
	for _, step := range sortedKeys(e.steps) {
		if step.Name != "keeper" {
			e.deleteStep(step)
		}
	}
	e.checkMirror(t)
	if left := e.index.Leftovers(0, 1); left != nil {
		t.Fatalf("with one invalid step left, the index holds %v", left)
	}
	e.deleteStep(key("keeper"))
	e.checkMirror(t)
	if left := e.index.Leftovers(0, 0); left != nil {
		t.Fatalf("with nothing left, the index holds %v", left)
	}
}
