package gather_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/common/model"
	"pgregory.net/rapid"

	"bitflow.com/bitflow/libs/endpoint/gather"
	"bitflow.com/bitflow/libs/series"
	"bitflow.com/bitflow/libs/stream"
)

const wait = 10 * time.Second

func newGatherer(o gather.Options) *gather.Gatherer {
	o.Wait = wait
	if o.MaxSeries == 0 {
		o.MaxSeries = 10_000
	}
	return gather.New(o)
}

// batchOf reads points such as "a@10=1 b{le=2}@10=stale". The time is in seconds, and may follow a start, as in @5..10.
// A name may follow a type, as in counter:a, and ends in + if the series is a delta.
func batchOf(host, text string) *gather.Batch {
	b := new(gather.Batch)
	for word := range strings.FieldsSeq(text) {
		name, reading, _ := strings.Cut(word, "@")
		kind, typedName, typed := strings.Cut(name, ":")
		if typed {
			name = typedName
		} else {
			kind = string(model.MetricTypeUnknown)
		}
		name, delta := strings.CutSuffix(name, "+")
		base, labels := series.Split(name)
		p := gather.Point{Host: stream.Tags{}.With("host", host), Series: gather.NewSeries(base, labels, model.MetricType(kind))}
		p.Series.Delta, p.Value = delta, gather.Stale
		times, value, _ := strings.Cut(reading, "=")
		if start, end, ok := strings.Cut(times, ".."); ok {
			p.Start, times = nanoseconds(start), end
		}
		p.Time = nanoseconds(times)
		if value != "stale" {
			_, _ = fmt.Sscan(value, &p.Value)
		}
		b.Points = append(b.Points, p)
	}
	return b
}

func nanoseconds(seconds string) int64 {
	d, _ := time.ParseDuration(seconds + "s")
	return int64(d)
}

func spell(at int64, header *stream.Header, values []float64) string {
	text := fmt.Sprint(time.Duration(at).Seconds(), ":")
	for i, name := range header.Metrics() {
		if gather.IsStale(values[i]) {
			text += fmt.Sprintf(" %s=stale", name)
		} else {
			text += fmt.Sprintf(" %s=%v", name, values[i])
		}
	}
	return text
}

