package match_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"bitflow.com/bitflow/libs/analysis/names"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tests/fixture"
)

type (
	steps   = []*fixture.StepBuilder
	sources = []*fixture.SourceBuilder
)

func merging(name string) *fixture.StepBuilder {
	return fixture.Step(name).Type(apiv1.AllToOne).Output("out", "kind", name)
}

// stage takes the sources of one kind, and offers one of the kind that has its name.
func stage(name, takes string) *fixture.StepBuilder {
	return fixture.Step(name).Takes("kind", takes).Output("out", "kind", name)
}

func chain(length int) steps {
	all := steps{stage("s1", "raw")}
	for i := 2; i <= length; i++ {
		all = append(all, stage(fmt.Sprint("s", i), fmt.Sprint("s", i-1)))
	}
	return all
}

func podOf(step, source string) string { return names.Pod("", fixture.Namespace, step, source) }

func (w *world) mustRun(t *testing.T) *world {
	t.Helper()
	if !w.run() {
		t.Fatal("the outputs never stop changing")
	}
	return w
}

// flows describes each pod as "step < what it reads", naming an output by its step.
func (w *world) flows() []string {
	var flows []string
	for _, o := range w.outcomes() {
		for i, input := range o.Inputs {
			if producer := w.sources[key(input)].Producer; producer != nil {
				o.Inputs[i] = producer.GetStep()
			}
		}
		slices.Sort(o.Inputs)
		flows = append(flows, o.Step+" < "+strings.Join(o.Inputs, " "))
	}
	slices.Sort(flows)
	return flows
}

