package budget_test

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/analysis/settings"
	"bitflow.com/bitflow/tests/fixture"
)

const mi = 1 << 20

func TestFourCPUsAreSharedAsDocumented(t *testing.T) {
	node := &corev1.Node{Status: corev1.NodeStatus{Allocatable: fixture.Resources("4", "")}}
	total, _, _ := budget.OfNode(node, settings.Default())
	var got []int64
	for containers := range 10 {
		got = append(got, budget.Share(total, budget.Slots(containers, settings.Default()))[budget.CPU])
	}
	if diff := cmp.Diff([]int64{200, 200, 200, 100, 100, 50, 50, 50, 50, 25}, got); diff != "" {
		t.Errorf("shares of 0 to 9 containers (-want +got):\n%s", diff)
	}
}

func TestANodesAnnotationOverridesTheLimit(t *testing.T) {
	for name, c := range map[string]struct {
		annotation   string
		want         budget.Size
		limited, bad bool
	}{
		"a fraction is not rounded down by its binary form": {"0.29", budget.Size{29, 290}, true, false},
		"one is the whole node":                             {"1", budget.Size{100, 1000}, true, false},
		"zero is nothing":                                   {"0", budget.Size{}, true, false},
		"above one there is no budget":                      {"1.5", budget.Size{}, false, false},
		"below zero there is none either":                   {"-1", budget.Size{}, false, false},
		"a bad one is reported, and the setting holds":      {"NaN", budget.Size{10, 100}, true, true},
	} {
		t.Run(name, func(t *testing.T) {
			node := &corev1.Node{Status: corev1.NodeStatus{Allocatable: fixture.Resources("100m", "1000")}}
			node.Annotations = fixture.Labels("bitflow-resource-limit", c.annotation)
			if got, limited, err := budget.OfNode(node, settings.Default()); got != c.want || limited != c.limited || (err != nil) != c.bad {
				t.Errorf("got %d, %t, %v, want %d, %t, an error: %t", got, limited, err, c.want, c.limited, c.bad)
			}
		})
	}
}

func TestSlotsGrowByAtLeastOne(t *testing.T) {
	var got []int
	for containers := range 11 {
		got = append(got, budget.Slots(containers, settings.Settings{Slots: 1, Growth: 1.2}))
	}
	if diff := cmp.Diff([]int{1, 1, 2, 3, 4, 5, 6, 7, 8, 10, 10}, got); diff != "" {
		t.Errorf("slots for 0 to 10 containers (-want +got):\n%s", diff)
	}
}

func TestSlotsEndWhateverTheSettings(t *testing.T) {
	growth := rapid.OneOf(rapid.Float64Range(-2, 100), rapid.SampledFrom([]float64{0, 1, math.NaN(), math.Inf(-1)}))
	rapid.Check(t, func(t *rapid.T) {
		current := settings.Settings{Slots: rapid.IntRange(-1, 20).Draw(t, "slots"), Growth: growth.Draw(t, "growth")}
		containers := rapid.IntRange(0, 1000).Draw(t, "containers")
		if slots := budget.Slots(containers, current); slots < max(containers, current.Slots, 1) || slots > budget.Slots(containers+1, current) {
			t.Fatalf("got %d slots", slots)
		}
	})
}

func TestAnAbsurdQuantityDoesNotOverflowASum(t *testing.T) {
	huge := budget.SizeOf(fixture.Resources("1e30", "8Ei"))
	if want := (budget.Size{1 << 51, 1 << 51}); huge.Plus(huge) != want {
		t.Errorf("got %d, want %d", huge.Plus(huge), want)
	}
}
