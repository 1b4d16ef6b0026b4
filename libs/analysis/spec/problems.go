// Package spec reads what users declare. It checks sources and steps, names each field that has
// to change, and fills in defaults.
package spec

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Limits on what can be declared. The CRDs refuse the same at apply, where a schema can.
const (
	MaxURLLength       = 4096
	MaxOutputURLLength = 2048
	MaxSelectors       = 64
	MaxPatternLength   = 16384
	MaxValues          = 1024
	MaxWhereLength     = 4096
	MaxGroupKeys       = 8
	MaxOutputs         = 32
	MaxOutputLabels    = 64
	MaxDepth           = 32
)

// Problem is one field that has to change.
type Problem struct {
	Field, Message string
}

// Problems is all that is wrong with one object.
type Problems []Problem

// String gives the first few problems on one line, short enough for a status or an Event.
func (problems Problems) String() string {
	const shown = 3
	var parts []string
	for _, p := range problems[:min(len(problems), shown)] {
		parts = append(parts, fmt.Sprintf("%.200s: %.300s", p.Field, p.Message))
	}
	if len(problems) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", len(problems)-shown))
	}
	return strings.Join(parts, "; ")
}

func (problems *Problems) add(field, format string, args ...any) {
	*problems = append(*problems, Problem{field, fmt.Sprintf(format, args...)})
}

// check adds the first complaint of one of Kubernetes' validation functions.
func (problems *Problems) check(field, value string, validate func(string) []string) {
	if complaints := validate(value); len(complaints) > 0 {
		reason, _, _ := strings.Cut(complaints[0], " (e.g.")
		problems.add(field, "%.80q is invalid: %s", value, reason)
	}
}

func (problems *Problems) checkLabels(field string, labels map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		problems.check(field, key, validation.IsQualifiedName)
		problems.check(field+"["+key+"]", labels[key], validation.IsValidLabelValue)
	}
}

func (problems *Problems) checkAtMost(field string, count, limit int, unit string) bool {
	if count > limit {
		problems.add(field, "has %d %s, and the limit is %d", count, unit, limit)
	}
	return count <= limit
}
