package tunnel

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"testing"

	"k8s.io/client-go/rest"
)

func TestATunnelTriesAWebSocketBeforeSPDY(t *testing.T) {
	asked := make(chan string, 2)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Header.Get("Upgrade")
		w.WriteHeader(http.StatusBadRequest)
	}))
	defer proxy.Close()
	dialer, err := upgradingDialer(&rest.Config{Host: proxy.URL}, &url.URL{Scheme: "http", Host: proxy.Listener.Addr().String()})
	if err != nil {
		t.Fatal(err)
	}
	if _, _, err := dialer.Dial("portforward.k8s.io"); err == nil || len(asked) != 2 {
		t.Fatalf("it made %d attempts, and ended with %v", len(asked), err)
	}
	if got := []string{<-asked, <-asked}; !slices.Equal(got, []string{"websocket", "SPDY/3.1"}) {
		t.Errorf("it asked for %v", got)
	}
}
