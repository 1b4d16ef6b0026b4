package aggregate_test

import (
	"strconv"
	"strings"
	"testing"

	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflow-step/internal/aggregate"
)

func TestEverNewNamesFillASummaryBeforeTheyOverflowAHeader(t *testing.T) {
	var summary aggregate.Summary
	for i, fits := 0, true; fits; i++ {
		header, err := stream.NewHeader(strings.Repeat("x", 1000) + strconv.Itoa(i))
		if err != nil || i > stream.MaxHeaderSize/1000 {
			t.Fatalf("name %d: %v", i, err)
		}
		fits = summary.Add(&stream.Sample{Header: header, Values: []float64{1}})
	}
	all, _ := aggregate.ParseFunctions(aggregate.Functions)
	if _, values, err := summary.Figures(all); err != nil || len(values) < 500 {
		t.Errorf("%d figures, %v", len(values), err)
	}
}
