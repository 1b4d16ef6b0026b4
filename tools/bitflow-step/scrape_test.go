package main_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/localcluster/servers"
)

// exporter stands in for a target or a source list. It outlives the steps that the test starts after it.
func exporter(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func servePage(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

func scrapedSamples(t *testing.T, text string) (samples []stream.Sample) {
	for reader := stream.NewReader(strings.NewReader(text)); ; {
		var sample stream.Sample
		err := reader.Read(&sample)
		if err == io.EOF { //nolint:errorlint // One that is wrapped is a stream that was cut off.
			return samples
		}
		check(t, err)
		samples = append(samples, sample)
	}
}

func TestScrapeTagsSamplesWithTheLabelsOfItsSource(t *testing.T) {
	t.Parallel()
	target := exporter(t, servePage("a 1\n"))
	list := exporter(t, servePage(`["`+target+`"]`)) + "/dataSources/pod"
	for want, tc := range map[string]struct{ source, flags string }{
		"source=" + target + "/metrics":           {target, ""},
		"host=db-1 source=node-1 team=sre":        {target, "--source-tags host,absent --tag team=sre"},
		"host=db-1 role=db source=node-1 zone=eu": {target, "--source-tags *"},
		"role=db source=node-1 zone=eu":           {list, "--source-tags role --source-tags zone"},
	} {
		scrape := command(t, strings.Fields("scrape "+tc.flags)...)
		scrape.Env = append(scrape.Env, "BITFLOW_DATA_SOURCE="+tc.source, "BITFLOW_DATA_SOURCE_NAME=node-1", "BITFLOW_DATA_SOURCE_LABELS=host=db-1, role=db, zone=eu")
		scrape.start().awaitOutput(",1\n", 1)
		if got := scrapedSamples(t, scrape.stop())[0].Tags.String(); got != want {
			t.Errorf("%s: got %s, want %s", tc.flags, got, want)
		}
	}
}

func TestScrapeRefusesSourceTagsThatItCannotKnow(t *testing.T) {
	t.Parallel()
	server := exporter(t, http.NotFound)
	for want, source := range map[string]string{"outside a pod, use --tag": server, "all-to-one": server + "/dataSources/pod"} {
		scrape := command(t, "scrape", "--source-tags", "host")
		scrape.Env = append(scrape.Env, "BITFLOW_DATA_SOURCE="+source)
		if err := scrape.Run(); err == nil || !strings.Contains(scrape.stderr.String(), want) {
			t.Errorf("got %v, %s; want %q", err, &scrape.stderr, want)
		}
	}
}

// The time-out is longer than the test's patience, so nothing that waits for one of those that hang can pass.
func TestTargetsAndListsThatHangDelayNoOther(t *testing.T) {
	t.Parallel()
	const hanging = 100
	var stalled atomic.Int64
	server := exporter(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/midway") {
			_, _ = io.WriteString(w, "a 1\n")
			_ = http.NewResponseController(w).Flush()
		}
		stalled.Add(1)
		<-r.Context().Done()
	})
	urls := []string{exporter(t, servePage("good 1\n"))}
	for i := range hanging / 2 {
		urls = append(urls, fmt.Sprint(server, "/midway/", i), fmt.Sprint(server, "/silent/", i))
	}
	list, _ := json.Marshal(urls)
	scrape := command(t, "scrape", "--interval", "20ms", "--timeout", "1h",
		"--in", server+"/dataSources/silent", "--in", exporter(t, servePage(string(list)))+"/dataSources/pod").start()
	scrape.await("all to hang", func() bool { return stalled.Load() > hanging })
	scrape.awaitOutput(urls[0], strings.Count(scrape.stdout.String(), urls[0])+30)
	if out := scrape.stop(); strings.Contains(out, server+"/") {
		t.Errorf("half a page gave a sample:\n%s", out)
	}
}

func TestScrapeSplitsTheFederationPageOfPrometheus(t *testing.T) {
	t.Parallel()
	program := servers.Prometheus(t)
	// Prometheus keeps the counter's timestamps, so the rate is 3 however late anything comes.
	began := time.Now().UnixMilli()
	node := func() string {
		return strings.TrimPrefix(exporter(t, func(w http.ResponseWriter, _ *http.Request) {
			now := time.Now().UnixMilli()
			fmt.Fprintf(w, "# TYPE work_total counter\nwork_total{kind=\"x\"} %g %d\nage %d\nthread_count 7\n", 0.003*float64(now-began), now, now-began)
		}), "http://")
	}
	one, two, address := node(), node(), "127.0.0.1:"+freePort(t)
	config := fileWith(t, `{global: {scrape_interval: 250ms}, scrape_configs: [{job_name: node, static_configs: [{targets: ["`+one+`", "`+two+`"]}]}]}`)
	other(t, program, "--config.file="+config, "--storage.tsdb.path="+t.TempDir(), "--web.listen-address="+address).start().awaitLog("Server is ready")

	scrape := command(t, "scrape", "--in", "http://"+address+`/federate?match[]={job="node"}`, "--interval", "50ms", "--rates", "--split-by", "instance",
		"--ignore", `{__name__=~"scrape_.*|up"}`).start()
	for _, instance := range []string{one, two} {
		withRate := regexp.MustCompile(`instance=` + instance + ` .*,7,\d`)
		scrape.await("rates of "+instance, func() bool { return len(withRate.FindAllString(scrape.stdout.String(), -1)) >= 3 })
	}
	lastAge := map[string]float64{}
	for _, s := range scrapedSamples(t, scrape.stop()) {
		instance, _ := s.Tags.Get("instance")
		source, _ := s.Tags.Get("source")
		if !strings.HasSuffix(source, "#"+instance) || s.Header.Len() > 3 {
			t.Fatalf("got %v with %v", s.Tags, s.Header.Metrics())
		}
		if s.Header.Len() < 3 { // Prometheus was still storing its first scrape.
			continue
		}
		age, rate := s.Values[s.Header.Index("age{job=node}")], s.Values[s.Header.Index("work_total{job=node kind=x}")]
		if age <= lastAge[instance] {
			t.Errorf("the reading %v of %s was given as new after %v", age, instance, lastAge[instance])
		}
		if math.Abs(rate-3) > 1e-6 {
			t.Errorf("the rate is %v, want 3", rate)
		}
		if !math.IsNaN(age) {
			lastAge[instance] = age
		}
	}
}
