package scrape

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
)

func TestSelectorsReachTheServerAsWritten(t *testing.T) {
	for query, want := range map[string][]string{
		`match[]={job=~".+", env="a&b;c"}&match[]=up`: {`{job=~".+", env="a&b;c"}`, "up"},
		`match[]={a="x\"+",+b="y%20z"}`:               {`{a="x\"+", b="y z"}`},
		`match%5B%5D=%7Bjob%3D~%22a.%2B+b%22%7D`:      {`{job=~"a.+ b"}`},
	} {
		in, err := ParseInput(serve(t, func(w http.ResponseWriter, r *http.Request) {
			if got := r.URL.Query()["match[]"]; !slices.Equal(got, want) {
				t.Errorf("%s arrived as %q, want %q", query, got, want)
			}
			fmt.Fprintln(w, "a 1")
		}) + "/federate?" + query)
		if err != nil {
			t.Fatal(err)
		}
		if got := scrapeOnce(t, newClient(t), in.URL); got != "a=1" {
			t.Errorf("%s: %s", query, got)
		}
	}
}

func TestAnAddressWithoutASchemeIsAHostAndPortOrIsRefused(t *testing.T) {
	if in, err := ParseInput("node:9100"); err != nil || in.URL != "http://node:9100/metrics" {
		t.Errorf("a bare host and port give %q, %v", in.URL, err)
	}
	for _, address := range []string{"node", "user:hunter2@node:9100/metrics"} {
		if _, err := ParseInput(address); err == nil || !strings.Contains(err.Error(), "write http://") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", address, err)
		}
	}
}
