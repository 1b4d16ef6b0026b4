package sdk

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/stream"
)

// fleet runs the shards of one step in this process, with real producers. It stands in for the gateway, and tells
// each shard only what the test has it tell. The real gateway is in tests/executing.
type fleet struct {
	t       *testing.T
	gateway *httptest.Server
	dirs    []string
	// stateless makes the step one that only passes through what it reads.
	stateless bool
	// restoring is called, if set, for each source that a step is given.
	restoring atomic.Pointer[func(shard int) error]
	// saving is called, if set, for each source that a step is asked for.
	saving atomic.Pointer[func() error]

	mu        sync.Mutex
	producers map[string]*producer
	pods      map[int]*pod
	steps     map[int]*counting
	// views has the number of shards, and of those with a pod, that each shard is told.
	views   [6][2]int
	reports map[int]podReport
	// cutOff has the shards find no address for each other.
	cutOff bool
	// seen has, for each source, a line for each sample that any shard has processed.
	seen map[string][]sighting
}

// sighting is the number of a sample, and how many of that source the step then knew of.
type sighting struct{ sample, count int }

type producer struct {
	url  string
	out  *endpoint.Output
	sent int
}

// shardOf reads from a source's name which shards it moves to as they are added: "s-1-4" is with 0, then 1, then 4.
func shardOf(source string, shards int) (shard int) {
	for _, part := range strings.Split(source, "-")[1:] {
		if next, _ := strconv.Atoi(part); next < shards {
			shard = next
		}
	}
	return shard
}

