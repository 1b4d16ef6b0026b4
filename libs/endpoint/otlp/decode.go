package otlp

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/prometheus/common/model"
	"google.golang.org/protobuf/encoding/protowire"

	"bitflow.com/bitflow/libs/endpoint/gather"
	"bitflow.com/bitflow/libs/endpoint/internal/wire"
	"bitflow.com/bitflow/libs/stream"
)

const (
	// maxResourceBytes has room for a command line with a long class path.
	maxResourceBytes = 256 << 10
	maxBuckets       = 10_000
)

var (
	errExponential = errors.New("exponential histograms are not supported; use explicit buckets")
	errTemporality = errors.New("a sum or a histogram is neither cumulative nor a delta")
	errNameless    = errors.New("a metric has no name")
	errTime        = errors.New("a point has no time, or one after the year 2262")
	errNoValue     = errors.New("a point has no value")
	errBuckets     = errors.New("a histogram does not have one bucket more than it has bounds")
	errManyBuckets = fmt.Errorf("a point has more than %d buckets or quantiles", maxBuckets)
	errResource    = fmt.Errorf("the attributes of a resource take more than %d bytes", maxResourceBytes)
)

// decoder reads a request in place. It knows a series by the bytes of its name and attributes, and unpacks only those that are new.
type decoder struct {
	wire.Decoder
	batch *gather.Batch
	host  stream.Tags
	point point
	key   []byte

	hosts  gather.Cache[string, stream.Tags]
	series gather.Cache[string, []*gather.Series]
}

// metric is what the points of one have in common.
type metric struct {
	name []byte
	// shape is the tag of its data.
	shape            uint64
	delta, monotonic bool
	// flaw is why none of its points can be taken.
	flaw error
}

// point is a data point of any shape.
type point struct {
	start, time uint64
	stale       bool
	// attributes has each behind its length.
	attributes []byte
	// value is a number's, or a distribution's sum.
	value, count float64
	hasValue     bool
	// marks are bounds or quantiles, and parts their buckets or values.
	marks, parts []float64
	flaw         error
}

func (d *decoder) decode(request []byte, b *gather.Batch) error {
	d.Err, d.batch = nil, b
	for f := d.Read(request); f.Next(); d.Fail(b.Check()) {
		if f.Tag == requestResource {
			d.resource(f.Bytes)
		}
	}
	return d.Err
}

func (d *decoder) resource(message []byte) {
	flaw := d.findHost(message)
	for f := d.Read(message); f.Next(); {
		if f.Tag != resourceScope {
			continue
		}
		for f := d.Read(f.Bytes); f.Next(); {
			if f.Tag == scopeMetric {
				d.metric(f.Bytes, flaw)
			}
		}
	}
}

func (d *decoder) findHost(message []byte) error {
	d.key = d.key[:0]
	for f := d.Read(message); f.Next(); {
		if f.Tag != resourceItself {
			continue
		}
		for f := d.Read(f.Bytes); f.Next(); {
			if f.Tag != resourceAttribute {
				continue
			}
			if len(d.key)+len(f.Bytes) > maxResourceBytes {
				return errResource
			}
			d.key = protowire.AppendBytes(d.key, f.Bytes)
		}
	}
	var known bool
	if d.host, known = d.hosts.Known[string(d.key)]; known {
		return nil
	}
	labels, err := labelsIn(d.key)
	if err != nil {
		return err
	}
	d.host = gather.HostTags(labels)
	if len(d.host.String()) > stream.MaxTagsSize {
		return errResource
	}
	size := len(d.key) + len(d.host.String())
	d.hosts.Put(string(d.key), d.host, size)
	d.batch.Named(size)
	return nil
}

func (d *decoder) metric(message []byte, flaw error) {
	m := metric{flaw: flaw}
	var data []byte
	for f := d.Read(message); f.Next(); {
		switch f.Tag {
		case metricName:
			m.name = f.Bytes
		case metricGauge, metricSum, metricHistogram, metricExponential, metricSummary:
			m.shape, data = f.Tag, f.Bytes
		}
	}
	if m.shape == metricSum || m.shape == metricHistogram {
		d.aggregation(&m, data)
	}
	switch {
	case m.shape == metricExponential:
		m.flaw = errExponential
	case len(m.name) == 0:
		m.flaw = errNameless
	}
	for f := d.Read(data); f.Next(); d.Fail(d.batch.Check()) {
		if f.Tag != dataPoint {
			continue
		}
		err := m.flaw
		if err == nil {
			d.readPoint(m.shape, f.Bytes)
			err = d.addPoint(&m)
		}
		if err != nil {
			d.batch.Reject(1, err)
		}
	}
}

func (d *decoder) aggregation(m *metric, data []byte) {
	var temporality uint64
	for f := d.Read(data); f.Next(); {
		switch f.Tag {
		case dataTemporality:
			temporality = f.Number
		case dataMonotonic:
			m.monotonic = f.Number != 0
		}
	}
	m.delta = temporality == temporalityDelta
	if !m.delta && temporality != temporalityCumulative {
		m.flaw = errTemporality
	}
}

