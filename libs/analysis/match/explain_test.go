package match_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tests/fixture"
)

func (w *world) ask(t *testing.T, step, source string) *pb.ExplainMatchResponse {
	t.Helper()
	question, err := w.index.Ask(key(step), source)
	if err != nil {
		t.Fatal(err)
	}
	return question()
}

func TestExplanations(t *testing.T) {
	w := worldOf([]*fixture.StepBuilder{
		fixture.Step("detect").Takes("role", "database").Takes("zone", "east").Output("out", "stage", "scored"),
		fixture.Step("alert").Takes("stage", "scored"),
		fixture.Step("caches").Takes("role", "cache"),
		fixture.Step("typo").Takes("role", "databse"),
	},
		fixture.Source("right", "role", "database", "zone", "east"),
		fixture.Source("two-slips", "role", "Database", "Zone", "east"),
		fixture.Source("elsewhere", "role", "Database", "zone", "north"),
	)
	for name, test := range map[string]struct {
		step, source string
		want         []string
	}{
		"a source is near if each rule fails by a slip":       {"detect", "", []string{"detect nearly takes two-slips: 2"}},
		"a source names its steps, and those that nearly are": {"", "right", []string{"detect takes it", "typo nearly takes right: 1"}},
	} {
		answer := w.ask(t, test.step, test.source)
		var got []string
		for _, taker := range answer.GetTakers() {
			got = append(got, taker.GetStep()+" takes it")
		}
		for _, miss := range answer.GetNearMisses() {
			got = append(got, fmt.Sprintf("%s nearly takes %s: %d", miss.GetStep(), miss.GetSource(), len(miss.GetChecks())))
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}

	if check := w.ask(t, "alert", "").GetChecks()[0]; !check.GetHolds() || check.GetEvidence() != "0 of 3 sources pass, and 1 more once their pods run" {
		t.Errorf("the selector of a step behind a pod that has not started: %v", check)
	}
	if check := w.ask(t, "caches", "").GetChecks()[0]; check.GetHolds() {
		t.Errorf("a selector that nothing will pass: %v", check)
	}
}

func TestEveryNearMissIsCounted(t *testing.T) {
	var sources []*fixture.SourceBuilder
	for i := range 11000 {
		sources = append(sources, fixture.Source(fmt.Sprint("a-", i), "role", "cache"))
	}
	for i := range 1200 {
		sources = append(sources, fixture.Source(fmt.Sprint("z-", i), "role", "Database"))
	}
	answer := worldOf([]*fixture.StepBuilder{fixture.Step("s").Takes("role", "database")}, sources...).ask(t, "s", "")
	if found, listed := answer.GetNearMissesFound(), len(answer.GetNearMisses()); found != 1200 || listed != 1000 {
		t.Errorf("%d are found and %d listed, want 1200 and 1000", found, listed)
	}
}

func TestAStepIsExplainedWithoutALookAtSourcesThatAreNowhereNear(t *testing.T) {
	var sources []*fixture.SourceBuilder
	for i, role := range []string{"database", "Database", "databse", "cache", "cache", "cache", "queue"} {
		sources = append(sources, fixture.Source(fmt.Sprint("s", i), "role", role, "zone", "east"))
	}
	w := worldOf([]*fixture.StepBuilder{
		fixture.Step("slips").Takes("zone", "east").Takes("role", "database"), fixture.Step("list").Takes("role", "queue,broker"),
	}, append(sources, fixture.Source("key", "Role", "database", "zone", "east"))...)
	for step, want := range map[string]struct{ suspects, near int }{"slips": {4, 3}, "list": {1, 1}} {
		answer, suspects := w.ask(t, step, ""), w.index.Suspects(key(step))
		if suspects != want.suspects || len(answer.GetNearMisses()) != want.near || !proto.Equal(answer, w.index.SurveyOneByOne(key(step))) {
			t.Errorf("%s: it looks at %d sources, and says %v; want %+v", step, suspects, answer, want)
		}
	}
}

func TestAnInvalidStepIsStillKnownToReadItsSources(t *testing.T) {
	merge := func() *fixture.StepBuilder {
		return fixture.Step("merge").Type(apiv1.AllToOne).Takes("role", "database")
	}
	w := worldOf([]*fixture.StepBuilder{merge()}, fixture.Source("a", "role", "database"))
	pod := w.ask(t, "merge", "a").GetPod()
	for _, cause := range []string{"one mistake", "another"} {
		broken := *merge().Read()
		broken.Invalid = cause
		w.setStep(&broken)
		w.index.Settle()
		if kept := slices.Collect(w.index.Kept("")); len(kept) != 1 || kept[0].GetPods()[0] != pod || w.ask(t, "merge", "a").GetPod() != pod {
			t.Errorf("after %s, it keeps %v, want pod %s", cause, kept, pod)
		}
	}
	w.setStep(merge().Read())
	w.index.Settle()
	if kept := slices.Collect(w.index.Kept("")); len(kept) > 0 {
		t.Errorf("once it is valid, it keeps %v", kept)
	}
}
