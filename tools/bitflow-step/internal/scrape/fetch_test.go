package scrape

import (
	"compress/gzip"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/credentials"
	"bitflow.com/bitflow/libs/stream"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func answer(text string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = nil
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		_, _ = io.WriteString(w, text)
	}
}

func zipped(text string) string {
	var packed strings.Builder
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

func newClient(t *testing.T) *http.Client {
	client, err := new(credentials.Flags).Client()
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// scrapeOnce returns what a scrape gives, or its error.
func scrapeOnce(t *testing.T, client *http.Client, address string) string {
	samples, err := New(Options{Timeout: time.Minute}, client).Target(address, stream.Tags{}.With("source", "s")).Scrape(t.Context())
	if err != nil {
		return err.Error()
	}
	return describe(samples)
}

func TestTheContentTypeChoosesTheFormat(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"none":        answer("a 1"),
		"an odd one":  answer("a 1", "Content-Type", "application/octet-stream"),
		"a bad one":   answer("a 1", "Content-Type", ";;"),
		"gzip":        answer(zipped("a 1\n"), "Content-Encoding", "gzip"),
		"OpenMetrics": answer("a 1 1.5\n# EOF\n", "Content-Type", "application/openmetrics-text; version=1.0.0; charset=utf-8"),
	} {
		if got := scrapeOnce(t, newClient(t), serve(t, handler)); got != "a=1" {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestAFailedScrapeNamesItsCauseAndNoSecret(t *testing.T) {
	gone := httptest.NewServer(nil)
	gone.Close()
	for want, address := range map[string]string{
		"404 Not Found":                       serve(t, http.NotFound),
		"line 4: expected a valid start":      serve(t, answer("# a comment\na 1\n\n<html>\n")),
		`line 1: the series has the label "x`: serve(t, answer(`a{x="1",x="2"} 1`)),
		"does not end with # EOF":             serve(t, answer("a 1\n", "Content-Type", "application/openmetrics-text")),
		"unexpected EOF":                      serve(t, answer("a 1\n", "Content-Length", "100")),
		"has no metric":                       serve(t, answer("")),
		"blank lines in a row":                serve(t, answer(strings.Repeat(" \n", maxBlankLines+1))),
		"pick fewer with --match":             serve(t, answer(`a{b="`+strings.Repeat(" ", stream.MaxHeaderSize/3)+`"} 1`)),
		"more than 64 MiB":                    serve(t, answer(strings.Repeat(zipped(strings.Repeat("#", 1<<20)), 65), "Content-Encoding", "gzip")),
		"connection refused":                  gone.URL,
	} {
		if got := scrapeOnce(t, newClient(t), address+"?token=hunter2"); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("got %.500s, want %q", got, want)
		}
	}
}

func TestAScrapeThatHangsEnds(t *testing.T) {
	address := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	_, err := New(Options{Timeout: time.Millisecond}, newClient(t)).Target(address, stream.Tags{}).Scrape(t.Context())
	if err == nil || !strings.Contains(err.Error(), "did not arrive within 1ms") {
		t.Errorf("got %v", err)
	}
}

func TestPagesWaitForMemoryButNotForOneThatStalls(t *testing.T) {
	memory := newPageMemory()
	stalled := memory.reserve()
	for range 2 {
		if err := stalled.grow(t.Context(), sharedPageBytes); err != nil {
			t.Fatal(err)
		}
	}
	var readers sync.WaitGroup
	for range 10 {
		readers.Go(func() {
			reserved := memory.reserve()
			defer reserved.release()
			if text, err := reserved.readAll(t.Context(), strings.NewReader(strings.Repeat("x", 50000)), 0); len(text) != 50000 {
				t.Errorf("got %d bytes, %v", len(text), err)
			}
		})
	}
	readers.Wait()

	if err := memory.reserve().grow(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	impatient, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if memory.reserve().grow(impatient, 1) == nil {
		t.Error("a third page got memory beyond the bound")
	}
	if stalled.release(); memory.reserve().grow(t.Context(), sharedPageBytes) != nil {
		t.Error("the memory did not come back")
	}
}
