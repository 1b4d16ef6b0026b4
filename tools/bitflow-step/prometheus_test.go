package main_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"bitflow.com/bitflow/tools/localcluster/servers"
)

// startPrometheus returns the address of a real server that scrapes the target.
func startPrometheus(t *testing.T, program, target string) string {
	address := "127.0.0.1:" + freePort(t)
	config := fileWith(t, `{global: {scrape_interval: 250ms}, scrape_configs: [{job_name: sink, static_configs: [{targets: ["`+target+`"]}]}]}`)
	other(t, program, "--config.file="+config, "--storage.tsdb.path="+t.TempDir(), "--web.listen-address="+address).start().awaitLog("Server is ready")
	return address
}

// promQL returns the values that match a query now.
func promQL(t *testing.T, address, query string) string {
	response, err := http.Get("http://" + address + "/api/v1/query?query=" + url.QueryEscape(query))
	check(t, err)
	defer response.Body.Close()
	var reply struct {
		Data struct{ Result []struct{ Value [2]any } }
	}
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s, %v", query, response.Status, err)
	}
	var values []string
	for _, result := range reply.Data.Result {
		values = append(values, fmt.Sprint(result.Value[1]))
	}
	return strings.Join(values, " ")
}

// Prometheus scrapes the sink, which gets odd samples, and Prometheus's own metrics by way of scrape.
func TestScrapeAndSinkWithPrometheus(t *testing.T) {
	t.Parallel()
	program, port := servers.Prometheus(t), freePort(t)
	sink := command(t, "sink", "--in", "-", "--in", "listen://:"+port, "--out", "prometheus://:0", "--stale-after", "2s")
	odd := sink.feed()
	prometheus := startPrometheus(t, program, sink.address())
	command(t, "scrape", "--in", "http://"+prometheus, "--interval", "250ms", "--out", "tcp://127.0.0.1:"+port).start()

	await := func(query, want string, meanwhile func()) {
		t.Helper()
		sink.await(query+" to be "+want, func() bool { meanwhile(); return promQL(t, prometheus, query) == want })
	}
	for query, want := range map[string]string{
		`disk_io{metric="disk/io", a_b="\"\\é"}`: "1.5", `disk_io{metric="disk-io"}`: "NaN", `_5xx{tag__name__="x"}`: "-Inf",
	} {
		await(query, want, func() { send(t, odd, "time,tags,disk/io,disk-io,5xx\n2001-01-01,a.b=\"\\é __name__=x,1.5,NaN,-Inf\n") })
	}
	await(`prometheus_build_info{source="http://`+prometheus+`/metrics", goversion=~"go.+"}`, "1", func() {})
	await(`prometheus_http_request_duration_seconds_bucket{handler="/api/v1/query", le="+Inf"} > bool 0`, "1", func() {})
	await(`disk_io or up`, "1", func() {})
}

func TestScrapeFollowsASourceList(t *testing.T) {
	t.Parallel()
	var list atomic.Value
	var polls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name, isTarget := strings.CutPrefix(r.URL.Path, "/target/"); isTarget {
			fmt.Fprintf(w, "%s %d\n", name, polls.Load())
		} else if polls.Add(1); list.Load() == "" {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			_, _ = io.WriteString(w, strings.ReplaceAll(list.Load().(string), "HOST", r.Host))
		}
	}))
	defer server.Close()
	list.Store(`["http://user:` + password + `@HOST/target/a", "file:///x", "http://HOST/dataSources/nested"]`)
	scrape := command(t, "scrape", "--interval", "20ms")
	scrape.Env = append(scrape.Env, "BITFLOW_DATA_SOURCE="+server.URL+"/dataSources/pod")
	scrape.start().awaitOutput("source="+server.URL+"/target/a,", 1)

	list.Store("")
	scrape.awaitLog("503")
	scrape.awaitOutput("/target/a,", strings.Count(scrape.stdout.String(), "/target/a,")+3)

	list.Store(`["http://HOST/target/b"]`)
	scrape.awaitOutput("/target/b,", 3)
	out, log := scrape.stop(), scrape.stderr.String()
	if _, later, _ := strings.Cut(out, "/target/b,"); strings.Contains(later, "/target/a,") || strings.Contains(out+log, password) {
		t.Errorf("a removed source was scraped, or a password shown:\n%s%s", out, log)
	}
	if strings.Count(log, "tried again") != 3 {
		t.Errorf("want one warning for each bad entry, and one for the outage:\n%s", log)
	}
}
