// Package aggregate sums up the metrics of a window.
package aggregate

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"bitflow.com/bitflow/libs/series"
	"bitflow.com/bitflow/libs/stream"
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

// Metric is what is kept of one metric's values.
type Metric struct {
	Name                 string
	Min, Max, Sum, Count float64
}

func (m *Metric) add(value float64) {
	if math.IsNaN(value) {
		return
	}
	if m.Count == 0 {
		m.Min, m.Max = value, value
	}
	m.Min, m.Max, m.Sum, m.Count = min(m.Min, value), max(m.Max, value), m.Sum+value, m.Count+1
}

func (m *Metric) figure(f Function) float64 {
	switch {
	case f == "sum":
		return m.Sum
	case f == "count":
		return m.Count
	case m.Count == 0:
		return math.NaN()
	case f == "min":
		return m.Min
	case f == "max":
		return m.Max
	}
	return m.Sum / m.Count
}

// Summary is the content of a window: every metric that its samples had, in the order of first appearance.
type Summary struct {
	Metrics []Metric

	header *stream.Header // of the last sample
	places []int          // of its metrics in Metrics
}

// Add takes in a sample, unless it brings so many new names that the result would not fit a header.
func (s *Summary) Add(sample *stream.Sample) (fits bool) {
	if !sample.Header.Equal(s.header) && !s.changeHeader(sample.Header) {
		return false
	}
	for column, value := range sample.Values {
		s.Metrics[s.places[column]].add(value)
	}
	return true
}

func (s *Summary) changeHeader(header *stream.Header) (fits bool) {
	known := make(map[string]int, len(s.Metrics))
	for place, m := range s.Metrics {
		known[m.Name] = place
	}
	metrics, places := s.Metrics, make([]int, header.Len())
	for column, name := range header.Metrics() {
		if _, ok := known[name]; !ok {
			known[name] = len(metrics)
			metrics = append(metrics, Metric{Name: name})
		}
		places[column] = known[name]
	}
	if grows := len(s.Metrics) > 0 && len(metrics) > len(s.Metrics); grows && headerSize(metrics) > stream.MaxHeaderSize {
		return false
	}
	s.Metrics, s.header, s.places = metrics, header, places
	return true
}

func headerSize(metrics []Metric) (size int) {
	for _, m := range metrics {
		size += len(Functions) * len(m.Name+"_count,")
	}
	return size
}

// Figures returns each function of each metric.
func (s *Summary) Figures(functions []Function) (*stream.Header, []float64, error) {
	var names []string
	var values []float64
	for _, m := range s.Metrics {
		for _, f := range functions {
			names, values = append(names, series.WithSuffix(m.Name, "_"+string(f))), append(values, m.figure(f))
		}
	}
	header, err := stream.NewHeader(names...)
	if err != nil {
		return nil, nil, fmt.Errorf("%d functions of %d metrics: %w; name fewer in --functions", len(functions), len(s.Metrics), err)
	}
	return header, values, nil
}
