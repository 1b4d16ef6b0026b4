package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAReportHoldsMediansTheirRatioAndTheVerdict(t *testing.T) {
	var r report
	r.compare("rate", "1/s", atLeast(2), []float64{900, 300, 100}, []float64{100, 200, 400})
	r.limit("size", "MiB", 40, 50)
	var printed strings.Builder
	folder := t.TempDir()
	if r.print(&printed) != nil || r.save(folder) != nil {
		t.Fatal("cannot write the report")
	}
	saved, _ := os.ReadFile(filepath.Join(folder, "bench.json"))
	for text, want := range map[string]string{
		printed.String(): "rate 300 200 1/s 1.5 0.25 to 9 >= 2 MISSED size 40 50 MiB 0.8 <= 1 met",
		string(saved):    `[ { "name": "rate", "ours": 300, "baseline": 200, "ratio": 1.5 }, {`,
	} {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
			t.Errorf("%s\nlacks %s", text, want)
		}
	}
}

func TestContendersTakeTurnsToBegin(t *testing.T) {
	clock := 0.0
	tick := func(context.Context) (float64, error) { clock++; return clock, nil }
	scores, err := alternate(t.Context(), 3, tick, tick)
	if diff := cmp.Diff([][]float64{{1, 4, 5}, {2, 3, 6}}, scores); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

// The ranks are those of a sign test's table.
func TestTheIntervalOfAMedianLiesBetweenTheRightRanks(t *testing.T) {
	for n, want := range map[int][]float64{1: nil, 5: nil, 6: {1, 6}, 10: {2, 9}, 25: {8, 18}, 100: {40, 61}} {
		var values []float64
		for i := range n {
			values = append(values, float64(n-i))
		}
		if diff := cmp.Diff(want, medianInterval(values)); diff != "" {
			t.Errorf("of %d values: %s", n, diff)
		}
	}
}

func TestAnIntervalThatHoldsTheTargetDecidesNothing(t *testing.T) {
	for goal, want := range map[target]string{
		atLeast(2): ">= 2 met", atLeast(3): ">= 3 UNDECIDED", atLeast(8): ">= 8 MISSED",
		atMost(7): "<= 7 met", atMost(6): "<= 6 UNDECIDED", atMost(1): "<= 1 MISSED",
	} {
		var r report
		r.compareClosely("rate", "1/s", goal, []float64{2, 3, 4, 5, 6, 7}, []float64{1, 1, 1, 1, 1, 1})
		if got := r.rows[0].verdict(); got != want+" (95%: 2 to 7)" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
