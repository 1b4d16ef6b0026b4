// Package expose shows the latest values of a stream to Prometheus.
package expose

import (
	"iter"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"bitflow.com/bitflow/libs/series"
	"bitflow.com/bitflow/libs/series/gauges"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflow-step/internal/capacity"
)

// MaxSeries bounds the memory of the Prometheus that reads a Board. It has room for two pages of 100,000 series, and
// for what detect adds.
const MaxSeries = 250_000

const (
	// seriesBytes is the least that a series counts against the step's capacity. A scrape takes several times that, as a checkpoint would.
	seriesBytes = 400
	// maxSeriesText keeps one series from making the page too large to be scraped, which would hide all others.
	maxSeriesText = 2 << 20
)

// Board holds the latest value of each metric and set of tags. It is safe for concurrent use.
type Board struct {
	mu     sync.Mutex
	gauges map[gaugeKey]*gauge
	memory int64
}

type gaugeKey struct {
	metric string
	tags   stream.Tags
}

func (k gaugeKey) text() int { return len(k.metric) + len(k.tags.String()) }

// memory counts the text twice, as each series has its own copy in its id and in its description.
func (k gaugeKey) memory() int64 { return int64(max(seriesBytes, 2*k.text())) }

type gauge struct {
	id      string
	desc    *prometheus.Desc
	value   float64
	updated time.Time
}

// NewBoard returns an empty Board.
func NewBoard() *Board { return &Board{gauges: map[gaugeKey]*gauge{}} }

// Set shows the values of a sample that has arrived now. It returns how many found no room.
func (b *Board) Set(s *stream.Sample, now time.Time) (refused int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	room := capacity.Bytes()
	for key, value := range gaugesOf(s) {
		g := b.gauges[key]
		if g == nil {
			if len(b.gauges) >= MaxSeries || b.memory+key.memory() > room || key.text() > maxSeriesText {
				refused++
				continue
			}
			name, labels := gauges.Identify(key.metric, key.tags)
			g = &gauge{id: series.Name(name, labels), desc: prometheus.NewDesc(name, "The latest value in a Bitflow stream.", nil, labels)}
			b.gauges[key], b.memory = g, b.memory+key.memory()
		}
		g.value, g.updated = value, now
	}
	return refused
}

func gaugesOf(s *stream.Sample) iter.Seq2[gaugeKey, float64] {
	return func(yield func(gaugeKey, float64) bool) {
		view := gauges.Of(s)
		for name, value := range view.Verdicts {
			if !yield(gaugeKey{metric: name}, value) {
				return
			}
		}
		if !view.Measured {
			return
		}
		for i, metric := range s.Header.Metrics() {
			if !yield(gaugeKey{metric, view.Tags}, s.Values[i]) {
				return
			}
		}
	}
}

// Labels returns the labels with which a Board points at one series of a source, for an alert to have the same.
func Labels(tags stream.Tags, name string) map[string]string { return gauges.Labels(tags, name) }

// Expire takes away the series that have had no value since the given time.
func (b *Board) Expire(since time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for key, g := range b.gauges {
		if g.updated.Before(since) {
			delete(b.gauges, key)
			b.memory -= key.memory()
		}
	}
}

// Handler serves the series. They have no timestamps, since Prometheus would refuse those of a recording.
func (b *Board) Handler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(b)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// Describe implements [prometheus.Collector]. The series are not known beforehand.
func (*Board) Describe(chan<- *prometheus.Desc) {}

// Collect implements [prometheus.Collector].
func (b *Board) Collect(metrics chan<- prometheus.Metric) {
	for _, g := range b.latest() {
		metrics <- prometheus.MustNewConstMetric(g.desc, prometheus.GaugeValue, g.value)
	}
}

// latest has each series once. The tags a.b=1 and a-b=1 give the same one, and a double would fail the whole scrape.
func (b *Board) latest() map[string]gauge {
	b.mu.Lock()
	defer b.mu.Unlock()
	latest := make(map[string]gauge, len(b.gauges))
	for _, g := range b.gauges {
		if other, ok := latest[g.id]; !ok || g.updated.After(other.updated) {
			latest[g.id] = *g
		}
	}
	return latest
}
