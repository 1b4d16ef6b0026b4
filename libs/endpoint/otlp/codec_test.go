package otlp

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	colmetricspb "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	"google.golang.org/protobuf/proto"

	"bitflow.com/bitflow/libs/endpoint/gather"
	"bitflow.com/bitflow/libs/endpoint/internal/push"
	"bitflow.com/bitflow/libs/stream"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func jsonWith(metrics string) []byte {
	return []byte(`{"resourceMetrics": [{"scopeMetrics": [{"metrics": [` + metrics + `]}]}]}`)
}

func gathered(request []byte) (samples []stream.Sample, _ gather.Rejection, _ error) {
	var b gather.Batch
	if err := new(decoder).decode(request, &b); err != nil {
		return nil, b.Rejection, err
	}
	g := gather.New(gather.Options{MaxSeries: 1_000_000})
	g.Add(&b)
	g.Flush()
	samples, _ = g.Take()
	return samples, b.Rejection, nil
}

const histogram = `{"name": "h", "histogram": {"aggregationTemporality": 2, "dataPoints": [`

var decodings = map[string]struct{ metrics, want string }{
	"attributes of any type are text": {`{"name": "a.b", "gauge": {"dataPoints": [{"timeUnixNano": 1, "asInt": -3, "attributes": [
		{"key": "b", "value": {"boolValue": true}}, {"key": "d", "value": {"doubleValue": 0.5}}, {"key": "i", "value": {"intValue": "9007199254740993"}},
		{"key": "l", "value": {"arrayValue": {"values": [{"intValue": 1}]}}}, {"key": "n"}, {"key": "y", "value": {"bytesValue": "AAEC"}}]}]}}`,
		"1 [a.b{b=true d=0.5 i=9007199254740993 l=[1] y=AAEC}] [-3]"},
	"deltas add up": {`{"name": "a", "sum": {"aggregationTemporality": 1, "dataPoints": [{"timeUnixNano": 1, "asInt": 3}, {"timeUnixNano": 2, "asInt": -1}]}}`,
		"1 [a] [3]; 2 [a] [2]"},
	"buckets include those below": {histogram + `{"timeUnixNano": 1, "count": 6, "sum": 9.5, "explicitBounds": [0.5, 2], "bucketCounts": [1, 2, 3]}]}}`,
		"1 [h_bucket{le=+Inf} h_bucket{le=0.5} h_bucket{le=2} h_count h_sum] [6 1 3 6 9.5]"},
	"a histogram needs neither buckets nor a sum": {histogram + `{"timeUnixNano": 1, "count": 6}]}}`, "1 [h_count] [6]"},
	"a summary": {`{"name": "s", "summary": {"dataPoints": [{"timeUnixNano": 1, "count": 2, "quantileValues": [{"value": 1}, {"quantile": 0.5, "value": 4}]}]}}`,
		"1 [s_count s_sum s{quantile=0.5} s{quantile=0}] [2 0 4 1]"},
	"a point without a recorded value ends its series": {histogram + `{"timeUnixNano": 1, "flags": 1, "explicitBounds": [1]}]}},
		{"name": "a", "gauge": {"dataPoints": [{"timeUnixNano": 1, "flags": 1}]}}, {"name": "b", "gauge": {"dataPoints": [{"timeUnixNano": 1, "asDouble": 0}]}}`,
		"1 [b] [0]"},
	"a histogram is rejected as one point": {histogram + `{"timeUnixNano": 1, "count": 1, "sum": 1}, {"timeUnixNano": 1, "count": 2, "sum": 2}]}}`,
		"1 [h_count h_sum] [1 1]; 1 rejected: a series has two values for one time"},
	"buckets that do not fit the bounds": {histogram + `{"timeUnixNano": 1, "explicitBounds": [1], "bucketCounts": [1]}]}}`, "1 rejected: " + errBuckets.Error()},
	"an exponential histogram":           {`{"name": "e", "exponentialHistogram": {"dataPoints": [{}, {}]}}`, "2 rejected: " + errExponential.Error()},
	"no temporality":                     {`{"name": "a", "sum": {"dataPoints": [{"timeUnixNano": 1, "asInt": 1}]}}`, "1 rejected: " + errTemporality.Error()},
	"no name":                            {`{"gauge": {"dataPoints": [{"timeUnixNano": 1, "asInt": 1}]}}`, "1 rejected: " + errNameless.Error()},
	"no time":                            {`{"name": "a", "gauge": {"dataPoints": [{"asInt": 1}]}}`, "1 rejected: " + errTime.Error()},
	"no value":                           {`{"name": "a", "gauge": {"dataPoints": [{"timeUnixNano": 1}]}}`, "1 rejected: " + errNoValue.Error()},
}

