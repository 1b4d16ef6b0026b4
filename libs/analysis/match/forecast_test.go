package match_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/fixture"
)

// An edit of a step drops all forecasts, so here only the sources change, among steps that often feed each other.
func TestRevisedForecastsGiveTheOrderThatNewOnesDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld()
		for stage, name := range rapid.Permutation([]string{"a", "b", "c", "d", "e"}).Draw(t, "names") {
			b := fixture.Step(name).Type(apiv1.AllToOne).Output("out", "stage", fmt.Sprint(stage+1)).Shards(pick[int32](t, 1, 2))
			b.Takes("stage", pick(t, fmt.Sprint(stage), fmt.Sprint(stage), "*"))
			if rapid.Bool().Draw(t, "one zone") {
				b.Takes("zone", "x")
			}
			b.Spec.GroupBy = pick(t, nil, nil, []string{"kind"})
			w.setStep(b.Read())
		}
		for range 20 {
			if name := pick(t, "s", "t", "u"); pick(t, false, false, true) {
				w.deleteSource(key(name))
			} else {
				w.setSource(fixture.Source(name, "stage", pick(t, "0", "0", "1", "2"), "zone", pick(t, "x", "y"), "kind", pick(t, "x", "y")).Read())
			}
			fresh := newWorld()
			for _, step := range w.steps {
				fresh.setStep(step)
			}
			for _, source := range w.sources {
				fresh.setSource(source)
			}
			w.index.Settle()
			fresh.index.Settle()
			if want, got := fresh.index.Order(fixture.Namespace), w.index.Order(fixture.Namespace); !slices.Equal(want, got) {
				t.Fatalf("the order is %v, want %v", got, want)
			}
			if want, got := fresh.outcomes(), w.outcomes(); !reflect.DeepEqual(want, got) {
				t.Fatalf("assignments (-fresh +revised):\n%s", cmp.Diff(want, got))
			}
		}
	})
}
