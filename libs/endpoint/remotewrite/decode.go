package remotewrite

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"google.golang.org/protobuf/encoding/protowire"

	"bitflow.com/bitflow/libs/endpoint/gather"
	"bitflow.com/bitflow/libs/endpoint/internal/wire"
	"bitflow.com/bitflow/libs/stream"
)

// The fields of prompb/types.proto, prompb/remote.proto and prompb/io/prometheus/write/v2/types.proto.
const (
	v1Series     = 1*wire.Field + wire.Bytes
	v1Family     = 3*wire.Field + wire.Bytes
	v1Label      = 1*wire.Field + wire.Bytes
	v1Exemplar   = 3*wire.Field + wire.Bytes
	v1Histogram  = 4*wire.Field + wire.Bytes
	v1LabelName  = 1*wire.Field + wire.Bytes
	v1LabelValue = 2*wire.Field + wire.Bytes
	v1FamilyName = 2*wire.Field + wire.Bytes

	v2Symbol     = 4*wire.Field + wire.Bytes
	v2Series     = 5*wire.Field + wire.Bytes
	v2References = 1*wire.Field + wire.Bytes
	v2Reference  = 1*wire.Field + wire.Varint
	v2Histogram  = 3*wire.Field + wire.Bytes
	v2Exemplar   = 4*wire.Field + wire.Bytes
	v2Metadata   = 5*wire.Field + wire.Bytes

	metadataType = 1*wire.Field + wire.Varint
	seriesSample = 2*wire.Field + wire.Bytes
	sampleValue  = 1*wire.Field + wire.Fixed64
	sampleTime   = 2*wire.Field + wire.Varint
	sampleStart  = 3*wire.Field + wire.Varint
)

// types are in the order of both versions' enums. Any beyond them do not count up.
var types = []model.MetricType{
	model.MetricTypeUnknown, model.MetricTypeCounter, model.MetricTypeGauge, model.MetricTypeHistogram, model.MetricTypeGaugeHistogram, model.MetricTypeSummary,
}

var (
	errHistogram = errors.New("native histograms are not supported; send classic ones")
	errExemplar  = errors.New("exemplars are not supported; set send_exemplars to false")
	errNameless  = errors.New("a series has no name")
	errReference = errors.New("a series refers to a symbol that the request lacks, or to a label without a value")
	errTime      = errors.New("a timestamp is outside the years 1678 to 2262")
)

type decoder struct {
	wire.Decoder
	// by names the labels that tell hosts apart.
	by      []string
	batch   *gather.Batch
	symbols [][]byte

	// These are of the series that is being read. A key is names and values by turns, each behind its length.
	hostKey, seriesKey []byte
	references         []uint64
	flaw               error

	hosts  gather.Cache[string, stream.Tags]
	series gather.Cache[string, *gather.Series]
}

func (d *decoder) decode(message string, request []byte, b *gather.Batch) error {
	d.Err, d.batch = nil, b
	if message == messageV2 {
		d.requestV2(request)
	} else {
		d.requestV1(request)
	}
	return d.Err
}

func (d *decoder) requestV1(request []byte) {
	for f := d.Read(request); f.Next(); d.Fail(d.batch.Check()) {
		switch f.Tag {
		case v1Series:
			d.seriesV1(f.Bytes)
		case v1Family:
			d.family(f.Bytes)
		case v2Series:
			d.Fail(fmt.Errorf("the request is of remote write 2.0, but its Content-Type lacks proto=%s", messageV2))
		}
	}
}

func (d *decoder) family(metadata []byte) {
	name, kind := []byte(nil), d.typeIn(metadata)
	for f := d.Read(metadata); f.Next(); {
		if f.Tag == v1FamilyName {
			name = f.Bytes
		}
	}
	if d.batch.Types == nil {
		d.batch.Types = map[string]model.MetricType{}
	}
	d.batch.Types[string(name)] = types[kind]
}

// typeIn returns a position in types.
func (d *decoder) typeIn(metadata []byte) (kind byte) {
	const gauge = 2
	for f := d.Read(metadata); f.Next(); {
		if f.Tag == metadataType {
			kind = gauge
			if f.Number < uint64(len(types)) {
				kind = byte(f.Number)
			}
		}
	}
	return kind
}

func (d *decoder) seriesV1(message []byte) {
	d.hostKey, d.seriesKey, d.flaw = d.hostKey[:0], d.seriesKey[:0], nil
	for f := d.Read(message); f.Next(); {
		switch f.Tag {
		case v1Label:
			var name, value []byte
			for f := d.Read(f.Bytes); f.Next(); {
				switch f.Tag {
				case v1LabelName:
					name = f.Bytes
				case v1LabelValue:
					value = f.Bytes
				}
			}
			d.label(name, value)
		case v1Histogram:
			d.batch.Reject(1, errHistogram)
		case v1Exemplar:
			d.batch.Reject(1, errExemplar)
		}
	}
	d.samples(message, 0)
}

func (d *decoder) requestV2(request []byte) {
	defer func() { d.symbols = nil }()
	for f := d.Read(request); f.Next(); d.Fail(d.batch.Check()) {
		switch f.Tag {
		case v2Symbol:
			d.symbols = append(d.symbols, f.Bytes)
			d.batch.Named(48)
		case v1Series:
			d.Fail(errors.New("the request is of remote write 1.0, but its Content-Type says 2.0"))
		}
	}
	for f := d.Read(request); f.Next(); d.Fail(d.batch.Check()) {
		if f.Tag == v2Series {
			d.seriesV2(f.Bytes)
		}
	}
}

