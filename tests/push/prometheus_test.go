package push_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"bitflow.com/bitflow/libs/series"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/localcluster/servers"
)

// query returns the result of an instant query into result.
func query(t *testing.T, prometheus *servers.Server, promQL string, at time.Time, result any) {
	parameters := url.Values{"query": {promQL}, "time": {at.Format(time.RFC3339Nano)}}
	status, body := rig.Get("http://" + prometheus.Address + "/api/v1/query?" + parameters.Encode())
	answer := struct{ Data struct{ Result any } }{}
	answer.Data.Result = result
	rig.Must(t, rig.Equal("the status of "+body, http.StatusOK, status), json.Unmarshal([]byte(body), &answer))
}

// stored returns the points of the last minutes as "MILLISECONDS=VALUE", by series.
func stored(t *testing.T, prometheus *servers.Server, selector string) map[string][]string {
	var matrix model.Matrix
	query(t, prometheus, selector+"[10m]", time.Now(), &matrix)
	points := map[string][]string{}
	for _, s := range matrix {
		for _, p := range s.Values {
			points[s.Metric.String()] = append(points[s.Metric.String()], fmt.Sprint(int64(p.Timestamp), "=", float64(p.Value)))
		}
	}
	return points
}

func TestPrometheusStoresWhatAStepWrites(t *testing.T) {
	t.Parallel()
	prometheus := servers.StartPrometheus(t, "")
	began := time.Now().Add(-time.Minute).Truncate(time.Second).Add(123 * time.Millisecond)
	at := func(second int) time.Time { return began.Add(time.Duration(second) * time.Second) }
	point := func(second int, value string) string { return fmt.Sprint(at(second).UnixMilli(), "=", value) }

	row := func(second int, values string) string {
		return at(second).UTC().Format("2006-01-02 15:04:05.999") + ",host=a," + values + "\n"
	}
	// The wide sample takes several requests.
	wide := "time,tags"
	for i := range 5000 {
		wide += fmt.Sprintf(",wide{n=%d}", i)
	}
	step := send(t, "time,tags,requests_total{path=/a%20b%2Cü},disk/io\n"+row(0, "0.1,NaN")+row(1, "1e300,-Inf")+
		"time,tags,disk/io\n"+row(2, "3")+row(3, "4")+
		strings.Replace(wide+"\n"+row(0, "1"+strings.Repeat(",1", 4999)), "host=a", "host=b", 1),
		"remote-write://"+prometheus.Address)

	want := map[string][]string{
		`requests_total{host="a", path="/a b,ü"}`: {point(0, "0.1"), point(1, "1e+300")},
		`disk_io{host="a", metric="disk/io"}`:     {point(0, "NaN"), point(1, "-Inf"), point(2, "3"), point(3, "4")},
	}
	var before, after model.Vector
	query(t, prometheus, "requests_total", at(2), &before)
	query(t, prometheus, "requests_total", at(3), &after)
	rig.Must(t,
		rig.Equal("the points", want, stored(t, prometheus, `{host="a"}`)),
		rig.Equal("the series before and after the stale marker", []int{1, 0}, []int{len(before), len(after)}),
		rig.Equal("the wide series", 5000, len(stored(t, prometheus, "wide"))),
		rig.Equal("whether samples were dropped", false, step.logs("ropping") == nil))
}

// page is that of the nth scrape. Its counter has no _total, so only its type tells what it is.
func page(n int64, withQueue bool) string {
	text := fmt.Sprintf(`# TYPE jobs_done counter
jobs_done{path="/a b,ü"} %d
# TYPE slots_total gauge
slots_total %d
# TYPE wait_seconds histogram
wait_seconds_bucket{le="1.0"} %[2]d
wait_seconds_bucket{le="+Inf"} %[1]d
wait_seconds_sum %[2]d.5
wait_seconds_count %[1]d
# TYPE size summary
size{quantile="1.0"} NaN
size_sum 0
size_count 0
`, 10*n, n)
	if withQueue {
		text += "queue 7\n"
	}
	return text
}

