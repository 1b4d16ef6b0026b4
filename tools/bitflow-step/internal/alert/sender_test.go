package alert

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/incident"
)

// journal has a line for everything that stand-ins for Alertmanager take, and that a sender reports.
type journal struct {
	t     *testing.T
	mu    sync.Mutex
	lines []string
}

func (j *journal) note(words ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, strings.TrimSpace(fmt.Sprintln(words...)))
}

func (j *journal) count(text string) int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return strings.Count(strings.Join(j.lines, "\n"), text)
}

func (j *journal) await(texts ...string) {
	j.t.Helper()
	for deadline := time.Now().Add(time.Minute); slices.ContainsFunc(texts, func(text string) bool { return j.count(text) == 0 }); <-time.After(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			j.t.Fatalf("want all of %q in %q", texts, j.lines)
		}
	}
}

func (j *journal) Tried(replica string, err error, _ bool) { j.note("tried", replica, err) }
func (j *journal) Gone(replica string)                     { j.note("gone", replica) }
func (*journal) Delivered(_, _ []Alert)                    {}
func (j *journal) Refused(a Alert, err error)              { j.note("refused", a.Labels["metric"], err) }

// standIn refuses a whole batch for an alert about the metric "bad", as Alertmanager does if one breaks its schema.
func (j *journal) standIn(address string) (port string) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		j.t.Skip(err)
	}
	ip, port, _ := net.SplitHostPort(listener.Addr().String())
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var alerts []Alert
		if json.NewDecoder(r.Body).Decode(&alerts) != nil || slices.ContainsFunc(alerts, func(a Alert) bool { return a.Labels["metric"] == "bad" }) {
			http.Error(w, "invalid", http.StatusUnprocessableEntity)
			return
		}
		for _, a := range alerts {
			j.note(ip, "took", a.Labels["metric"], "for", r.Host)
		}
	})}}
	server.Start()
	j.t.Cleanup(server.Close)
	return port
}

type lookup = func(context.Context, string, string) ([]netip.Addr, error)

func (j *journal) send(hosts string, lookup lookup, metrics ...string) *Sender {
	urls, err := ParseAddress("alertmanager://" + hosts)
	book := NewBook(staleAfter, nil, time.Now())
	for _, metric := range metrics {
		if err == nil {
			_, err = book.Observe(news(incident.Opened, "a", metric, epoch), "", plenty, time.Now())
		}
	}
	if err != nil {
		j.t.Fatal(err)
	}
	transport := func(dial Dial) (http.RoundTripper, error) { return &http.Transport{DialContext: dial}, nil }
	s := Start(j.t.Context(), Options{URLs: urls, Transport: transport, Lookup: lookup}, book, j)
	j.t.Cleanup(s.Stop)
	return s
}

func TestEveryAddressOfANameGetsTheAlerts(t *testing.T) {
	if testing.Short() {
		t.Skip("takes several seconds")
	}
	t.Parallel()
	j := &journal{t: t}
	port := j.standIn("127.0.0.1:0")
	j.standIn("127.0.0.2:" + port)
	j.standIn("127.0.0.3:" + port)
	second := "127.0.0.2"
	j.send("headless.invalid:"+port, func(context.Context, string, string) ([]netip.Addr, error) {
		if j.count("127.0.0.2 took") > 0 {
			second = "127.0.0.3" // Its pod has been replaced.
		}
		return []netip.Addr{netip.MustParseAddr("127.0.0.1"), netip.MustParseAddr(second)}, nil
	}, "cpu")
	j.await("127.0.0.1 took cpu for headless.invalid:", "127.0.0.2 took cpu", "127.0.0.3 took cpu", "gone headless.invalid:"+port+" at 127.0.0.2")
}

func TestAHangingReplicaHoldsNothingUp(t *testing.T) {
	j := &journal{t: t}
	hanging := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice that its client has gone.
		j.note("hanging")
		<-r.Context().Done()
	}))
	t.Cleanup(hanging.Close)
	s := j.send(hanging.Listener.Addr().String()+",127.0.0.1:"+j.standIn("127.0.0.1:0"), net.DefaultResolver.LookupNetIP)
	j.await("hanging")
	if _, err := s.Observe(news(incident.Opened, "a", "cpu", epoch), "", plenty); err != nil {
		t.Fatal(err)
	}
	if j.await("took cpu"); j.count("tried "+hanging.Listener.Addr().String()) > 0 {
		t.Error("the alert waited until the other replica was given up")
	}
}

func TestARefusedAlertCostsNoOther(t *testing.T) {
	j := &journal{t: t}
	metrics := []string{"bad"}
	for i := range 600 {
		metrics = append(metrics, fmt.Sprint("m", i))
	}
	port := j.standIn("127.0.0.1:0")
	j.send("127.0.0.1:"+port, net.DefaultResolver.LookupNetIP, metrics...)
	j.await("tried 127.0.0.1:"+port+" <nil>", `refused bad the server answered 422 Unprocessable Entity: "invalid"`)
	for _, metric := range metrics[1:] {
		j.await("took " + metric + " ")
	}
}

func TestAServerThatTakesNothingIsAnOutage(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusFound, http.StatusNotFound, http.StatusTooManyRequests} {
		j := &journal{t: t}
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
		t.Cleanup(server.Close)
		err := j.send(server.Listener.Addr().String(), net.DefaultResolver.LookupNetIP, "cpu").Drain(t.Context(), time.Millisecond)
		if got := fmt.Sprint(err); !strings.Contains(got, "(1 left)") || !strings.Contains(got, fmt.Sprint("answered ", status)) || j.count("refused") > 0 {
			t.Errorf("%d: got %s", status, got)
		}
	}
}