func TestDecoding(t *testing.T) {
	for name, c := range decodings {
		samples, rejection, err := gathered(must(fromJSON(jsonWith(c.metrics))))
		var got []string
		for _, s := range samples {
			got = append(got, fmt.Sprint(s.Time.UnixNano(), s.Header.Metrics(), s.Values))
		}
		if rejection.Count > 0 {
			got = append(got, fmt.Sprint(rejection.Count, " rejected: ", rejection.Cause))
		}
		if diff := cmp.Diff(c.want, strings.Join(got, "; ")); diff != "" || err != nil {
			t.Errorf("%s: %v %s", name, err, diff)
		}
	}
}

func TestAWideSampleIsCutIntoRequestsThatOTLPsOwnCodeReads(t *testing.T) {
	var names []string
	var values []float64
	for i := range 30_000 {
		names, values = append(names, fmt.Sprintf("m%d{n=%d pad=%0100d}", i%3, i, 0)), append(values, float64(i))
	}
	slice := gather.Slice{Tags: stream.Tags{}.With("host", "a"), Time: 1, Header: must(stream.NewHeader(names...)), Values: values}
	var e encoder
	seen := map[float64]bool{}
	for next := 0; next < len(values); e.Reset() {
		next = must(e.Add(&slice, next))
		var request colmetricspb.ExportMetricsServiceRequest
		if err := proto.Unmarshal(e.request, &request); err != nil || len(e.request) > push.RequestBytes+1024 {
			t.Fatalf("a request of %d bytes: %v", len(e.request), err)
		}
		for _, m := range request.GetResourceMetrics()[0].GetScopeMetrics()[0].GetMetrics() {
			for _, p := range m.GetGauge().GetDataPoints() {
				i := int(p.GetAsDouble())
				if seen[p.GetAsDouble()] || m.GetName() != fmt.Sprint("m", i%3) || p.GetAttributes()[0].GetValue().GetStringValue() != fmt.Sprint(i) {
					t.Fatalf("%s has %v", m.GetName(), p)
				}
				seen[p.GetAsDouble()] = true
			}
		}
	}
	if len(seen) != len(values) {
		t.Errorf("%d of %d points were sent", len(seen), len(values))
	}
}

// FuzzDecode also sends on what it has gathered, which OTLP's own code has to accept.
func FuzzDecode(f *testing.F) {
	for _, c := range decodings {
		f.Add(must(fromJSON(jsonWith(c.metrics))))
	}
	f.Fuzz(func(t *testing.T, request []byte) {
		samples, _, _ := gathered(request)
		var e encoder
		for _, s := range samples {
			if err := s.Check(); err != nil {
				t.Fatal(err)
			}
			must(e.Add(&gather.Slice{Tags: s.Tags, Time: s.Time.UnixNano(), Header: s.Header, Values: s.Values}, 0))
		}
		if err := proto.Unmarshal(e.request, new(colmetricspb.ExportMetricsServiceRequest)); err != nil {
			t.Fatal(err)
		}
	})
}

func FuzzJSON(f *testing.F) {
	for _, c := range decodings {
		f.Add(jsonWith(c.metrics))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if request, err := fromJSON(text); err == nil {
			if _, _, err := gathered(request); err != nil {
				t.Fatal(err)
			}
		}
	})
}
