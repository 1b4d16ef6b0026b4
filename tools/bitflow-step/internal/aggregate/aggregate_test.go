package aggregate_test

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tests/fixture"
	"bitflow.com/bitflow/tools/bitflow-step/internal/aggregate"
)

var all, _ = aggregate.ParseFunctions(aggregate.Functions)

func add(t *testing.T, summary *aggregate.Summary, name string, values ...float64) {
	t.Helper()
	header, err := stream.NewHeader(name)
	if err != nil {
		t.Fatal(err)
	}
	for _, value := range values {
		summary.Add(&stream.Sample{Header: header, Values: []float64{value}})
	}
}

func TestExtremeValues(t *testing.T) {
	const most = math.MaxFloat64
	inf, nan := math.Inf(1), math.NaN()
	for name, tc := range map[string]struct{ values, meanMinMaxSumCount []float64 }{
		"only the sum overflows":  {[]float64{most, most, most}, []float64{most, most, most, inf, 3}},
		"huge values cancel":      {[]float64{most, most, 5, -most, -most}, []float64{1, -most, most, 5, 5}},
		"an infinity":             {[]float64{1, -inf, most, most}, []float64{-inf, -inf, most, -inf, 4}},
		"both infinities":         {[]float64{inf, -inf}, []float64{nan, -inf, inf, nan, 2}},
		"nothing but NaN":         {[]float64{nan}, []float64{nan, nan, nan, 0, 0}},
		"the least that there is": {[]float64{5e-324, 5e-324}, []float64{5e-324, 5e-324, 5e-324, 1e-323, 2}},
	} {
		var summary aggregate.Summary
		add(t, &summary, "a", tc.values...)
		if parts, _ := summary.Figures(all); fmt.Sprint(parts[0].Values) != fmt.Sprint(tc.meanMinMaxSumCount) {
			t.Errorf("%s: got %v, want %v", name, parts[0].Values, tc.meanMinMaxSumCount)
		}
	}
}

func TestASuffixStandsBeforeLabels(t *testing.T) {
	var summary aggregate.Summary
	add(t, &summary, "up{job=a}", 1)
	add(t, &summary, "odd{name", 1)
	parts, _ := summary.Figures([]aggregate.Function{"max"})
	if want := []string{"up_max{job=a}", "odd{name_max"}; !slices.Equal(parts[0].Names, want) {
		t.Errorf("got %q, want %q", parts[0].Names, want)
	}
}

// With a walk over all names for each new one, this would take minutes.
func TestAResultThatFitsNoHeaderComesInParts(t *testing.T) {
	const wide, single = 70_000, 50_000
	var summary aggregate.Summary
	summary.Add(fixture.WideSample(wide))
	add(t, &summary, strings.Repeat("x", stream.MaxHeaderSize/5), 1)
	for i := range single {
		add(t, &summary, strconv.Itoa(i), 1)
	}
	parts, leftOut := summary.Figures(all)
	figures := 0
	for _, part := range parts {
		if _, err := stream.NewHeader(append(part.Names, "anomaly_score", "anomaly")...); err != nil || len(part.Values)%len(all) != 0 {
			t.Errorf("a part of %d figures: %v", len(part.Values), err)
		}
		figures += len(part.Values)
	}
	if len(parts) != 2 || figures != len(all)*(wide+single) || leftOut != 1 {
		t.Errorf("%d parts with %d figures, and %d metrics left out", len(parts), figures, leftOut)
	}
}
