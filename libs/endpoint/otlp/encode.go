package otlp

import (
	"errors"
	"maps"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"bitflow.com/bitflow/libs/endpoint/gather"
	"bitflow.com/bitflow/libs/endpoint/internal/push"
	"bitflow.com/bitflow/libs/endpoint/internal/wire"
	"bitflow.com/bitflow/libs/series"
	"bitflow.com/bitflow/libs/stream"
)

var errEarly = errors.New("OTLP has no times before 1970")

// encoder builds a request from parts that it has encoded before. A stream has no types, so all metrics are gauges.
type encoder struct {
	request []byte
	// lent is set while a transport may still be reading the request, as after a try that has failed.
	lent bool

	templates gather.Cache[*stream.Header, []template]
	resources gather.Cache[stream.Tags, []byte]
}

// template is a point without its time and value.
type template struct {
	// column is its position in the header.
	column int
	name   string
	// opens is set for the first point of its metric.
	opens      bool
	attributes []byte
}

func (e *encoder) Reset() {
	if e.lent {
		e.request, e.lent = nil, false
	}
	e.request = e.request[:0]
}

func (e *encoder) Add(slice *gather.Slice, from int) (next int, _ error) {
	points := e.templatesOf(slice.Header)
	if slice.Time <= 0 {
		return from, errEarly
	} else if from == len(points) || len(e.request) >= push.RequestBytes {
		return from, nil
	}
	b, resource := wire.Open(e.request, requestResource)
	b, scope := wire.Open(append(b, e.resourceOf(slice.Tags)...), resourceScope)
	fits := func(i int) bool { return i < len(points) && (i == from || len(b) < push.RequestBytes) }
	for next = from; fits(next); {
		var metric, gauge int
		b, metric = wire.Open(b, scopeMetric)
		b, gauge = wire.Open(protowire.AppendString(append(b, byte(metricName)), points[next].name), metricGauge)
		for first := next; next == first || fits(next) && !points[next].opens; next++ {
			b = appendPoint(b, points[next].attributes, slice.Time, slice.Values[points[next].column])
		}
		b = wire.Close(wire.Close(b, gauge), metric)
	}
	e.request = wire.Close(wire.Close(b, scope), resource)
	return next, nil
}

func appendPoint(b, attributes []byte, at int64, value float64) []byte {
	b, start := wire.Open(b, dataPoint)
	b = protowire.AppendFixed64(append(b, byte(pointTime)), uint64(at))
	if gather.IsStale(value) {
		b = append(b, byte(pointFlags), flagNoValue)
	} else {
		b = protowire.AppendFixed64(append(b, byte(numberDouble)), math.Float64bits(value))
	}
	return wire.Close(append(b, attributes...), start)
}

// templatesOf puts the points of each metric together, as a resource should have a metric only once.
func (e *encoder) templatesOf(header *stream.Header) []template {
	points, known := e.templates.Known[header]
	if known {
		return points
	}
	byName, size := map[string][]template{}, 0
	for column, metric := range header.Metrics() {
		name, labels := series.Split(metric)
		t := template{column: column, name: validUTF8(name)}
		t.opens = len(byName[t.name]) == 0
		t.attributes = appendAttributes(nil, pointAttribute, func(yield func(key, value string) bool) {
			for _, key := range slices.Sorted(maps.Keys(labels)) {
				if !yield(key, labels[key]) {
					return
				}
			}
		})
		byName[t.name], size = append(byName[t.name], t), size+80+2*len(metric)+len(t.attributes)
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		points = append(points, byName[name]...)
	}
	e.templates.Put(header, points, size)
	return points
}

func (e *encoder) resourceOf(tags stream.Tags) []byte {
	resource, known := e.resources.Known[tags]
	if !known {
		b, start := wire.Open(nil, resourceItself)
		resource = wire.Close(appendAttributes(b, resourceAttribute, tags.All()), start)
		e.resources.Put(tags, resource, 2*len(resource))
	}
	return resource
}
