package main_test

import (
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// stalls is the status of a stand-in that does not answer.
const stalls = -1

// standInGateway is a stand-in for the gateway and the store behind it. It keeps to their contract, and can be told to fail.
type standInGateway struct {
	*httptest.Server
	t             *testing.T
	status, asked atomic.Int64
	// refuses is a metric whose batches get a 400.
	refuses string

	mu        sync.Mutex
	incidents map[string]*pb.Incident
	// revisions has all that came, in order.
	revisions []*pb.Incident
	values    map[storedValue]float64
	reports   strings.Builder
}

type storedValue struct {
	source, host, metric string
	at                   int64
}

func newStandInGateway(t *testing.T, status int64) *standInGateway {
	g := &standInGateway{t: t, incidents: map[string]*pb.Incident{}, values: map[storedValue]float64{}}
	g.status.Store(status)
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/pods/pod-1/history", g.store)
	routes.HandleFunc("PUT /state/job/", func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		g.locked(func() { g.reports.Write(body) })
		fmt.Fprint(w, "{}")
	})
	g.Server = httptest.NewServer(routes)
	t.Cleanup(g.Close)
	return g
}

func (g *standInGateway) locked(use func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	use()
}

func (g *standInGateway) store(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return
	}
	records := new(pb.Records)
	if len(body) > 4<<20 || proto.Unmarshal(body, records) != nil ||
		request.Header.Get("Authorization") != "Bearer secret-token" || request.Header.Get("Content-Type") != "application/x-protobuf" {
		g.t.Errorf("a request of %d bytes breaks the contract: %v", len(body), request.Header)
	}
	status := g.status.Load()
	g.asked.Add(1)
	if slices.ContainsFunc(records.GetBatches(), func(b *pb.SampleBatch) bool { return slices.Contains(b.GetMetrics(), g.refuses) }) {
		status = http.StatusBadRequest
	}
	switch status {
	case http.StatusOK:
		g.locked(func() { g.keep(records) })
	case stalls:
		<-request.Context().Done()
	default:
		w.WriteHeader(int(status))
		fmt.Fprint(w, `{"message": "the stand-in says no"}`)
	}
}

func (g *standInGateway) keep(records *pb.Records) {
	for _, i := range records.GetIncidents() {
		g.revisions = append(g.revisions, i)
		if i.GetRevision() > g.incidents[i.GetId()].GetRevision() {
			g.incidents[i.GetId()] = i
		}
	}
	for _, b := range records.GetBatches() {
		for i, value := range b.GetValues() {
			columns := len(b.GetMetrics())
			g.values[storedValue{b.GetSource(), b.GetTags()["host"], b.GetMetrics()[i%columns], b.GetTimes()[i/columns]}] = value
		}
	}
}

// only returns the incident if there is exactly one.
func (g *standInGateway) only() (i *pb.Incident) {
	g.locked(func() {
		if len(g.incidents) == 1 {
			i = slices.Collect(maps.Values(g.incidents))[0]
		}
	})
	return i
}

func (g *standInGateway) stored() (values int) {
	g.locked(func() { values = len(g.values) })
	return values
}

func (g *standInGateway) revised() (times int) {
	g.locked(func() { times = len(g.revisions) })
	return times
}

func (g *standInGateway) heard(text string) (found bool) {
	g.locked(func() { found = strings.Contains(g.reports.String(), text) })
	return found
}

// pod is a step as in a pod with an agent. Its source is db-1, which it reads from input.
func (g *standInGateway) pod(input string, args ...string) *process {
	p, dir := command(g.t, args...), g.t.TempDir()
	check(g.t, os.WriteFile(filepath.Join(dir, "token"), []byte("secret-token\n"), 0o600))
	p.Env = append(p.Env,
		"BITFLOW_AGENT_URL="+g.URL, "BITFLOW_POD_NAME=pod-1", "BITFLOW_ANALYSIS_STEP=my-step", "BITFLOW_DATA_SOURCE="+input, "BITFLOW_DATA_SOURCE_NAME=db-1",
		"BITFLOW_TOKEN_FILE="+filepath.Join(dir, "token"), "BITFLOW_HEALTH_FILE="+filepath.Join(dir, "healthy"),
		// An agent's ports are fixed, so each gets a loopback address of its own.
		fmt.Sprintf("BITFLOW_BIND_ADDRESS=127.251.%d.%d", rand.N(256), 1+rand.N(254)))
	return p
}
