package scrape

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"
)

func serve(t *testing.T, status int, page string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, page)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestASampleHasEverySeries(t *testing.T) {
	target := Target{URL: serve(t, http.StatusOK, `
# TYPE wait histogram
wait_bucket{le="0.5"} 1
wait_bucket{le="+Inf"} 3
wait_sum 4.5
wait_count 3
disk{path="/a, b",empty="",dev="sda"} NaN 1700000000000
{"dotted.name"} -Inf
`)}
	s, err := target.Scrape(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	const want = "[disk{dev=sda path=/a%2C%20b} dotted.name wait_bucket{le=+Inf} wait_bucket{le=0.5} wait_count wait_sum] [NaN -Inf 3 1 3 4.5]"
	if got := fmt.Sprint(s.Header.Metrics(), s.Values); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestRatesAreOfCountersOnlyAndSurviveARestart(t *testing.T) {
	const page = "# TYPE a counter\na %[1]d\nb %[1]d\n# TYPE c summary\nc{quantile=\"0.5\"} %[1]d\nc_count %[1]d\nc_sum 1\n"
	target := Target{Options: Options{Rates: true, Match: regexp.MustCompile(`^(a|b|c|c_count)$`)}}
	for i, tc := range []struct {
		value int
		want  string
	}{{100, "[NaN 100 NaN 100]"}, {150, "[5 150 5 150]"}, {20, "[2 20 2 20]"}} {
		families, err := fetch(t.Context(), serve(t, http.StatusOK, fmt.Sprintf(page, tc.value)))
		if err != nil {
			t.Fatal(err)
		}
		if s, err := target.sample(families, time.Unix(int64(10*i), 0)); err != nil || fmt.Sprint(s.Values) != tc.want {
			t.Errorf("scrape %d: got %v, %v; want %s", i, s, err, tc.want)
		}
	}
}

func TestAFailedScrapeNamesItsCauseAndNoSecret(t *testing.T) {
	var wide strings.Builder
	for i := range 600 {
		fmt.Fprintf(&wide, "%s%d 1\n", strings.Repeat("x", 1000), i)
	}
	gone := httptest.NewServer(nil)
	gone.Close()
	for want, address := range map[string]string{
		"503 Service Unavailable": serve(t, http.StatusServiceUnavailable, "a 1\n"),
		"line 2":                  serve(t, http.StatusOK, "a 1\n<html>\n"),
		"has no metric":           serve(t, http.StatusOK, ""),
		"pick fewer with --match": serve(t, http.StatusOK, wide.String()),
		"more than 16 MiB":        serve(t, http.StatusOK, "# "+strings.Repeat("x", maxPageSize)),
		"connection refused":      gone.URL,
	} {
		target := Target{URL: address + "?token=hunter2"}
		if _, err := target.Scrape(t.Context()); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
