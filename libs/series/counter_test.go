package series

import "testing"

func TestCountersAreToldByTheirNames(t *testing.T) {
	exists := func(base string) bool { return base == "batch_sum" || base == "depth_bucket" }
	for base, want := range map[string]struct{ alone, among bool }{
		"node_cpu_seconds_total":      {true, true},
		"job:requests_total":          {true, true},
		"depth_bucket":                {true, true},
		"batch_sum":                   {true, true},
		"batch_count":                 {true, true},
		"depth_count":                 {true, true},
		"wait_seconds_count":          {true, true},
		"thread_count":                {true, false},
		"node_load1":                  {},
		"node_memory_HugePages_Total": {},
		"job:requests_total:rate5m":   {},
		"cluster:node:ready_count":    {},
	} {
		if alone, among := LooksLikeCounter(base), LooksLikeCounterAmong(base, exists); alone != want.alone || among != want.among {
			t.Errorf("%s: got %v and %v, want %+v", base, alone, among, want)
		}
	}
}
