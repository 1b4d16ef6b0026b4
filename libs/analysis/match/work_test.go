package match_test

import (
	"fmt"
	"runtime"
	"testing"

	"bitflow.com/bitflow/libs/analysis/match"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/fixture"
)

// fleet has teams of five steps and 500 sources, and a step that merges what all teams find.
func fleet(teams int) *match.Index {
	x := match.NewIndex("")
	x.SetStep(fixture.Step("all").Type(apiv1.AllToOne).Takes("stage", "team").Output("out", "stage", "all").Read())
	for team := range teams {
		step := func(name, stage string) *fixture.StepBuilder {
			return fixture.Step(fmt.Sprint(name, team)).Takes("stage", stage).Takes("team", fmt.Sprint(team))
		}
		racks := step("racks", "raw").Type(apiv1.AllToOne).Shards(2).Output("out", "stage", "rack")
		racks.Spec.GroupBy = []string{"rack"}
		for _, b := range (steps{
			racks, step("detect", "raw").Takes("tier", "gold"), step("archive", "raw").Type(apiv1.AllToOne),
			step("smooth", "rack").Output("out", "stage", "smooth"), step("team", "smooth").Type(apiv1.AllToOne).Output("out", "stage", "team"),
		}) {
			x.SetStep(b.Read())
		}
		for i := range 500 {
			x.SetSource(host(fmt.Sprint(team, "-", i), team, i%25, []string{"gold", "plain", "plain", "plain", "plain"}[i/100]))
		}
	}
	x.Settle()
	return x
}

func host(name string, team, rack int, tier string) *spec.Source {
	return fixture.Source(name, "stage", "raw", "team", fmt.Sprint(team), "rack", fmt.Sprint(rack), "tier", tier, "host", name).Read()
}

// workOf counts what an edit takes. It is the least of several, as a map grows now and then.
func workOf(x *match.Index, edit, undo func()) map[string]int {
	least := map[string]int{}
	for range 5 {
		var before, after runtime.MemStats
		compared, _ := x.Work()
		runtime.ReadMemStats(&before)
		edit()
		changes := x.Settle()
		runtime.ReadMemStats(&after)
		comparisons, _ := x.Work()
		for what, count := range map[string]int{
			"allocations": int(after.Mallocs - before.Mallocs), "bytes": int(after.TotalAlloc - before.TotalAlloc),
			"comparisons": comparisons - compared, "changes": len(changes.Pods) + len(changes.Steps),
		} {
			if known, ok := least[what]; !ok || count < known {
				least[what] = count
			}
		}
		undo()
		x.Settle()
	}
	return least
}

func TestAnEventTakesNoMoreWorkInANamespaceTenTimesTheSize(t *testing.T) {
	if testing.Short() {
		t.Skip("it indexes 100,000 sources")
	}
	small, large := fleet(20), fleet(200)
	for name, c := range map[string]struct {
		rack    int
		deleted bool
	}{"a new source": {3, false}, "a deletion": {3, true}, "a new group": {99, false}, "the end of a group": {99, true}} {
		source := host("new", 7, c.rack, "gold")
		measure := func(x *match.Index) map[string]int {
			edit, undo := func() { x.SetSource(source) }, func() { x.DeleteSource(key("new")) }
			if c.deleted {
				edit, undo = undo, edit
			}
			undo()
			x.Settle()
			return workOf(x, edit, undo)
		}
		few, many := measure(small), measure(large)
		t.Logf("%s: %v, and at ten times the size %v", name, few, many)
		for what := range few {
			if few["changes"] == 0 || float64(many[what]) > 1.3*float64(few[what]) {
				t.Errorf("%s takes %d %s, and %d at a tenth of the size", name, many[what], what, few[what])
			}
		}
	}
}

func TestARegexRunsOnceForALabelThatSourcesShare(t *testing.T) {
	const regexes, zones, sources = 40, 5, 1000
	w := newWorld()
	regex := func(name string, length int) {
		w.setStep(fixture.Step(name).Type(apiv1.AllToOne).Edit(func(s *apiv1.StepSpec) {
			s.Ingest = []apiv1.Selector{{Key: "^z", Value: fmt.Sprintf(`^\d{%d}$`, length), Check: apiv1.CheckRegex}}
		}).Read())
	}
	for i := range regexes {
		regex(fmt.Sprint("s", i), i+1)
	}
	for i := range sources {
		w.setSource(fixture.Source(fmt.Sprint(i), "zone", fmt.Sprint(i%zones), "host", fmt.Sprint(i)).Read())
	}
	// A value's first source does not share it yet, and the keys' regex runs for two keys.
	if _, runs := w.index.Work(); runs != 2*zones*regexes+2 {
		t.Errorf("regexes ran %d times, want %d", runs, 2*zones*regexes+2)
	}

	// The new regex takes the place of one that matched everything, and must not inherit its verdicts.
	w.deleteStep(key("s0"))
	regex("new", 99)
	w.setSource(fixture.Source("late", "zone", "1").Read())
	w.index.Settle()
	if _, matched := w.index.Step(key("new")); matched != 0 {
		t.Errorf("a regex that matches nothing takes %d sources", matched)
	}
}
