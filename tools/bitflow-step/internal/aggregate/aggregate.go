// Package aggregate sums up the metrics of a window.
package aggregate

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// Function is one figure of a metric, and the suffix of its name.
type Function string

// Functions are all that there are.
var Functions = []string{"mean", "min", "max", "sum", "count"}

// ParseFunctions checks the names that a user gave.
func ParseFunctions(names []string) (functions []Function, err error) {
	for i, name := range names {
		if !slices.Contains(Functions, name) {
			return nil, fmt.Errorf("%q is none of %s", name, strings.Join(Functions, ", "))
		}
		if !slices.Contains(names[:i], name) {
			functions = append(functions, Function(name))
		}
	}
	if len(functions) == 0 {
		return nil, fmt.Errorf("name at least one of %s", strings.Join(Functions, ", "))
	}
	return functions, nil
}

// Values from huge on are summed apart and divided by scale, which is exact. Two of them could otherwise
// overflow to an infinite mean.
const huge, scale = 0x1p900, 0x1p64

// Metric is what is kept of one metric's values.
type Metric struct {
	Name                 string
	Min, Max, Sum, Count float64
	ScaledSum            float64 // of the huge values, which Sum leaves out
}

func (m *Metric) add(value float64) {
	if math.IsNaN(value) {
		return
	}
	if m.Count == 0 {
		m.Min, m.Max = value, value
	}
	m.Min, m.Max, m.Count = min(m.Min, value), max(m.Max, value), m.Count+1
	if math.Abs(value) < huge {
		m.Sum += value
	} else {
		m.ScaledSum += value / scale
	}
}

func (m *Metric) figure(f Function) float64 {
	switch {
	case f == "sum":
		return m.Sum + m.ScaledSum*scale
	case f == "count":
		return m.Count
	case m.Count == 0:
		return math.NaN()
	case f == "min":
		return m.Min
	case f == "max":
		return m.Max
	case m.ScaledSum != 0:
		return max(m.Min, min(m.Max, m.Sum/m.Count+m.ScaledSum/m.Count*scale)) // Rounding may overflow too.
	}
	return m.Sum / m.Count
}