func TestWhatIsGathered(t *testing.T) {
	// A host whose series and interval are known.
	const known = "a@10=1 b@10=1 a@20=1 b@20=1 | wait | forget | "
	for name, c := range map[string]struct {
		options gather.Options
		// script has requests, and the words wait, forget (what has come out) and "type FAMILY TYPE". It shows when samples come.
		script, want string
	}{
		"a host's first sample waits, and is ordered by name": {
			script: "b@10=2 | a@10=1 | wait", want: "wait | 10: a=1 b=2"},
		"a whole sample does not wait": {
			script: known + "a@30=3 | b@30=4", want: "30: a=3 b=4"},
		"one that lacks a series does, and holds back the next": {
			script: known + "a@30=3 | a@40=5 b@40=6 | wait", want: "wait | 30: a=3 | 40: a=5 b=6"},
		"one that has overtaken another waits for it": {
			script: known + "a@40=5 b@40=6 | a@30=3 b@30=4", want: "30: a=3 b=4 | 40: a=5 b=6"},
		"a new series in the same request joins": {
			script: known + "a@30=3 b@30=4 c@30=5", want: "30: a=3 b=4 c=5"},
		"a scrape that announces new series waits for them": {
			script: "scrape_series_added@10=0 scrape_series_added@20=0 | wait | forget | scrape_series_added@30=1 | c@30=5 | wait",
			want:   "wait | 30: c=5 scrape_series_added=1"},
		"a late point gets a sample of its own": {
			script: known + "a@30=3 | wait | b@30=4 | wait", want: "wait | 30: a=3 | wait | 30: b=4 | 1 late"},
		"a stale marker ends a series, for which nothing waits after that": {
			script: known + "a@30=3 b@30=stale | a@40=4", want: "30: a=3 | 40: a=4"},
		"a request that is repeated has no effect": {
			script: known + "a@30=3 | a@40=4 | a@30=3 | b@30=5 b@40=6 | b@40=6 | wait", want: "30: a=3 b=5 | 40: a=4 b=6 | wait"},
		"two values for one time are a conflict": {
			script: "a@10=1 a@10=2 | wait", want: "1 rejected: a series has two values for one time | wait | 10: a=1"},
		"times within the tolerance are one sample, but no series is in it twice": {
			options: gather.Options{Tolerance: time.Second},
			script:  "b@10.2=2 a@10=1 a@10.4=3 c@12=4 | wait", want: "wait | 10: a=1 b=2 | 10.4: a=3 | 12: c=4"},
		"bounds are spelled as scrape spells them": {
			script: "a_bucket{le=1.0}@10=1 a{quantile=0.50}@10=2 | wait", want: "wait | 10: a_bucket{le=1}=1 a{quantile=0.5}=2"},
		"counters stay as they are without rates": {
			script: "a_total@10=10 a_total@20=30 | wait", want: "wait | 10: a_total=10 | 20: a_total=30"},
		"a counter without a type goes by its name, and restarts from zero": {
			options: gather.Options{Rates: true},
			script:  "a_total@10=10 cpu_count@10=4 a_total@20=30 cpu_count@20=4 a_total@30=5 cpu_count@30=4 | wait",
			want:    "wait | 10: a_total=NaN cpu_count=4 | 20: a_total=2 cpu_count=4 | 30: a_total=0.5 cpu_count=4"},
		"metadata overrides the name from when it comes": {
			options: gather.Options{Rates: true},
			script:  "a@10=10 b_total@10=10 c_total@10=10 | wait | type a counter | type b_total gauge | type c_total unknown | a@20=30 b_total@20=30 c_total@20=30 | wait",
			want:    "wait | 10: a=10 b_total=NaN c_total=NaN | wait | 20: a=2 b_total=30 c_total=30"},
		"a sum may fall, unless its count does": {
			options: gather.Options{Rates: true},
			script:  "h_sum@10=50 h_count@10=10 h_sum@20=40 h_count@20=20 h_sum@30=60 h_count@30=10 | wait",
			want:    "wait | 10: h_count=NaN h_sum=NaN | 20: h_count=1 h_sum=-1 | 30: h_count=1 h_sum=6"},
		"a new start is a restart": {
			options: gather.Options{Rates: true},
			script:  "counter:a@1..10=10 counter:a@15..20=30 counter:a@15..30=40 | wait", want: "wait | 10: a=NaN | 20: a=3 | 30: a=1"},
		"a counter that comes back after a stale marker is new": {
			options: gather.Options{Rates: true},
			script:  "a_total@10=10 a_total@20=stale a_total@30=50 a_total@40=60 | wait", want: "wait | 10: a_total=NaN | 30: a_total=NaN | 40: a_total=1"},
		"a point from the future does not end the rates": {
			options: gather.Options{Rates: true},
			script:  "a_total@9000=10 | wait | forget | a_total@10=20 | a_total@20=30 | wait", want: "10: a_total=NaN | 1 late | wait | 20: a_total=1"},
		"deltas add up": {
			script: "counter:a+@0..10=5 counter:a+@20..30=1 counter:a+@10..20=2 | wait", want: "wait | 10: a=5 | 20: a=7 | 30: a=8"},
		"a late delta counts in the next sample": {
			script: "counter:a+@20=5 | wait | forget | counter:a+@10=2 | counter:a+@30=1 | wait", want: "wait | 30: a=8"},
		"so does a second one": {
			script: "counter:a+@30=1 | wait | forget | counter:a+@10=2 | counter:a+@20=4 | counter:a+@40=1 | wait", want: "wait | 40: a=8"},
		"a delta has a rate from the first point on": {
			options: gather.Options{Rates: true},
			script:  "counter:a+@5..10=5 counter:a+@20=30 | wait", want: "wait | 10: a=1 | 20: a=3"},
		"series past the limit are rejected, and the others go on": {
			options: gather.Options{MaxSeries: 6},
			script:  "a@10=1 b@10=2 c@10=3 | wait", want: "1 rejected: there is no room for another series; the input's max_series is 6 | wait | 10: a=1 b=2"},
		"points past the limit push out the oldest sample": {
			options: gather.Options{MaxSeries: 8},
			script:  "a@10=1 a@20=2 b@30=3", want: "10: a=1"},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGatherer(c.options)
			var got []string
			for step := range strings.SplitSeq(c.script, " | ") {
				switch words := strings.Fields(step); words[0] {
				case "wait":
					got = append(got, "wait")
					g.Advance(wait)
				case "forget":
					got = nil
				case "type":
					g.Add(&gather.Batch{Types: map[string]model.MetricType{words[1]: model.MetricType(words[2])}})
				default:
					b := batchOf("h", step)
					if g.Add(b); b.Count > 0 {
						got = append(got, fmt.Sprintf("%d rejected: %v", b.Count, b.Cause))
					}
				}
				samples, late := g.Take()
				for _, s := range samples {
					got = append(got, spell(s.Time.UnixNano(), s.Header, s.Values))
				}
				if late > 0 {
					got = append(got, fmt.Sprint(late, " late"))
				}
			}
			if diff := cmp.Diff(strings.Split(c.want, " | "), got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestOrderAndBatchingDoNotMatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hosts, names := []string{"a", "b"}, []string{"gauge", "h_bucket{le=1}", "h_count", "h_sum", "requests_total"}
		pointsAt := func(seconds ...int) (points []gather.Point) {
			for _, at := range seconds {
				for h, host := range hosts {
					for n, name := range names {
						points = append(points, batchOf(host, fmt.Sprintf("%s@%d=%d", name, at, at*at*(1+h+n)%700)).Points...)
					}
				}
			}
			return points
		}
		gathered := func(shuffled bool) map[stream.Tags][]string {
			g := newGatherer(gather.Options{Rates: true})
			// Within the wait, any order will do: for hosts that are new, and then for hosts that are known.
			for _, points := range [][]gather.Point{pointsAt(10, 20, 30), pointsAt(40, 50, 60, 70)} {
				size := len(points)
				if shuffled {
					points = rapid.Permutation(points).Draw(t, "order")
				}
				for ; len(points) > 0; points = points[size:] {
					if shuffled {
						size = rapid.IntRange(1, len(points)).Draw(t, "size")
					}
					g.Add(&gather.Batch{Points: points[:size]})
				}
				g.Advance(wait)
			}
			streams := map[stream.Tags][]string{}
			samples, _ := g.Take()
			for _, s := range samples {
				streams[s.Tags] = append(streams[s.Tags], spell(s.Time.UnixNano(), s.Header, s.Values))
			}
			return streams
		}
		want := gathered(false)
		if diff := cmp.Diff(want, gathered(true)); diff != "" || len(want[stream.Tags{}.With("host", "b")]) != 7 {
			t.Fatal(diff, want)
		}
	})
}

