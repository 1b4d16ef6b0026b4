package remotewrite

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/prometheus/prompb"
	writev2 "github.com/prometheus/prometheus/prompb/io/prometheus/write/v2"

	"bitflow.com/bitflow/libs/endpoint/gather"
	"bitflow.com/bitflow/libs/stream"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func seriesV1(pairs ...string) prompb.TimeSeries {
	s := prompb.TimeSeries{Samples: []prompb.Sample{{Value: 1.5, Timestamp: 1000}}}
	for pair := range slices.Chunk(pairs, 2) {
		s.Labels = append(s.Labels, prompb.Label{Name: pair[0], Value: pair[1]})
	}
	return s
}

func requestV1(all ...prompb.TimeSeries) []byte {
	return must((&prompb.WriteRequest{Timeseries: all}).Marshal())
}

func requestV2(symbols []string, all ...writev2.TimeSeries) []byte {
	return must((&writev2.Request{Symbols: symbols, Timeseries: all}).Marshal())
}

// gathered spells the samples that a request gives with rates, and what was rejected.
func gathered(message string, request []byte) (lines []string, err error) {
	var b gather.Batch
	if err := (&decoder{by: []string{"instance", "job"}}).decode(message, request, &b); err != nil {
		return nil, err
	}
	g := gather.New(gather.Options{MaxSeries: 1000, Rates: true})
	g.Add(&b)
	g.Flush()
	samples, _ := g.Take()
	for _, s := range samples {
		if err := s.Check(); err != nil {
			panic(err)
		}
		lines = append(lines, fmt.Sprint(s.Time.UnixMilli(), " ", s.Tags, s.Header.Metrics(), s.Values))
	}
	if b.Count > 0 {
		lines = append(lines, fmt.Sprint(b.Count, " rejected: ", b.Cause))
	}
	return lines, nil
}

var (
	good      = seriesV1("__name__", "up")
	twoValues = []writev2.Sample{{Value: 1, Timestamp: 1000}, {Value: 5, Timestamp: 3000}}

	decodings = map[string]struct {
		message string
		request []byte
		want    []string
	}{
		"instance and job are tags": {messageV1, requestV1(seriesV1("__name__", "a", "empty", "", "instance", "db:1", "job", "node", "path", "/a b,c")),
			[]string{"1000 instance=db:1 job=node source=db:1/node [a{path=/a%20b%2Cc}] [1.5]"}},
		"metadata gives the type": {messageV1, must((&prompb.WriteRequest{
			Timeseries: []prompb.TimeSeries{good}, Metadata: []prompb.MetricMetadata{{MetricFamilyName: "up", Type: prompb.MetricMetadata_COUNTER}},
		}).Marshal()), []string{"1000  [up] [NaN]"}},
		"so does a label": {messageV1, requestV1(seriesV1("__name__", "a", "__type__", "counter", "__unit__", "bytes")), []string{"1000  [a] [NaN]"}},
		"a series without a name": {messageV1, requestV1(seriesV1("a", "b"), seriesV1("a", "b"), good),
			[]string{"1000  [up] [1.5]", "2 rejected: " + errNameless.Error()}},
		"a label twice": {messageV1, requestV1(seriesV1("__name__", "a", "job", "1", "job", "2"), good),
			[]string{"1000  [up] [1.5]", `1 rejected: a series has the label "job" twice`}},
		"long labels": {messageV1, requestV1(seriesV1("__name__", "a", "b", strings.Repeat("c", gather.MaxLabelBytes)), good),
			[]string{"1000  [up] [1.5]", "1 rejected: " + gather.ErrLongLabels.Error()}},
		"a time in nanoseconds": {messageV1, requestV1(prompb.TimeSeries{Labels: good.Labels, Samples: []prompb.Sample{{Timestamp: 1.8e18}}}),
			[]string{"1 rejected: " + errTime.Error()}},
		"a native histogram": {messageV1, requestV1(prompb.TimeSeries{Labels: good.Labels, Histograms: []prompb.Histogram{{Sum: 1}}}, good),
			[]string{"1000  [up] [1.5]", "1 rejected: " + errHistogram.Error()}},
		"2.0 has the type with the series": {messageV2, requestV2([]string{"", "__name__", "a", "job", "node"},
			writev2.TimeSeries{LabelsRefs: []uint32{1, 2, 3, 4}, Samples: twoValues, Metadata: writev2.Metadata{Type: writev2.Metadata_METRIC_TYPE_COUNTER}}),
			[]string{"1000 job=node source=node [a] [NaN]", "3000 job=node source=node [a] [2]"}},
		"a symbol that is missing": {messageV2, requestV2([]string{"", "__name__"}, writev2.TimeSeries{LabelsRefs: []uint32{1, 2}, Samples: twoValues}),
			[]string{"2 rejected: " + errReference.Error()}},
	}
)

func TestDecoding(t *testing.T) {
	for name, c := range decodings {
		got, err := gathered(c.message, c.request)
		if diff := cmp.Diff(c.want, got); diff != "" || err != nil {
			t.Errorf("%s: %v %s", name, err, diff)
		}
	}
}

func TestASmallRequestCannotUnfoldWithoutBound(t *testing.T) {
	symbols := []string{"", "__name__", "long", strings.Repeat(",", 16000)}
	var all []writev2.TimeSeries
	for i := range uint32(2000) {
		symbols = append(symbols, fmt.Sprint("m", i))
		all = append(all, writev2.TimeSeries{LabelsRefs: []uint32{1, 4 + i, 2, 3}, Samples: twoValues})
	}
	for message, request := range map[string][]byte{
		messageV2: requestV2(symbols, all...),
		messageV1: requestV1(prompb.TimeSeries{Labels: good.Labels, Samples: make([]prompb.Sample, gather.MaxPoints+1)}),
	} {
		if _, err := gathered(message, request); !errors.Is(err, gather.ErrTooLarge) {
			t.Errorf("%s: got %v", message, err)
		}
	}
}

func TestLabelsAreSortedAndUnique(t *testing.T) {
	var e encoder
	header := must(stream.NewHeader("disk/io", "a{host=own zone=z}"))
	must(e.Add(&gather.Slice{Tags: stream.NewTags(map[string]string{"host": "h", "A": "1"}), Time: int64(time.Second), Header: header, Values: []float64{1.5, 1.5}}, 0))
	want := []prompb.TimeSeries{
		seriesV1("A", "1", "__name__", "disk_io", "host", "h", "metric", "disk/io"),
		seriesV1("A", "1", "__name__", "a", "host", "own", "host_", "h", "zone", "z"),
	}
	if diff := cmp.Diff(want, e.series); diff != "" {
		t.Error(diff)
	}
}

func FuzzDecode(f *testing.F) {
	for _, c := range decodings {
		if len(c.request) < 1000 { // The fuzzer would spend its time on shortening a long one.
			f.Add(c.message == messageV2, c.request)
		}
	}
	f.Add(false, requestV1(prompb.TimeSeries{Labels: good.Labels, Samples: []prompb.Sample{{Timestamp: math.MinInt64 / 1000_000}, {Timestamp: math.MaxInt64 / 1000_000}}}))
	f.Fuzz(func(_ *testing.T, v2 bool, request []byte) {
		_, _ = gathered(map[bool]string{false: messageV1, true: messageV2}[v2], request) // It panics on a sample that no stream can hold.
	})
}
