package backtest

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/snappy"
	"github.com/prometheus/prometheus/prompb"
	"k8s.io/apimachinery/pkg/util/wait"

	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflowctl/internal/backtest/prometheus"
	"bitflow.com/bitflow/tools/bitflowctl/internal/exit"
	"bitflow.com/bitflow/tools/localcluster/servers"
)

// startPrometheus returns the URL of a real server that holds the series, and refuses to load more than 20,000 samples for a query.
func startPrometheus(t *testing.T, stored ...prompb.TimeSeries) string {
	program := servers.Prometheus(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, listener.Close())
	url := "http://" + listener.Addr().String()
	var log bytes.Buffer
	server := exec.CommandContext(t.Context(), program, "--config.file="+fileWith(t, "{}"), "--storage.tsdb.path="+t.TempDir(),
		"--web.listen-address="+listener.Addr().String(), "--web.enable-remote-write-receiver", "--query.max-samples=20000",
		"--storage.tsdb.retention.time=10y", "--storage.tsdb.min-block-duration=100d") // so that it takes old samples
	server.Stderr = &log
	check(t, server.Start())
	t.Cleanup(func() {
		if _ = server.Wait(); t.Failed() {
			t.Log(&log)
		}
	})

	request, err := (&prompb.WriteRequest{Timeseries: stored}).Marshal()
	check(t, err)
	check(t, wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) {
		response, err := http.Post(url+"/api/v1/write", "application/x-protobuf", bytes.NewReader(snappy.Encode(nil, request)))
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusNoContent, nil
	}))
	return url
}

const minutes = 30 * 24 * 60

// month has a scrape at about every minute.
type month struct {
	start time.Time
	// jitter is by how many milliseconds each scrape is late.
	jitter []int
}

func (m month) time(minute int) time.Time {
	return m.start.Add(time.Duration(minute)*time.Minute + time.Duration(m.jitter[minute])*time.Millisecond)
}

// series leaves out the scrapes for which value gives NaN.
func (m month) series(name, instance, job string, value func(minute int) float64) prompb.TimeSeries {
	s := prompb.TimeSeries{Labels: []prompb.Label{{Name: "__name__", Value: name}, {Name: "instance", Value: instance}, {Name: "job", Value: job}}}
	for minute := range minutes {
		if v := value(minute); !math.IsNaN(v) {
			s.Samples = append(s.Samples, prompb.Sample{Timestamp: m.time(minute).UnixMilli(), Value: v})
		}
	}
	return s
}

