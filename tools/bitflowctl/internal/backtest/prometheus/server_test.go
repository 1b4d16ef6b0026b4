package prometheus

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflowctl/internal/exit"
)

const secret = "s3cret"

func fileWith(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// The server is a stand-in for the proxies in front of a Prometheus.
func TestAccessAndRefusals(t *testing.T) {
	proxy := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		switch prefix, endpoint, _ := strings.Cut(r.URL.Path, "/api/v1/"); {
		case r.Header.Get("Authorization") != "Bearer "+secret && user+":"+password != "sre:"+secret:
			w.WriteHeader(http.StatusUnauthorized)
		case prefix == "/login":
			http.Redirect(w, r, "/", http.StatusFound)
		case prefix == "/down":
			http.Error(w, "no healthy\nupstream", http.StatusBadGateway)
		case prefix != "" || endpoint != "query_range":
			http.NotFound(w, r)
		default:
			fmt.Fprintf(w, `{"status": "success", "warnings": ["a store is away"],
				"data": {"resultType": "matrix", "result": [{"metric": {}, "values": [[%s, "1"]]}]}}`, r.FormValue("end"))
		}
	}))
	defer proxy.Close()
	ca := "--ca-file=" + fileWith(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw})))
	secretFile := fileWith(t, secret+"\n")
	token := "--bearer-token-file=" + secretFile
	const fine = "Prometheus says: a store is away\nthe interval of the data could not be found, so the step is 1m"

	for name, c := range map[string]struct {
		url   string
		flags []string
		code  exit.Code
		want  string
	}{
		"a token":               {proxy.URL, []string{ca, token}, 0, fine},
		"a password":            {proxy.URL + "/", []string{ca, "--username=sre", "--password-file=" + secretFile}, 0, fine},
		"a password in the URL": {strings.Replace(proxy.URL, "//", "//sre:"+secret+"@", 1), []string{ca}, 0, fine},
		"a wrong user":          {strings.Replace(proxy.URL, "//", "//dev:"+secret+"@", 1), []string{ca}, exit.Denied, "status 401"},
		"an unknown CA":         {proxy.URL + "?token=" + secret, []string{token}, exit.Unreachable, "certificate"},
		"the token as its file": {proxy.URL, []string{"--bearer-token-file=" + secret}, exit.Usage, "--bearer-token-file: cannot read"},
		"two kinds at once":     {proxy.URL, []string{token, "--username=sre"}, exit.Usage, "either --bearer-token-file or"},
		"a wrong path":          {proxy.URL + "/graph", []string{ca, token}, exit.Problem, "comes before /api/v1"},
		"a login page":          {proxy.URL + "/login", []string{ca, token}, exit.Problem, "302"},
		"an outage":             {proxy.URL + "/down", []string{ca, token}, exit.Problem, "502: no healthy upstream"},
		"no scheme":             {"localhost:9090", nil, exit.Usage, "want a URL"},
	} {
		t.Run(name, func(t *testing.T) {
			var said []string
			until := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
			h := History{
				URL: c.url, Queries: []string{"up"}, Since: until.Add(-time.Hour), Until: until,
				Warn: func(warning string) { said = append(said, warning) }, Reach: func(float64) {},
			}
			var flags pflag.FlagSet
			h.Access.AddFlags(&flags)
			if err := flags.Parse(c.flags); err != nil {
				t.Fatal(err)
			}
			var code exit.Code
			if err := h.Read(t.Context(), func(*stream.Sample) {}); err != nil {
				code, _ = exit.Of(err)
				said = append(said, err.Error())
			}
			if got := strings.Join(said, "\n"); code != c.code || !strings.Contains(got, c.want) || strings.Contains(got, secret) {
				t.Errorf("got %d, %q; want %d, %q", code, got, c.code, c.want)
			}
		})
	}
}
