package lineage_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"bitflow.com/bitflow/libs/analysis/lineage"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/naming"
	"bitflow.com/bitflow/tests/fixture"
)

func TestAnOutputHasSharedLabelsThenItsOwnThenOurs(t *testing.T) {
	input := lineage.Merge([]lineage.Traits{
		{Labels: fixture.Labels("site", "x", "kind", "raw", "host", "a", "empty", ""), Steps: []string{"z"}, Depth: 1},
		{Labels: fixture.Labels("site", "x", "kind", "raw", "host", "b"), Steps: []string{"a", "z"}, Depth: 2},
	})
	want := lineage.Traits{
		Labels: fixture.Labels("site", "x", "kind", "merged", "bitflow-analysis-step", "m", "bitflow-analysis-type", "all-to-one",
			"bitflow-pod", "m-1", "bitflow-pipeline-depth", "3", "bitflow-pipeline-3", "m"),
		Steps: []string{"a", "m", "z"},
		Depth: 3,
	}
	got := input.Output("m", apiv1.AllToOne, "m-1", fixture.Labels("kind", "merged", apiv1.LabelDepth, "0"))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("traits (-want +got):\n%s", diff)
	}
}

func TestALongStepIsRecognisedByItsLabelValue(t *testing.T) {
	long := strings.Repeat("a", 100)
	traits := lineage.Traits{Steps: []string{naming.LabelValue(long)}}
	if !traits.Passed(long) || traits.Passed(long+"b") {
		t.Errorf("%v is not told from a step that starts alike", traits.Steps)
	}
}

func TestATallyAgreesWithMerge(t *testing.T) {
	word := rapid.SampledFrom([]string{"", "a", "b"})
	rapid.Check(t, func(t *rapid.T) {
		tally := lineage.NewTally()
		var inputs []*lineage.Traits
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				input := &lineage.Traits{Labels: rapid.MapOf(word, word).Draw(t, "labels"), Steps: []string{word.Draw(t, "step")}, Depth: rapid.IntRange(0, 3).Draw(t, "depth")}
				inputs = append(inputs, input)
				tally.Add(input)
			},
			"remove": func(t *rapid.T) {
				input := rapid.SampledFrom(append(inputs, &lineage.Traits{Depth: 1})).Draw(t, "input")
				inputs = slices.DeleteFunc(inputs, func(other *lineage.Traits) bool { return other == input })
				tally.Remove(input)
			},
			"": func(t *rapid.T) {
				var want []lineage.Traits
				for _, input := range inputs {
					want = []lineage.Traits{lineage.Merge(append(want, *input))}
				}
				if diff := cmp.Diff(want, tally.Merged()); diff != "" {
					t.Fatalf("traits (-merge +tally):\n%s", diff)
				}
			},
		})
	})
}
