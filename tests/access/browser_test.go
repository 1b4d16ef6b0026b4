package access_test

import (
	"flag"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"sync/atomic"
	"testing"

	"bitflow.com/bitflow/tests/rig"
)

var browser = flag.Bool("browser", false, "also run the test that needs Chromium and web/node_modules")

// The proxy stands in for one that logs users in, and adds their tokens. The page's side is in web/test/behind-a-proxy.js.
func TestTheDashboardBehindAProxyAndAcrossATokensEnd(t *testing.T) {
	if !*browser {
		t.Skip("runs with `make web-test`")
	}
	mine, theirs := newRecorder(t), newRecorder(t)
	theirs.record(t, "t", "their-host")
	mine.record(t, "first", awkward)
	account(t, mine.Space, "reader", "list", false)
	kubectl := kubectlIn(t, mine.Space)

	// Kubernetes grants no token for less than ten minutes. One whose Secret is deleted is refused just as an expired one is.
	var token atomic.Value
	issue := func(secret string) {
		kubectl("create secret generic %s", secret)
		token.Store(kubectl("create token reader --bound-object-kind Secret --bound-object-name %s", secret))
	}
	issue("old")

	routes := http.NewServeMux()
	routes.Handle("/tools/bitflow/", http.StripPrefix("/tools/bitflow", &httputil.ReverseProxy{
		Transport: &http.Transport{TLSClientConfig: trusting(secret(t, mine.Space)), ForceAttemptHTTP2: true},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "https", Host: cluster.SecureAddress()})
			r.SetXForwarded()
			r.Out.Header.Set("Authorization", "Bearer "+token.Load().(string))
		},
	}))
	orders := make(chan string)
	routes.HandleFunc("POST /test/{order}", func(_ http.ResponseWriter, request *http.Request) { orders <- request.PathValue("order") })
	proxy := httptest.NewServer(routes)
	defer proxy.Close()

	page := exec.CommandContext(t.Context(), "node", "../../web/test/behind-a-proxy.js", proxy.URL, awkward)
	page.Stdout, page.Stderr = t.Output(), t.Output()
	ended := make(chan error, 1)
	go func() { ended <- page.Run() }()
	for {
		select {
		case order := <-orders:
			if order == "expire" {
				issue("new")
				kubectl("delete secret old")
			} else {
				mine.record(t, order, order+"-host")
			}
		case err := <-ended:
			rig.Must(t, err)
			return
		}
	}
}
