package endpoint_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/stream"
)

// sourceList serves what it was last told to.
type sourceList struct {
	address string

	mu      sync.Mutex
	status  int
	body    string
	fetches int
}

func serveList(t *testing.T, status int, body string) *sourceList {
	list := &sourceList{status: status, body: body}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		list.mu.Lock()
		defer list.mu.Unlock()
		list.fetches++
		w.WriteHeader(list.status)
		_, _ = io.WriteString(w, list.body)
	}))
	t.Cleanup(server.Close)
	list.address = strings.TrimPrefix(server.URL, "http://") + "/dataSources/pod"
	return list
}

// answer returns once the follower has acted on the new reply, which its next fetch proves.
func (l *sourceList) answer(t *testing.T, status int, body string) {
	t.Helper()
	l.mu.Lock()
	l.status, l.body, l.fetches = status, body, 0
	l.mu.Unlock()
	eventually(t, "fetches of the list", func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return l.fetches > 2
	})
}

func array(entries ...string) string { return string(must(json.Marshal(entries))) }

func TestFollowingAList(t *testing.T) {
	for _, scheme := range []string{"dynamic://", "http://"} {
		t.Run(scheme, func(t *testing.T) {
			a, b := produce(t, "listen://:0", endpoint.Options{}), produce(t, "http://:0/data", endpoint.Options{})
			urlA, urlB := "tcp://"+a.address(t), "http://"+b.address(t)+"/data"
			list := serveList(t, http.StatusServiceUnavailable, "")
			c := consume(t, scheme+list.address)
			list.answer(t, http.StatusNotFound, "[]")

			list.answer(t, http.StatusOK, array(urlA, urlA))
			a.send(t, 1)
			c.expect(t, 1)
			list.answer(t, http.StatusOK, array(urlB, urlA))
			b.send(t, 2)
			c.expect(t, 2)

			list.answer(t, http.StatusServiceUnavailable, "[]")
			list.answer(t, http.StatusNotFound, "404 page not found")
			list.answer(t, http.StatusOK, `["`+urlA)
			list.answer(t, http.StatusOK, "null")
			b.send(t, 3)
			c.expect(t, 3)

			list.answer(t, http.StatusOK, array(urlA))
			b.await(t, "Client disconnected", 1)
			a.send(t, 4)
			c.expect(t, 4)

			list.answer(t, http.StatusNotFound, "[]")
			a.await(t, "Client disconnected", 1)
			if timesA, timesB := a.count("Client connected"), b.count("Client connected"); timesA != 1 || timesB != 1 {
				t.Errorf("the sources were opened %d and %d times, want once each", timesA, timesB)
			}
		})
	}
}

func TestAChangeIsAnnouncedAfterTheLastSampleFromTheOldAddress(t *testing.T) {
	for change, next := range map[endpoint.Change]string{endpoint.Removed: `{"sources": []}`, endpoint.Moved: `{"sources": [{"name": "a"}]}`} {
		// One reply holds all three samples, so the reader has them all when it is stopped.
		source := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, "time,n\n"+strings.Repeat("2024-01-01 00:00:00,0\n", 3))
		}))
		t.Cleanup(source.Close)
		list := serveList(t, http.StatusOK, `{"sources": [{"name": "a", "url": "`+source.URL+`"}]}`)

		c, release := consumer{numbers: make(chan int, 1024)}, make(chan struct{})
		var opts endpoint.Options
		opts, c.logs = observed(opts)
		opts.Changed = func(_ endpoint.Origin, change endpoint.Change) { c.numbers <- int(change) }
		background(t, func(ctx context.Context) error {
			return endpoint.Read(ctx, []endpoint.Endpoint{must(endpoint.ParseInput("dynamic://" + list.address))}, opts, func(endpoint.Origin, *stream.Sample) error {
				c.numbers <- 0
				select {
				case <-release:
				case <-ctx.Done():
				}
				return nil
			})
		})
		c.expect(t, int(endpoint.Added), 0)
		list.answer(t, http.StatusOK, next) // The list is followed while the step is stalled.
		close(release)
		c.expect(t, 0, 0, int(change))
	}
}

func TestAListCannotNameFilesOrLists(t *testing.T) {
	file := fileWith(t, "private.csv", "time,n\n2024-01-01 00:00:00,7\n")
	good, hidden := produce(t, "listen://:0", endpoint.Options{}), produce(t, "listen://:0", endpoint.Options{})
	inner := serveList(t, http.StatusOK, array("tcp://"+hidden.address(t)))
	refused := []string{"file://" + file, file, "std://-", "dynamic://" + inner.address, "nonsense://"}
	list := serveList(t, http.StatusOK, array(append(refused, "http://"+inner.address, "tcp://"+good.address(t))...))

	c := consume(t, "dynamic://"+list.address)
	c.await(t, "Not connected", 1)
	good.send(t, 1)
	c.expect(t, 1)
	if ignored := c.count("Ignoring a source"); ignored != len(refused) || hidden.count("Client connected") > 0 {
		t.Errorf("ignored %d sources, want %d; log: %v", ignored, len(refused), c.All())
	}
}