func TestAMonthInPrometheus(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	m := month{start: time.Now().UTC().Truncate(time.Hour).Add(-31 * day)}
	for range minutes {
		m.jitter = append(m.jitter, random.IntN(41)-20)
	}
	const outage, restart, surge = 20_000, 25_000, 40_000
	down := func(minute int) bool { return minute >= outage && minute < outage+90 }
	visiting := func(minute int) bool { return minute/1000%2 == 1 }
	unless := func(absent bool, v float64) float64 { return map[bool]float64{true: math.NaN(), false: v}[absent] }
	var bytesSent float64
	url := startPrometheus(t,
		m.series("minute", "a:1", "exact", func(i int) float64 { return unless(down(i), float64(i)) }),
		m.series("visitor", "a:1", "exact", func(i int) float64 { return unless(down(i) || !visiting(i), 7) }),
		m.series("millis_total", "a:1", "exact", func(i int) float64 {
			return unless(down(i), float64(m.time(i).Sub(m.time(i/restart*(restart-1))).Milliseconds()))
		}),
		m.series("load", "b:1", "node", func(int) float64 { return 10 + random.NormFloat64() }),
		m.series("load", "c:1", "node", func(int) float64 { return 10 + random.NormFloat64() }),
		m.series("sent_total", "c:1", "node", func(i int) float64 {
			if bytesSent += 6000 + 60*random.NormFloat64(); i >= surge && i < surge+20 {
				bytesSent += 60_000
			}
			return bytesSent
		}),
	)
	read := func(t *testing.T, step, length time.Duration, queries ...string) (samples []stream.Sample, warnings []string) {
		h := prometheus.History{
			URL: url, Queries: queries, Since: m.start.Add(-time.Second), Until: m.start.Add(length - time.Second), Step: step, StreamBy: []string{"instance"},
			Warn: func(warning string) { warnings = append(warnings, warning) }, Reach: func(float64) {},
		}
		check(t, h.Read(t.Context(), func(s *stream.Sample) { samples = append(samples, s.Clone()) }))
		return samples, warnings
	}
	spell := func(when time.Time, tags string, values map[string]float64) string {
		text := when.Format(time.RFC3339Nano) + " " + tags
		for _, name := range slices.Sorted(maps.Keys(values)) {
			text += fmt.Sprintf(" %s=%.8g", name, values[name])
		}
		return text
	}

	t.Run("every scrape comes once, as it was", func(t *testing.T) {
		var want, got []string
		for i := range minutes {
			values := map[string]float64{"minute": float64(i), "millis_total": unless(i == 0, 1000)}
			if visiting(i) {
				values["visitor"] = 7
			}
			if !down(i) {
				want = append(want, spell(m.time(i), "instance=a:1", values))
			}
		}
		samples, warnings := read(t, 15*time.Second, 31*day, `{job="exact"}`, "minute")
		for _, s := range samples {
			values := map[string]float64{}
			for column, name := range s.Header.Metrics() {
				values[name] = s.Values[column]
			}
			got = append(got, spell(s.Time, s.Tags.String(), values))
		}
		if !slices.Equal(want, got) {
			t.Errorf("%.2000s", cmp.Diff(want, got))
		}
		if len(warnings) != 1 || !strings.Contains(warnings[0], "--step 15s would repeat values, so the step is 1m") {
			t.Errorf("warnings: %q", warnings)
		}
	})

	t.Run("range queries give every step once", func(t *testing.T) {
		samples, _ := read(t, 0, 30*day, `load{instance="b:1"} * 0 + time()`)
		if len(samples) < minutes-1 { // The first scrape may come just after the first step.
			t.Fatalf("%d samples", len(samples))
		}
		for i, s := range slices.Backward(samples) {
			if want := m.start.Add(time.Duration(i+minutes-len(samples)) * time.Minute); !s.Time.Equal(want) || s.Values[0] != float64(want.Unix()) {
				t.Fatalf("sample %d is %v, want it at %v", i, s, want)
			}
		}
	})

	t.Run("a longer step keeps gaps and rates", func(t *testing.T) {
		samples, _ := read(t, 150*time.Second, day, "millis_total")
		if i := slices.IndexFunc(samples[1:], func(s stream.Sample) bool { return math.Abs(s.Values[0]-1000) > 1e-6 }); i >= 0 || len(samples) < 576 || len(samples) > 577 {
			t.Errorf("%d samples, and a wrong rate at %d", len(samples), i)
		}
		samples, _ = read(t, 2*time.Minute, 30*day, "minute")
		for i := 1; i < len(samples); i++ {
			if samples[i].Values[0] <= samples[i-1].Values[0] {
				t.Fatalf("a value is repeated: %v", samples[i])
			}
		}
		if want := (minutes - 90) / 2; len(samples) < want-1 || len(samples) > want+1 {
			t.Errorf("%d samples, want about %d", len(samples), want)
		}
	})

	t.Run("series without a name get one", func(t *testing.T) {
		samples, warnings := read(t, 0, time.Hour, "sent_total", "rate(sent_total[5m])", "sum by (instance) (rate(sent_total[5m]))", `half=load{instance="c:1"} / 2`, "typo")
		if diff := cmp.Diff([]string{"half", "sent_total", "sent_total:2", "sent_total:sum_rate"}, samples[len(samples)-1].Header.Metrics()); diff != "" {
			t.Error(diff)
		}
		if all := strings.Join(warnings, "\n"); !strings.Contains(all, "the query typo has no data") {
			t.Errorf("warnings: %s", all)
		}
	})

	t.Run("the command finds the surge of a counter", func(t *testing.T) {
		found := incidents(t, "", "--prometheus", url, "--query", `{job="node"}`, "--since", "32d")
		i := slices.IndexFunc(found, func(i Incident) bool { return i.Start.Sub(m.time(surge)).Abs() < 3*time.Minute })
		if i < 0 || found[i].Metrics[0] != "sent_total" || !maps.Equal(found[i].Tags, map[string]string{"instance": "c:1"}) || len(found) > 3 {
			t.Errorf("got %v", found)
		}
		found = incidents(t, "", "--prometheus", url, "--query", "sent_total", "--since", m.time(surge-3000).Format(time.RFC3339), "--until", "1d", "--stream-by", "job")
		if !slices.ContainsFunc(found, func(i Incident) bool { return i.Metrics[0] == "sent_total{instance=c:1}" && i.Tags["job"] == "node" }) {
			t.Errorf("by job, got %v", found)
		}
	})

	for query, want := range map[string]struct {
		code exit.Code
		text string
	}{
		"typo":                          {exit.Problem, "the result is empty: the query typo has no data from"},
		"rate(load)":                    {exit.Usage, "expected type range vector"},
		"load + on (job) load":          {exit.Problem, "duplicate series"},
		"max_over_time(minute[30d:1m])": {exit.Problem, "too many samples"},
	} {
		t.Run(query, func(t *testing.T) {
			_, _, err := backtest(t, "", "--prometheus", url, "--query", query, "--since", "2d")
			wantError(t, err, want.code, want.text)
		})
	}
}