func TestSeriesThatHaveGoneMakeRoom(t *testing.T) {
	g := newGatherer(gather.Options{MaxSeries: 100})
	for round := range 3 {
		rejected := 0
		for host := range 30 {
			b := batchOf(fmt.Sprint(round, "-", host), "a@10=1")
			g.Add(b)
			rejected += b.Count
		}
		if rejected != 10 {
			t.Errorf("round %d: %d hosts were rejected, want 10", round, rejected)
		}
		g.Advance(15 * time.Minute)
	}
}

func TestHostsWithTheSameSeriesShareAHeader(t *testing.T) {
	g := newGatherer(gather.Options{})
	g.Add(batchOf("a", "x@1=1 y@1=1"))
	g.Add(batchOf("b", "y@1=1 x@1=1"))
	g.Flush()
	if samples, _ := g.Take(); len(samples) != 2 || samples[0].Header != samples[1].Header {
		t.Errorf("got %v", samples)
	}
}

func TestANaNIsAValue(t *testing.T) {
	g := newGatherer(gather.Options{})
	g.Add(batchOf("a", "x@1=NaN x@1=NaN"))
	g.Flush()
	if samples, _ := g.Take(); len(samples) != 1 || !math.IsNaN(samples[0].Values[0]) {
		t.Errorf("got %v", samples)
	}
}
