package stream

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"bitflow.com/bitflow/libs/stream/internal/table"
)

var (
	errHeaderTooLong  = fmt.Errorf("the header is longer than %d bytes", MaxHeaderSize)
	errTooManyMetrics = fmt.Errorf("the header is longer than %d metrics", MaxMetrics)
)

// Header names the metrics of a sample. It never changes, so samples share one,
// and comparing pointers is a cheap way to learn that the header is still the same.
type Header struct {
	metrics []string
	size    int // of the names, with one separator each
}

// NewHeader returns a header of the given metrics.
// A name is UTF-8, is not empty, and has no comma or line break.
func NewHeader(metrics ...string) (*Header, error) {
	if len(metrics) > MaxMetrics {
		return nil, errTooManyMetrics
	}
	size := 0
	for i, name := range metrics {
		if err := checkMetricName(name); err != nil {
			return nil, fmt.Errorf("metric %d: %w", i+1, err)
		}
		size += len(name) + 1
	}
	if size > MaxHeaderSize {
		return nil, errHeaderTooLong
	}
	return &Header{metrics: slices.Clone(metrics), size: size}, nil
}

func checkMetricName(name string) error {
	switch {
	case name == "":
		return errors.New("the name is empty")
	case !utf8.ValidString(name):
		return fmt.Errorf("the name %s is not UTF-8", table.Excerpt(name))
	case strings.Contains(name, ","), strings.Contains(name, "\n"), strings.Contains(name, "\r"): // faster than ContainsAny
		return fmt.Errorf("the name %s has a comma or a line break", table.Excerpt(name))
	}
	return nil
}

// Len returns the number of metrics.
func (h *Header) Len() int { return len(h.metrics) }

// Metrics returns a copy of the metric names, in the order of a sample's values.
func (h *Header) Metrics() []string { return slices.Clone(h.metrics) }

// Index returns the position of a metric among a sample's values, or -1 if the header lacks it.
func (h *Header) Index(metric string) int { return slices.Index(h.metrics, metric) }

// Equal reports whether both headers have the same metrics in the same order.
func (h *Header) Equal(other *Header) bool {
	return h == other || h != nil && other != nil && slices.Equal(h.metrics, other.metrics)
}
