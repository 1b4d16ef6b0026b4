package remotewrite

import (
	"maps"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/prompb"
	writev2 "github.com/prometheus/prometheus/prompb/io/prometheus/write/v2"

	"bitflow.com/bitflow/libs/endpoint/gather"
	"bitflow.com/bitflow/libs/endpoint/internal/push"
	"bitflow.com/bitflow/libs/series/gauges"
	"bitflow.com/bitflow/libs/stream"
)

// requestSamples is what Prometheus sends at a time, and so what receivers are set up for.
const requestSamples = 2000

// encoder builds a request. It names series as the Prometheus sink does.
type encoder struct {
	series []prompb.TimeSeries
	// labels and samples are what the series point into.
	labels  []prompb.Label
	samples []prompb.Sample
	size    int

	// Metrics and tags are kept apart, as there are far fewer of each than of their pairs.
	metrics gather.Cache[*stream.Header, []metric]
	tags    gather.Cache[stream.Tags, []prompb.Label]
}

type metric struct {
	name   string
	labels []prompb.Label
}

// labelBytes is what a label takes in memory, beside its text.
const labelBytes = 64

func (e *encoder) Reset() {
	e.series, e.labels, e.samples, e.size = e.series[:0], e.labels[:0], e.samples[:0], 0
}

func (e *encoder) Add(slice *gather.Slice, from int) (next int, _ error) {
	metrics, tags, at := e.metricsOf(slice.Header), e.labelsOf(slice.Tags), time.Unix(0, slice.Time).UnixMilli()
	for next = from; next < len(metrics) && len(e.series) < requestSamples && e.size < push.RequestBytes; next++ {
		first := len(e.labels)
		var clash bool
		if e.labels, clash = merge(e.labels, metrics[next].labels, tags); clash {
			e.labels = append(e.labels[:first], identify(metrics[next].name, slice.Tags)...)
		}
		for _, l := range e.labels[first:] {
			e.size += len(l.Name) + len(l.Value) + 6
		}
		e.samples = append(e.samples, prompb.Sample{Value: slice.Values[next], Timestamp: at})
		e.series = append(e.series, prompb.TimeSeries{Labels: e.labels[first:], Samples: e.samples[len(e.samples)-1:]})
	}
	return next, nil
}

// merge appends two sorted lists as one, unless they share a name.
func merge(to, a, b []prompb.Label) (_ []prompb.Label, clash bool) {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0].Name < b[0].Name:
			to, a = append(to, a[0]), a[1:]
		case a[0].Name > b[0].Name:
			to, b = append(to, b[0]), b[1:]
		default:
			return to, true
		}
	}
	return append(append(to, a...), b...), false
}

func identify(metric string, tags stream.Tags) (sorted []prompb.Label) {
	name, labels := gauges.Identify(metric, tags)
	labels[model.MetricNameLabel] = name
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		sorted = append(sorted, prompb.Label{Name: key, Value: labels[key]})
	}
	return sorted
}

func (e *encoder) metricsOf(header *stream.Header) []metric {
	metrics, known := e.metrics.Known[header]
	if !known {
		size := 0
		for _, name := range header.Metrics() {
			m := metric{name, identify(name, stream.Tags{})}
			metrics, size = append(metrics, m), size+2*len(name)+labelBytes*(1+len(m.labels))
		}
		e.metrics.Put(header, metrics, size)
	}
	return metrics
}

func (e *encoder) labelsOf(tags stream.Tags) []prompb.Label {
	labels, known := e.tags.Known[tags]
	if !known {
		labels = slices.DeleteFunc(identify("any", tags), func(l prompb.Label) bool { return l.Name == model.MetricNameLabel })
		e.tags.Put(tags, labels, 2*len(tags.String())+labelBytes*len(labels))
	}
	return labels
}

func (e *encoder) marshalV1() ([]byte, error) {
	return (&prompb.WriteRequest{Timeseries: e.series}).Marshal()
}

func (e *encoder) marshalV2() ([]byte, error) {
	symbols, all := writev2.NewSymbolTable(), make([]writev2.TimeSeries, len(e.series))
	for i, s := range e.series {
		references := make([]uint32, 0, 2*len(s.Labels))
		for _, l := range s.Labels {
			references = append(references, symbols.Symbolize(l.Name), symbols.Symbolize(l.Value))
		}
		all[i] = writev2.TimeSeries{LabelsRefs: references, Samples: []writev2.Sample{{Value: s.Samples[0].Value, Timestamp: s.Samples[0].Timestamp}}}
	}
	return (&writev2.Request{Symbols: symbols.Symbols(), Timeseries: all}).Marshal()
}