func newFleet(t *testing.T, sources ...string) *fleet {
	f := &fleet{
		t: t, producers: map[string]*producer{}, pods: map[int]*pod{}, steps: map[int]*counting{},
		reports: map[int]podReport{}, seen: map[string][]sighting{},
	}
	for range f.views {
		f.dirs = append(f.dirs, t.TempDir())
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /v1/pods/{shard}/sources", f.list)
	routes.HandleFunc("PUT /state/job/step/pe/{shard}/connectivity", func(_ http.ResponseWriter, r *http.Request) {
		var report podReport
		_ = json.NewDecoder(r.Body).Decode(&report)
		shard, _ := strconv.Atoi(r.PathValue("shard"))
		f.do(func() { f.reports[shard] = report })
	})
	routes.HandleFunc("PUT /state/job/step/pe/{shard}/region", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") })
	f.gateway = httptest.NewServer(routes)
	t.Cleanup(f.gateway.Close)
	for _, source := range sources {
		f.add(source)
	}
	return f
}

func (f *fleet) do(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func (f *fleet) list(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	shard, _ := strconv.Atoi(r.PathValue("shard"))
	shards, kept := f.views[shard][0], f.views[shard][1]
	sources, peers, addresses := []endpoint.Entry{}, []string{}, map[string]string{}
	for name, p := range f.producers {
		if shardOf(name, shards) == shard {
			sources = append(sources, endpoint.Entry{Name: name, URL: p.url})
		}
	}
	for peer := range kept {
		peers = append(peers, strconv.Itoa(peer))
		if p := f.pods[peer]; p != nil && !f.cutOff {
			addresses[strconv.Itoa(peer)] = p.address
		}
	}
	reply := map[string]any{"sources": sources}
	if r.FormValue("locate") != "" {
		reply["sharding"] = map[string]any{"addresses": addresses, "key": make([]byte, 32)}
	} else if kept > 1 {
		reply["sharding"] = endpoint.Sharding{Shard: shard, Shards: shards, Peers: peers}
	}
	_ = json.NewEncoder(w).Encode(reply)
}

func (f *fleet) add(source string) {
	address := net.JoinHostPort(newPod(f.t).address, "9000")
	e, err := endpoint.ParseOutput("listen://" + address)
	check(f.t, err)
	out, err := endpoint.Open(f.t.Context(), e, endpoint.Options{Log: zap.NewNop()})
	check(f.t, err)
	f.t.Cleanup(func() { _ = out.Close(f.t.Context()) })
	f.do(func() { f.producers[source] = &producer{url: "tcp://" + address, out: out} })
	f.hint()
}

func (f *fleet) hint() {
	f.do(func() {
		for _, p := range f.pods {
			p.hint()
		}
	})
}

// scale tells those shards, or all, that so many divide the sources and so many have a pod.
func (f *fleet) scale(shards, kept int, only ...int) {
	f.do(func() {
		for shard := range f.views {
			if len(only) == 0 || slices.Contains(only, shard) {
				f.views[shard] = [2]int{shards, kept}
			}
		}
	})
	f.hint()
}

func (f *fleet) start(shards ...int) {
	for _, shard := range shards {
		p := newPod(f.t)
		p.env[envPod], p.env[envAgentURL], p.env[envSource] = strconv.Itoa(shard), f.gateway.URL, fmt.Sprint(f.gateway.URL, "/dataSources/", shard)
		f.do(func() { f.pods[shard] = p })
		p.run(Config{CheckpointDir: f.dirs[shard], CheckpointInterval: time.Hour}, func(*Runtime) (Step, error) {
			step := &counting{fleet: f, shard: shard, counts: map[string]int{}}
			f.do(func() { f.steps[shard] = step })
			if f.stateless {
				return funcs(step.Process), nil
			}
			return step, nil
		})
	}
}

func (f *fleet) stop(shards ...int) {
	for _, shard := range shards {
		p := f.pods[shard]
		p.stop()
		check(f.t, p.wait())
		f.do(func() {
			delete(f.pods, shard)
			delete(f.reports, shard)
		})
	}
}

// snapshot copies the folder of a shard. Going back to that is what a crash does.
func (f *fleet) snapshot(shard int) (dir string) {
	dir = filepath.Join(f.t.TempDir(), "copy")
	check(f.t, os.CopyFS(dir, os.DirFS(f.dirs[shard])))
	return dir
}

func (f *fleet) await(what string, condition func() bool) {
	f.t.Helper()
	eventually(f.t, what, func() (holds bool) {
		f.do(func() { holds = condition() })
		return holds
	})
}

// shrink does what the pod manager does.
func (f *fleet) shrink(shards, kept int) {
	f.t.Helper()
	f.scale(shards, kept)
	for shard := shards; shard < kept; shard++ {
		f.await(fmt.Sprint("shard ", shard, " to hand over"), func() bool { return f.reports[shard].HandedOver })
	}
	f.scale(shards, shards)
	for shard := shards; shard < kept; shard++ {
		f.stop(shard)
	}
}

// send has those sources, or all, produce ten samples, and waits until they are processed.
func (f *fleet) send(sources ...string) {
	f.t.Helper()
	if len(sources) == 0 {
		sources = slices.Collect(maps.Keys(f.producers))
	}
	for _, source := range sources {
		p := f.producers[source]
		for range 10 {
			p.sent++
			check(f.t, p.out.Write(f.t.Context(), numbered(p.sent)))
		}
		f.await("the samples of "+source, func() bool { return len(f.seen[source]) >= p.sent })
	}
}

// flow keeps all sources producing until the result is called.
func (f *fleet) flow() (stop func()) {
	var stopped atomic.Bool
	var writers sync.WaitGroup
	for _, p := range f.producers {
		writers.Go(func() {
			for ; !stopped.Load() && p.out.Write(f.t.Context(), numbered(p.sent+1)) == nil; time.Sleep(time.Millisecond) {
				p.sent++
			}
		})
	}
	return func() {
		stopped.Store(true)
		writers.Wait()
	}
}

// settle waits until each source is read by its shard and, if there is state, is known to no other that runs.
func (f *fleet) settle(shards int) {
	f.t.Helper()
	for source := range f.producers {
		f.pods[shardOf(source, shards)].serves("/metrics", fmt.Sprintf(`input_connected{source=%q,step="step"} 1`, source))
		f.await("other copies of "+source+" to go", func() bool {
			for shard := range f.pods {
				if step := f.steps[shard]; !f.stateless && shard != shardOf(source, shards) && (step == nil || step.counts[source] > 0) {
					return false
				}
			}
			return true
		})
	}
}

// verify checks that each sample was processed once, in order, by a step that knew of all before it.
func (f *fleet) verify() {
	f.t.Helper()
	f.send()
	f.mu.Lock()
	defer f.mu.Unlock()
	for source, seen := range f.seen {
		for i, got := range seen {
			if got.sample != i+1 || got.count != i+1 && !f.stateless {
				f.t.Fatalf("%s: in place %d came sample %d, as number %d to its step", source, i+1, got.sample, got.count)
			}
		}
	}
	for shard, report := range f.reports {
		if report.Reason != "" {
			f.t.Errorf("shard %d is degraded: %s", shard, report.degradation.Message)
		}
	}
}

// counting counts the samples of each source. The fleet's lock guards it, as the test looks too.
type counting struct {
	*fleet
	shard  int
	counts map[string]int
}

func (c *counting) Process(from Source, s *stream.Sample) error {
	c.do(func() {
		c.counts[from.Name]++
		c.seen[from.Name] = append(c.seen[from.Name], sighting{int(s.Values[0]), c.counts[from.Name]})
	})
	return nil
}

func (c *counting) Save() (state []byte, err error) {
	c.do(func() { state, err = json.Marshal(c.counts) })
	return state, err
}

func (c *counting) Restore(state []byte) (err error) {
	c.do(func() { err = json.Unmarshal(state, &c.counts) })
	return err
}

func (c *counting) SaveSource(name string) (state []byte, _ error) {
	if hook := c.saving.Load(); hook != nil {
		return nil, (*hook)()
	}
	c.do(func() {
		if count := c.counts[name]; count > 0 {
			state = []byte(strconv.Itoa(count))
		}
	})
	return state, nil
}

func (c *counting) RestoreSource(name string, state []byte) error {
	count, err := strconv.Atoi(string(state))
	if hook := c.restoring.Load(); hook != nil {
		err = errors.Join(err, (*hook)(c.shard))
	}
	if err == nil {
		c.do(func() { c.counts[name] = count })
	}
	return err
}

func (c *counting) DropSource(name string) { c.do(func() { delete(c.counts, name) }) }
