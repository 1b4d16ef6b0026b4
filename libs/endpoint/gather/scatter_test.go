package gather_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"bitflow.com/bitflow/libs/endpoint/gather"
	"bitflow.com/bitflow/libs/stream"
)

func TestWhenASeriesIsMarkedStale(t *testing.T) {
	for name, c := range map[string]struct {
		// samples has the time and the metrics of each.
		samples string
		want    []string
	}{
		"it has missed two turns":          {"10 a b | 20 a b | 30 a | 40 a | 50 a", []string{"40: b=stale"}},
		"it has missed one":                {"10 a b | 20 a b | 30 a | 40 a b | 50 a b", nil},
		"it is always late":                {"10 a b | 20 a b | 30 a | 30 b | 40 a | 40 b | 50 a | 50 b", nil},
		"it comes less often":              {"10 a b | 20 a | 30 a | 40 a b | 50 a | 60 a | 70 a b | 80 a", nil},
		"it came less often, and has gone": {"10 a | 11 b | 20 a | 30 a | 31 b | 40 a | 50 a | 60 a | 70 a", []string{"70: b=stale"}},
	} {
		t.Run(name, func(t *testing.T) {
			var scatterer gather.Scatterer
			var got []string
			for text := range strings.SplitSeq(c.samples, " | ") {
				words := strings.Fields(text)
				header, _ := stream.NewHeader(words[1:]...)
				slices, err := scatterer.Scatter(&stream.Sample{Time: time.Unix(0, nanoseconds(words[0])), Header: header, Values: make([]float64, header.Len())}, nil)
				if err != nil {
					t.Fatal(err)
				}
				for _, s := range slices[1:] {
					got = append(got, spell(s.Time, s.Header, s.Values))
				}
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAHostLeavesWithTheLabelsThatItCameWith(t *testing.T) {
	header, _ := stream.NewHeader("a")
	sources := map[string]bool{}
	for _, labels := range []map[string]string{
		{"instance": "db-1:9100", "job": "node"},
		{"instance": "db-1:9100", "job": "mysql"},
		{"host.name": "db-1", "service.name": "shop", "process.pid": "1"},
		{"host.name": "db-1", "service.name": "shop", "process.pid": "2"},
		{"source": "mine", "host": "db-1"},
	} {
		tags := gather.HostTags(labels)
		source, _ := tags.Get("source")
		if source == "" || sources[source] {
			t.Errorf("%v has no source of its own", tags)
		}
		sources[source] = true
		slices, err := new(gather.Scatterer).Scatter(&stream.Sample{Time: time.Unix(1, 0), Tags: tags, Header: header, Values: []float64{1}}, nil)
		if err != nil || slices[0].Tags != stream.NewTags(labels) {
			t.Errorf("%v leaves as %v, %v", labels, slices, err)
		}
	}
}