func (d *decoder) readPoint(shape uint64, message []byte) {
	p := &d.point
	*p = point{attributes: p.attributes[:0], marks: p.marks[:0], parts: p.parts[:0], hasValue: shape == metricSummary}
	attribute, flags, number := pointAttribute, pointFlags, shape == metricGauge || shape == metricSum
	if shape == metricHistogram {
		attribute, flags = histogramAttribute, histogramFlags
	}
	f := d.Read(message)
	for f.Next() {
		switch {
		case f.Tag == attribute && len(p.attributes)+len(f.Bytes) > gather.MaxLabelBytes:
			p.flaw = gather.ErrLongLabels
		case f.Tag == attribute:
			p.attributes = protowire.AppendBytes(p.attributes, f.Bytes)
		case f.Tag == pointTime:
			p.time = f.Number
		case f.Tag == pointStart:
			p.start = f.Number
		case f.Tag == flags:
			p.stale = f.Number&flagNoValue != 0
		case !number:
			d.distributionField(shape, &f)
		case f.Tag == numberDouble:
			p.value, p.hasValue = math.Float64frombits(f.Number), true
		case f.Tag == numberInt:
			p.value, p.hasValue = float64(int64(f.Number)), true
		}
	}
	if number && !p.hasValue && !p.stale {
		p.flaw = errNoValue
	}
}

func (d *decoder) distributionField(shape uint64, f *wire.Fields) {
	p := &d.point
	switch {
	case f.Tag == distributionCount:
		p.count = float64(f.Number)
	case f.Tag == distributionSum:
		p.value, p.hasValue = math.Float64frombits(f.Number), true
	case shape == metricSummary && f.Tag == summaryQuantile:
		var rank, value uint64
		for f := d.Read(f.Bytes); f.Next(); {
			switch f.Tag {
			case quantileRank:
				rank = f.Number
			case quantileValue:
				value = f.Number
			}
		}
		p.add(&p.marks, math.Float64frombits(rank))
		p.add(&p.parts, math.Float64frombits(value))
	case shape == metricSummary:
	case f.Tag == histogramBucket, f.Tag == histogramBound:
		p.addToHistogram(f.Tag == histogramBound, f.Number)
	case f.Tag == histogramBuckets, f.Tag == histogramBounds:
		for list := f.Bytes; len(list) > 0; {
			var number uint64
			number, list = d.Unpack(list, wire.Fixed64)
			p.addToHistogram(f.Tag == histogramBounds, number)
		}
	}
}

func (p *point) addToHistogram(bound bool, number uint64) {
	if bound {
		p.add(&p.marks, math.Float64frombits(number))
		return
	}
	count := float64(number)
	if len(p.parts) > 0 { // Prometheus' buckets include those below them.
		count += p.parts[len(p.parts)-1]
	}
	p.add(&p.parts, count)
}

func (p *point) add(list *[]float64, number float64) {
	if len(*list) == maxBuckets {
		p.flaw = errManyBuckets
		return
	}
	*list = append(*list, number)
}

func (d *decoder) addPoint(m *metric) error {
	p := &d.point
	if m.shape == metricHistogram && len(p.marks)+len(p.parts) > 0 {
		p.marks = append(p.marks, math.Inf(1))
	}
	switch {
	case p.flaw != nil:
		return p.flaw
	case p.time == 0 || p.time > math.MaxInt64:
		return errTime
	case len(p.marks) != len(p.parts) && !p.stale:
		return errBuckets
	case len(m.name)+len(p.attributes) > gather.MaxLabelBytes:
		return gather.ErrLongLabels
	}
	all, err := d.seriesOf(m, p)
	if err != nil {
		return err
	}
	follows := false
	for i, s := range all {
		value := gather.Stale
		switch {
		case p.stale:
		case i == 0 && !p.hasValue: // A histogram of values that may be negative has no sum.
			continue
		case i == 0:
			value = p.value
		case i == 1:
			value = p.count
		default:
			value = p.parts[i-2]
		}
		reading := gather.Reading{Time: int64(p.time), Start: int64(min(p.start, p.time)), Value: value}
		d.batch.Points = append(d.batch.Points, gather.Point{Host: d.host, Series: s, Reading: reading, Follows: follows})
		follows = true
	}
	return nil
}

// seriesOf returns the one series of a number. For a distribution, it returns its sum, its count, and one for each mark.
func (d *decoder) seriesOf(m *metric, p *point) ([]*gather.Series, error) {
	d.key = append(d.key[:0], byte(m.shape), byte(protowire.EncodeBool(m.delta)), byte(protowire.EncodeBool(m.monotonic)))
	d.key = protowire.AppendBytes(protowire.AppendBytes(d.key, m.name), p.attributes)
	for _, mark := range p.marks {
		d.key = binary.LittleEndian.AppendUint64(d.key, math.Float64bits(mark))
	}
	if all, known := d.series.Known[string(d.key)]; known {
		return all, nil
	}
	labels, err := labelsIn(p.attributes)
	if err != nil {
		return nil, err
	}
	var all []*gather.Series
	size := len(d.key)
	add := func(suffix string, kind model.MetricType) {
		s := gather.NewSeries(string(m.name)+suffix, labels, kind)
		s.Delta = m.delta
		all, size = append(all, s), size+s.Size()
		d.batch.Named(s.Size())
	}
	switch {
	case m.shape == metricSum && m.monotonic:
		add("", model.MetricTypeCounter)
	case m.shape == metricSum, m.shape == metricGauge:
		add("", model.MetricTypeGauge)
	default:
		add("_sum", model.MetricTypeHistogram)
		add("_count", model.MetricTypeHistogram)
	}
	for _, mark := range p.marks {
		if m.shape == metricHistogram {
			labels[model.BucketLabel] = fmt.Sprint(mark)
			add("_bucket", model.MetricTypeHistogram)
		} else {
			labels[model.QuantileLabel] = fmt.Sprint(mark)
			add("", model.MetricTypeGauge)
		}
		if err := d.batch.Check(); err != nil {
			return nil, err
		}
	}
	d.series.Put(string(d.key), all, size)
	return all, nil
}
