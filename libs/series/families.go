package series

import (
	"fmt"
	"maps"
	"math"
	"strconv"
	"strings"

	"github.com/prometheus/common/model"
)

// Role is how the values of a series are to be read.
type Role uint8

// The roles. A bucket and a sum start again when the count of their histogram or summary does.
const (
	Gauge Role = iota
	Counter
	Bucket
	Sum
)

// RoleIn returns the role of a metric that belongs to a family of the given type.
func RoleIn(kind model.MetricType, base string) Role {
	distribution := kind == model.MetricTypeHistogram || kind == model.MetricTypeSummary
	switch {
	case distribution && strings.HasSuffix(base, "_bucket"):
		return Bucket
	case distribution && strings.HasSuffix(base, "_sum"):
		return Sum
	case distribution && strings.HasSuffix(base, "_count"), kind == model.MetricTypeCounter:
		return Counter
	}
	return Gauge
}

// Restarted reports whether a series that counts has started again from zero between two values. The counts are those
// of its histogram or summary at the same times, or NaN.
func (r Role) Restarted(from, to, countFrom, countTo float64) bool {
	if math.IsNaN(countFrom) {
		return to < from
	}
	// A sum also falls when something negative is observed.
	return countTo < countFrom || to < from && r != Sum
}

// CountName returns the name of the count that goes with a bucket or a sum, and "" for any other series.
func CountName(base string, labels map[string]string) string {
	if family, ok := strings.CutSuffix(base, "_sum"); ok {
		return Name(family+"_count", labels)
	}
	if family, ok := strings.CutSuffix(base, "_bucket"); ok {
		labels = maps.Clone(labels)
		delete(labels, model.BucketLabel)
		return Name(family+"_count", labels)
	}
	return ""
}

// Respell gives a label that is a number its shortest spelling, so that the bounds 1.0 and 1 are one series.
func Respell(labels map[string]string, label string) {
	if number, err := strconv.ParseFloat(labels[label], 64); err == nil {
		labels[label] = fmt.Sprint(number)
	}
}

// Families is what a page or a sender says of its metrics.
type Families struct {
	Types map[string]model.MetricType
	// Names are the metrics that there are, without labels.
	Names map[string]bool
}

// NewFamilies returns Families that know of no metric.
func NewFamilies() Families { return Families{map[string]model.MetricType{}, map[string]bool{}} }

// FamilyOf returns the type of the family that a metric belongs to, and what its name adds to the family's.
func (f Families) FamilyOf(base string) (kind model.MetricType, suffix string) {
	if kind, ok := f.Types[base]; ok {
		return kind, ""
	}
	if cut := strings.LastIndexByte(base, '_'); cut >= 0 {
		kind, suffix = f.Types[base[:cut]], base[cut:]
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

// RoleOf returns the role of a metric. With guess, one that has no type goes by its name.
func (f Families) RoleOf(base string, guess bool) Role {
	kind, suffix := f.FamilyOf(base)
	switch {
	case kind == model.MetricTypeUnknown && guess && LooksLikeCounterAmong(base, func(other string) bool { return f.Names[other] }):
		return max(Counter, RoleIn(model.MetricTypeHistogram, base))
	case kind == model.MetricTypeCounter || suffix != "":
		return RoleIn(kind, base)
	}
	return Gauge
}
