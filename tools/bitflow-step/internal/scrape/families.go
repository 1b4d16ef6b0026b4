package scrape

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/prometheus/common/model"

	"bitflow.com/bitflow/libs/series"
)

// role is how the values of a series are to be read.
type role uint8

const (
	gauge role = iota
	counter
	// A bucket and a sum start again when the count of their histogram or summary does.
	bucket
	sum
)

// families is what a page says of its metrics.
type families struct {
	types map[string]model.MetricType
	names map[string]bool
}

// familyOf returns the type of the family that a metric belongs to, and what its name adds to the family's.
func (f families) familyOf(base string) (kind model.MetricType, suffix string) {
	if kind, ok := f.types[base]; ok {
		return kind, ""
	}
	if cut := strings.LastIndexByte(base, '_'); cut >= 0 {
		kind, suffix = f.types[base[:cut]], base[cut:]
		distribution := kind == model.MetricTypeHistogram || kind == model.MetricTypeSummary
		switch {
		case kind == model.MetricTypeCounter && suffix == "_total",
			distribution && (suffix == "_sum" || suffix == "_count"),
			(kind == model.MetricTypeHistogram || kind == model.MetricTypeGaugeHistogram) && suffix == "_bucket":
			return kind, suffix
		}
	}
	return model.MetricTypeUnknown, ""
}

// roleOf goes by the name only for a series without a type that has a timestamp, as those on /federate have.
func (f families) roleOf(base string, stamped bool) role {
	kind, suffix := f.familyOf(base)
	switch {
	case kind == model.MetricTypeCounter:
		return counter
	case (kind == model.MetricTypeHistogram || kind == model.MetricTypeSummary) && suffix != "":
	case kind == model.MetricTypeUnknown && stamped && series.LooksLikeCounterAmong(base, func(other string) bool { return f.names[other] }):
	default:
		return gauge
	}
	switch {
	case strings.HasSuffix(base, "_bucket"):
		return bucket
	case strings.HasSuffix(base, "_sum"):
		return sum
	}
	return counter
}

// respell gives a bucket's bound or a quantile its shortest spelling, so that 1.0 and 1 are one series.
func (f families) respell(base string, labels map[string]string) {
	var label string
	switch kind, suffix := f.familyOf(base); {
	case suffix == "_bucket":
		label = model.BucketLabel
	case kind == model.MetricTypeSummary:
		label = model.QuantileLabel
	default:
		return
	}
	if number, err := strconv.ParseFloat(labels[label], 64); err == nil {
		labels[label] = fmt.Sprint(number)
	}
}
