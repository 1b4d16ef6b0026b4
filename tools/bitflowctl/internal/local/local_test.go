package local

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestBadArgumentsAreRefusedBeforeAnythingStarts(t *testing.T) {
	dir := t.TempDir()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if page, ok := map[string]string{"/metrics": "up 1\n", "/graph": "<html>"}[r.URL.Path]; ok {
			_, _ = io.WriteString(w, page)
		} else {
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	scrape := func(args ...string) []string { return append([]string{"up", "--dir", dir, "--scrape"}, args...) }
	for want, args := range map[string][]string{
		"--dir is required":      {"up"},
		"--nodes -1":             {"up", "--dir", dir, "--nodes", "-1"},
		"--nodes 100000":         {"up", "--dir", dir, "--nodes", "100000"},
		`unknown command "down"`: {"down"},

		"need --scrape":                       {"up", "--dir", dir, "--alertmanager", server.URL},
		"either --scrape or --data":           scrape(server.URL, "--data", dir),
		"--scrape: it is empty":               scrape(" "),
		"--scrape: expected a URL":            scrape("tcp://127.0.0.1:9100"),
		"--interval: 0s":                      scrape(server.URL, "--interval", "0"),
		server.URL + "/typo: it answered 404": scrape(server.URL + " " + server.URL + "/typo?token=secret"),
		"it is a web page":                    scrape(server.URL + "/graph"),
		"cannot send alerts to " + server.URL: scrape(server.URL, "--alertmanager", "user:secret@"+server.Listener.Addr().String()),
	} {
		cmd := Command()
		cmd.SetArgs(args)
		cmd.SetOut(io.Discard)
		cmd.SetErr(io.Discard)
		if err := cmd.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("local %v: got %v, want an error that says %q", args, err, want)
		}
	}
}