func TestAStepGetsFromPrometheusWhatItWouldScrape(t *testing.T) {
	t.Parallel()
	servers.Prometheus(t)
	var gone atomic.Bool
	target := func() string {
		var scrapes atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/plain; version=0.0.4")
			fmt.Fprint(w, page(scrapes.Add(1), !gone.Load()))
		}))
		t.Cleanup(server.Close)
		return server.Listener.Addr().String()
	}
	targets := []string{target(), target()}
	scraper := start(t, stepCommand("scrape", "--in", target(), "--interval", "1s", "--out", "-"))

	config := fmt.Sprintf(`
scrape_configs: [{job_name: shop, scrape_interval: 500ms, static_configs: [{targets: ["%s"]}]}]
remote_write:`, strings.Join(targets, `", "`))
	steps := map[string]*process{}
	for _, parameter := range []string{"rates=false", "rates=true"} {
		var address string
		steps[parameter], address = listener(t, "remote-write://:0?"+parameter)
		// Each scrape comes in pieces, from several shards, and mixed with other scrapes.
		config += fmt.Sprintf(`
- url: http://%s/api/v1/write
  metadata_config: {send_interval: 1s}
  queue_config: {min_shards: 4, max_shards: 4, max_samples_per_send: 5, batch_send_deadline: 1s}`, address)
	}
	prometheus := servers.StartPrometheus(t, config)
	rig.Eventually(t, func() error { return rig.Equal("whether scrape has a sample", true, len(scraper.samples()) > 0) })
	scraped := scraper.samples()[0].Header.Metrics()

	// A scrape may time out on a loaded machine. It then has only Prometheus' own series.
	pages := func(step *process, instance string) []stream.Sample {
		return slices.DeleteFunc(step.samples(), func(s stream.Sample) bool {
			return s.Tags != stream.NewTags(map[string]string{"instance": instance, "job": "shop", "source": instance + "/shop"}) || s.Header.Index("slots_total") < 0
		})
	}
	awaitAll := func(what string, ready func([]stream.Sample) bool) {
		for name, step := range steps {
			for _, instance := range targets {
				rig.Eventually(t, func() error { return rig.Equal(name+": "+what, true, ready(pages(step, instance))) })
			}
		}
	}
	awaitAll("whether samples come", func(all []stream.Sample) bool { return len(all) > 5 })
	gone.Store(true)
	awaitAll("whether the queue has gone", func(all []stream.Sample) bool { return all[len(all)-3].Header.Index("queue") < 0 })

	for name, step := range steps {
		for _, instance := range targets {
			all := pages(step, instance)
			own := func(metric string) bool { return metric == "up" || strings.HasPrefix(metric, "scrape_") }
			rig.Must(t, rig.Equal(name+": the series", scraped, slices.DeleteFunc(all[0].Header.Metrics(), own)))
			if strings.HasSuffix(name, "true") {
				rig.Must(t, checkRates(name, all))
			} else {
				rig.Must(t, checkStored(name, all, stored(t, prometheus, `{instance="`+instance+`"}`)))
			}
		}
		rig.Must(t, rig.Equal(name+": whether points were late or rejected", false, step.logs("points") == nil))
	}
}

// checkStored compares each sample with all that Prometheus has stored for its time.
func checkStored(name string, samples []stream.Sample, points map[string][]string) error {
	for _, s := range samples {
		want, got := map[string]string{}, map[string]string{}
		for id, all := range points {
			for _, point := range all {
				if strings.HasPrefix(point, fmt.Sprint(s.Time.UnixMilli(), "=")) {
					want[strings.Replace(id, `="1.0"`, `="1"`, 1)] = point
				}
			}
		}
		for i, metric := range s.Header.Metrics() {
			base, own := series.Split(metric)
			labels, id := maps.Collect(s.Tags.All()), model.Metric{model.MetricNameLabel: model.LabelValue(base)}
			maps.Copy(labels, own)
			delete(labels, "source")
			for key, value := range labels {
				id[model.LabelName(key)] = model.LabelValue(value)
			}
			got[id.String()] = fmt.Sprint(s.Time.UnixMilli(), "=", s.Values[i])
		}
		if err := rig.Equal(name+": a sample", want, got); err != nil {
			return err
		}
	}
	return nil
}

// checkRates looks at the last two scrapes in a row, by which time the metadata has come.
func checkRates(name string, samples []stream.Sample) error {
	value := func(s stream.Sample, metric string) float64 { return s.Values[s.Header.Index(metric)] }
	for i := len(samples) - 1; i > 0; i-- {
		before, now := samples[i-1], samples[i]
		if math.IsNaN(value(now, "wait_seconds_count")) {
			continue
		}
		scrapes, seconds := value(now, "slots_total")-value(before, "slots_total"), now.Time.Sub(before.Time).Seconds()
		return rig.Equal(name+": the rates",
			[]any{true, 10 * scrapes / seconds, scrapes / seconds, scrapes / seconds},
			[]any{scrapes >= 1, value(now, "jobs_done{path=/a%20b%2Cü}"), value(now, "wait_seconds_bucket{le=1}"), value(now, "wait_seconds_sum")})
	}
	return fmt.Errorf("%s has no rates", name)
}

// number returns the one result of a query, or NaN.
func number(t *testing.T, prometheus *servers.Server, promQL string) float64 {
	var vector model.Vector
	if query(t, prometheus, promQL, time.Now(), &vector); len(vector) != 1 {
		return math.NaN()
	}
	return float64(vector[0].Value)
}