func (d *decoder) seriesV2(message []byte) {
	d.hostKey, d.seriesKey, d.references, d.flaw = d.hostKey[:0], d.seriesKey[:0], d.references[:0], nil
	kind, sampled := byte(0), false
	for f := d.Read(message); f.Next(); {
		switch f.Tag {
		case v2References:
			for list := f.Bytes; len(list) > 0; {
				var reference uint64
				reference, list = d.Unpack(list, wire.Varint)
				d.refer(reference)
			}
		case v2Reference:
			d.refer(f.Number)
		case v2Metadata:
			kind = d.typeIn(f.Bytes)
		case seriesSample:
			sampled = true
		case v2Histogram:
			d.batch.Reject(1, errHistogram)
		case v2Exemplar:
			d.batch.Reject(1, errExemplar)
		}
	}
	if len(d.references)%2 != 0 {
		d.flaw = errReference
	}
	for i := 0; i < len(d.references) && d.flaw == nil && sampled; i += 2 {
		d.label(d.symbols[d.references[i]], d.symbols[d.references[i+1]])
	}
	d.samples(message, kind)
}

func (d *decoder) refer(symbol uint64) {
	switch {
	case symbol >= uint64(len(d.symbols)):
		d.flaw = errReference
	case len(d.references) >= gather.MaxLabelBytes:
		d.flaw = gather.ErrLongLabels
	default:
		d.references = append(d.references, symbol)
	}
}

func (d *decoder) label(name, value []byte) {
	if len(value) == 0 { // To Prometheus, that is no label.
		return
	}
	if len(d.hostKey)+len(d.seriesKey)+len(name)+len(value) > gather.MaxLabelBytes {
		d.flaw = gather.ErrLongLabels
		return
	}
	key := &d.seriesKey
	if slices.ContainsFunc(d.by, func(by string) bool { return by == string(name) }) {
		key = &d.hostKey
	}
	*key = protowire.AppendBytes(protowire.AppendBytes(*key, name), value)
}

// samples adds those of a series whose labels have been read.
func (d *decoder) samples(message []byte, kind byte) {
	var p gather.Point
	for f := d.Read(message); f.Next(); d.Fail(d.batch.Check()) {
		if f.Tag != seriesSample {
			continue
		}
		if p.Series == nil && d.flaw == nil {
			p.Host, p.Series = d.host(), d.describe(kind)
		}
		var ok bool
		switch p.Reading, ok = d.reading(f.Bytes); {
		case d.flaw != nil:
			d.batch.Reject(1, d.flaw)
		case !ok:
			d.batch.Reject(1, errTime)
		default:
			d.batch.Points = append(d.batch.Points, p)
		}
	}
}

func (d *decoder) reading(sample []byte) (r gather.Reading, ok bool) {
	ok = true
	for f := d.Read(sample); f.Next(); {
		switch f.Tag {
		case sampleValue:
			r.Value = math.Float64frombits(f.Number)
		case sampleTime:
			r.Time, ok = nanoseconds(int64(f.Number))
		case sampleStart:
			r.Start, _ = nanoseconds(int64(f.Number))
		}
	}
	return r, ok
}

func nanoseconds(milliseconds int64) (_ int64, ok bool) {
	const limit = math.MaxInt64 / int64(time.Millisecond)
	if milliseconds < -limit || milliseconds > limit {
		return 0, false
	}
	return milliseconds * int64(time.Millisecond), true
}

func (d *decoder) host() stream.Tags {
	tags, known := d.hosts.Known[string(d.hostKey)]
	if !known {
		tags = gather.HostTags(d.labelsIn(d.hostKey))
		size := len(d.hostKey) + len(tags.String())
		d.batch.Named(size)
		if d.flaw == nil {
			d.hosts.Put(string(d.hostKey), tags, size)
		}
	}
	return tags
}

func (d *decoder) describe(kind byte) *gather.Series {
	key := append(d.seriesKey, kind) //nolint:gocritic // It is used before seriesKey changes.
	if s := d.series.Known[string(key)]; s != nil {
		return s
	}
	labels := d.labelsIn(d.seriesKey)
	base, family := labels[model.MetricNameLabel], types[kind]
	if stated := model.MetricType(labels[model.MetricTypeLabel]); stated != "" {
		family = stated
	}
	if family != model.MetricTypeUnknown && strings.HasSuffix(base, "_created") { // It has its family's type, but is a time.
		family = model.MetricTypeGauge
	}
	// Prometheus adds the last two with a feature flag. They are on no page.
	for _, name := range []string{model.MetricNameLabel, model.MetricTypeLabel, model.MetricUnitLabel} {
		delete(labels, name)
	}
	s := gather.NewSeries(base, labels, family)
	d.batch.Named(s.Size())
	if base == "" {
		d.flaw = errNameless
	}
	if d.flaw == nil {
		d.series.Put(string(key), s, len(key)+s.Size())
	}
	return s
}

func (d *decoder) labelsIn(key []byte) map[string]string {
	labels := map[string]string{}
	for len(key) > 0 {
		name, n := protowire.ConsumeString(key)
		value, m := protowire.ConsumeString(key[n:])
		if labels[name] != "" {
			d.flaw = fmt.Errorf("a series has the label %.100q twice", name)
		}
		labels[name], key = value, key[n+m:]
	}
	return labels
}
