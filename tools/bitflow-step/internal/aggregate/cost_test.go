package aggregate_test

import (
	"fmt"
	"runtime"
	"testing"

	"bitflow.com/bitflow/tools/bitflow-step/internal/aggregate"
)

func TestAWindowCostsInProportionToItsNames(t *testing.T) {
	allocated := func(names int) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		var summary aggregate.Summary
		for i := range names {
			add(t, &summary, fmt.Sprint("metric", i), 1)
		}
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if few, many := allocated(1000), allocated(10_000); many > 25*few {
		t.Errorf("1,000 names allocate %d bytes, and 10,000 allocate %d", few, many)
	}
}
