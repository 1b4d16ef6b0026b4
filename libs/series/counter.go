package series

import "strings"

// LooksLikeCounter reports whether Prometheus' naming conventions make a metric a counter, or the buckets, sum or
// count of a histogram or summary. It is for series that have lost their type, as on /federate and in query results.
func LooksLikeCounter(base string) bool {
	if strings.HasSuffix(base, "_total") {
		return true
	}
	// A colon marks a recording rule, whose sums and counts are mostly over series, and not over time.
	return !strings.Contains(base, ":") &&
		(strings.HasSuffix(base, "_bucket") || strings.HasSuffix(base, "_sum") || strings.HasSuffix(base, "_count"))
}

// LooksLikeCounterAmong is LooksLikeCounter for one who knows which other metrics there are. Many gauges
// end in _count, so such a name needs a unit, or a sum or buckets beside it.
func LooksLikeCounterAmong(base string, exists func(base string) bool) bool {
	family, isCount := strings.CutSuffix(base, "_count")
	return LooksLikeCounter(base) && (!isCount ||
		strings.HasSuffix(family, "_seconds") || strings.HasSuffix(family, "_bytes") || exists(family+"_sum") || exists(family+"_bucket"))
}