func TestCyclesSettle(t *testing.T) {
	ring := steps{merging("a").Takes("kind", "d"), merging("b").Takes("kind", "a"), merging("c").Takes("kind", "b"), merging("d").Takes("kind", "c")}
	for name, c := range map[string]struct {
		steps   steps
		sources sources
		want    []string
	}{
		"a step does not take its own output": {
			steps{stage("a", "*")}, sources{fixture.Source("s", "kind", "raw")}, []string{"a < s"},
		},
		"of two all-to-one steps that match everything, the first by name takes the other's output": {
			steps{merging("b"), merging("a")}, sources{fixture.Source("s", "kind", "raw")}, []string{"a < b s", "b < s"},
		},
		"a ring of four that is fed at one step is cut before that step": {
			ring, sources{fixture.Source("s", "kind", "b")}, []string{"a < d", "b < a", "c < s", "d < c"},
		},
		"a ring of four that is fed everywhere is cut before the last name": {
			ring,
			sources{fixture.Source("s", "kind", "a"), fixture.Source("t", "kind", "b"), fixture.Source("u", "kind", "c"), fixture.Source("v", "kind", "d")},
			[]string{"a < d v", "b < a s", "c < b t", "d < u"},
		},
		"a ring that nothing feeds has no pods": {ring, nil, nil},
		"a ring is cut though it leads through a one-to-one step": {
			steps{merging("a").Takes("kind", "b"), stage("x", "a"), merging("b").Takes("kind", "x")},
			sources{fixture.Source("s", "kind", "b"), fixture.Source("t", "kind", "x")},
			[]string{"a < b s", "b < t", "x < a"},
		},
		"a step named 1 is not mistaken for the depth 1": {
			steps{stage("a", "raw"), stage("1", "a")}, sources{fixture.Source("s", "kind", "raw")}, []string{"1 < a", "a < s"},
		},
		"a step named 1 does not take its own output": {
			steps{stage("1", "*")}, sources{fixture.Source("s", "kind", "raw")}, []string{"1 < s"},
		},
		"a step is remembered after a merge has dropped its label": {
			steps{stage("a", "*"), merging("m")}, sources{fixture.Source("s", "kind", "raw")}, []string{"a < s", "m < a s"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := worldOf(c.steps, c.sources...).mustRun(t)
			if diff := cmp.Diff(c.want, w.flows()); diff != "" {
				t.Errorf("flows (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAnOutputThatLingersInARingDoesNotKeepTheIndexFlipping(t *testing.T) {
	w := worldOf(steps{merging("a").Takes("in", "a"), fixture.Step("x").Takes("kind", "*").Output("out", "in", "c").Linger("1m")},
		fixture.Source("s", "in", "a"), fixture.Source("t", "kind", "raw")).mustRun(t)
	// Once a takes c's output, x is upstream of a, and loses its pod behind a. If that pod's output
	// lingered, a would be upstream of c, and could not take c's output.
	w.setStep(fixture.Step("c").Type(apiv1.AllToOne).Takes("in", "c").Output("out", "in", "a").Read())
	want := []string{"a < c s", "c < x", "x < t"}
	if diff := cmp.Diff(want, w.mustRun(t).flows()); diff != "" {
		t.Errorf("flows (-want +got):\n%s", diff)
	}
	w.deleteSource(key("unknown"))
	if changes := w.index.Settle(); len(changes.Pods) > 0 {
		t.Errorf("an edit that changes nothing changed %v", changes.Pods)
	}
}

func TestAnOutputCannotClaimThePodOfItsOwnConsumer(t *testing.T) {
	source := fixture.Source("s", "kind", "raw").Read()
	source.Producer = &pb.Producer{Step: "lingers", Pod: podOf("a", "s")}
	w := worldOf(steps{stage("a", "raw"), stage("lingers", "none").Linger("1m")})
	w.setSource(source)
	if w.index.Settle(); w.index.Size() != 0 {
		t.Errorf("an orphan got the pods %v", w.flows())
	}
}

func TestTenStepsThatTakeEachOthersOutputsUnfoldOnlyAsPodsStart(t *testing.T) {
	var all steps
	for i := range 10 {
		all = append(all, stage(strconv.Itoa(i), "*"))
	}
	w := worldOf(all, fixture.Source("s", "kind", "raw"))
	// Ten pods read the source, and nine wait for the output of each. In full there would be 9,864,100.
	if got, want := w.index.Size(), 10+10*9; got != want {
		t.Errorf("got %d assignments, want %d", got, want)
	}
}

func TestAPipelineEndsAtTheDepthLimit(t *testing.T) {
	last := fmt.Sprint("s", spec.MaxDepth)
	all := append(chain(spec.MaxDepth+2), fixture.Step("sink").Takes("kind", last), merging("merge").Takes("kind", last))
	want := map[string]pb.Hold{"sink": pb.Hold_HOLD_UNSPECIFIED, "merge": pb.Hold_HOLD_TOO_DEEP, "s33": pb.Hold_HOLD_TOO_DEEP}
	for _, step := range chain(spec.MaxDepth) {
		want[step.Name] = pb.Hold_HOLD_UNSPECIFIED
	}
	got := map[string]pb.Hold{}
	for _, o := range worldOf(all, fixture.Source("s", "kind", "raw")).mustRun(t).outcomes() {
		got[o.Step] = o.Hold
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("holds (-want +got):\n%s", diff)
	}
}

func TestAnEditOfOneSourceTouchesOnlyItsChain(t *testing.T) {
	var many sources
	for i := range 200 {
		many = append(many, fixture.Source(fmt.Sprint("s", i), "kind", "raw", "host", strconv.Itoa(i)))
	}
	w := worldOf(append(chain(3), merging("merge").Takes("kind", "s3"), stage("after", "merge"), stage("idle", "none")), many...).mustRun(t)
	for _, c := range []struct {
		name string
		edit func()
		want int
	}{
		{"a new URL touches its consumer", func() { w.setSource(many[0].URL("tcp://moved.invalid:1").Read()) }, 1},
		{"a new label touches the chain up to the merge", func() { w.setSource(fixture.Source("s1", "kind", "raw", "a", "b").Read()) }, 3},
		{"a new source touches its new chain", func() { w.setSource(fixture.Source("new", "kind", "raw").Read()) }, 3},
		{"a deletion touches its chain", func() { w.deleteSource(key("s2")) }, 3},
		{"a source that no step takes touches nothing", func() { w.setSource(fixture.Source("other", "kind", "other").Read()) }, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.edit()
			if changes := w.index.Settle(); len(changes.Pods) != c.want || changes.Steps.Has(key("idle")) {
				t.Errorf("got changes %v, want %d pods and no idle step", changes, c.want)
			}
		})
	}
}

func TestConsumersAreKept(t *testing.T) {
	first := podOf("s1", "s")
	second := podOf("s2", names.Output(first, "out"))
	wide := chain(2)
	for i := range 70 {
		wide = append(wide, stage(fmt.Sprint("beside", i), "raw"))
	}
	deleteOutput := func(w *world) { w.deleteSource(key(names.Output(first, "out"))) }
	deleteSource := func(w *world) { w.deleteSource(key("s")) }
	for name, c := range map[string]struct {
		steps steps
		edit  func(*world)
		want  bool
	}{
		"when an output is deleted by hand":      {chain(2), deleteOutput, true},
		"when one of 71 such outputs is deleted": {wide, deleteOutput, true},
		"when the step upstream turns invalid":   {chain(2), func(w *world) { w.setStep(stage("s1", "raw").Type("bad").Read()) }, true},
		"when the source turns invalid":          {chain(2), func(w *world) { w.setSource(fixture.Source("s", "kind", "raw").URL("bad").Read()) }, true},
		"while the pod upstream lingers":         {steps{stage("s1", "raw").Linger("1m"), stage("s2", "s1")}, deleteSource, true},
		"not when the source is deleted":         {chain(2), deleteSource, false},
		"not when the step upstream is deleted":  {chain(2), func(w *world) { w.deleteStep(key("s1")) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := worldOf(c.steps, fixture.Source("s", "kind", "raw")).mustRun(t)
			c.edit(w)
			w.index.Settle()
			if got := w.index.Assignment(second) != nil; got != c.want {
				t.Errorf("the consumer is assigned: %t, want %t", got, c.want)
			}
		})
	}
}

func TestTheInputsOfAnInvalidStepAreUnknownAndNotEmpty(t *testing.T) {
	w := worldOf(steps{merging("m").Type("bad")}, fixture.Source("s", "kind", "raw"))
	for pod, want := range map[string]bool{podOf("m", ""): false, podOf("other", ""): true} {
		if inputs, known := w.index.Inputs(pod); known != want || inputs != nil {
			t.Errorf("Inputs(%s) = %v, %t, want none, %t", pod, inputs, known, want)
		}
	}
}
