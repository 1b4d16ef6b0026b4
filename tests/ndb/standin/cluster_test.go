package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"bitflow.com/bitflow/tests/ndb/standin/journal"
	"bitflow.com/bitflow/tests/ndb/standin/link"
	"bitflow.com/bitflow/tests/ndb/standin/mgmd"
	"bitflow.com/bitflow/tests/ndb/standin/ndbd"
)

const patience = 2 * time.Minute

var portsTried atomic.Int32

// A cluster runs in process, on loopback. It has management nodes 1 and 2, and API slots 147 and 148.
type cluster struct {
	*testing.T
	dir   string
	ports map[int]int
	nodes map[int]*process

	mu  sync.Mutex
	log strings.Builder
}

type process struct {
	signal context.CancelFunc
	done   chan struct{}
	err    error
}

// newCluster starts the management nodes and the data nodes 3 to last.
func newCluster(t *testing.T, last int) *cluster {
	t.Parallel()
	c := &cluster{T: t, dir: t.TempDir(), ports: map[int]int{}, nodes: map[int]*process{}}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(c.journal())
		}
	})
	c.configure(1, last, last, "")
	c.startManagement(1, 2)
	for id := 3; id <= last; id++ {
		c.startData(id, false)
	}
	for id := 3; id <= last; id++ {
		c.awaitStatus(id, link.Started)
	}
	return c
}

func (c *cluster) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.log.Write(p)
}

func (c *cluster) journal() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.log.String()
}

func (c *cluster) check(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// port is below those that the system hands out, so no connection takes it while its node restarts.
func (c *cluster) port(id int) int {
	for c.ports[id] == 0 {
		port := 20000 + (os.Getpid()*100+int(portsTried.Add(1)))%10000
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			c.check(listener.Close())
			c.ports[id] = port
		}
	}
	return c.ports[id]
}

func (c *cluster) address(id int) string { return fmt.Sprint("127.0.0.1:", c.port(id)) }
func (c *cluster) connectString() string { return c.address(1) + "," + c.address(2) }
func (c *cluster) dataDir(id int) string { return filepath.Join(c.dir, fmt.Sprint(id), "data") }

// configure writes config.ini. The data nodes after grouped are to be added online.
func (c *cluster) configure(generation, grouped, last int, settings string) {
	ini := fmt.Sprintf("[system]\nConfigGenerationNumber=%d\n[tcp default]\nAllowUnresolvedHostnames=1\n[ndbd default]\nNoOfReplicas=2\n%s\n", generation, settings)
	for id := 1; id <= 2; id++ {
		ini += fmt.Sprintf("[ndb_mgmd]\nNodeId=%d\nHostName=127.0.0.1\nPortNumber=%d\n", id, c.port(id))
	}
	for id := 3; id <= last; id++ {
		c.check(os.MkdirAll(c.dataDir(id), 0o750))
		ini += fmt.Sprintf("[ndbd]\nNodeId=%d\nHostName=127.0.0.1\nServerPort=%d\nDataDir=%s\n", id, c.port(id), c.dataDir(id))
		if id > grouped {
			ini += "NodeGroup=65536\n"
		}
	}
	ini += "[api]\nNodeId=147\nDedicated=1\n[mysqld]\nNodeId=148\nHostName=127.0.0.1\n"
	c.check(os.WriteFile(filepath.Join(c.dir, "config.ini"), []byte(ini), 0o600))
}

// start first ends the node if it runs.
func (c *cluster) start(id int, run func(context.Context) error) {
	if c.nodes[id] != nil {
		_ = c.terminate(id)
	}
	ctx, signal := context.WithCancel(c.Context())
	p := &process{signal: signal, done: make(chan struct{})}
	c.nodes[id] = p
	go func() {
		defer close(p.done)
		p.err = run(ctx)
	}()
	c.Cleanup(func() { <-p.done })
}

func (c *cluster) startManagement(ids ...int) {
	for _, id := range ids {
		options := mgmd.Options{File: filepath.Join(c.dir, "config.ini"), ID: id, Version: "9.6.0", Journal: c}
		c.start(id, func(ctx context.Context) error { return mgmd.Run(ctx, options) })
	}
}

func (c *cluster) startData(id int, initial bool) {
	options := ndbd.Options{ID: id, ConnectString: c.connectString(), Initial: initial, Version: "9.6.0", Journal: c}
	c.start(id, func(ctx context.Context) error { return ndbd.Run(ctx, options) })
}

func (c *cluster) restartData(id int, initial bool) {
	c.Helper()
	c.startData(id, initial)
	c.awaitStatus(id, link.Started)
}

func (c *cluster) terminate(id int) error {
	c.nodes[id].signal()
	return c.exit(id)
}

func (c *cluster) exit(id int) error {
	c.Helper()
	select {
	case <-c.nodes[id].done:
	case <-time.After(patience):
		c.Fatalf("node %d does not exit", id)
	}
	return c.nodes[id].err
}

// ask returns the reply of management node 1, or nothing if that is down.
func (c *cluster) ask(command string, arguments ...string) map[string]string {
	session, err := link.Dial(c.Context(), c.address(1))
	if err != nil {
		return nil
	}
	defer session.Close()
	reply, _ := session.Ask(command, arguments...)
	return reply
}

func (c *cluster) wantResult(want, command string, arguments ...string) {
	c.Helper()
	if got := c.ask(command, arguments...)["result"]; !strings.HasPrefix(got, want) {
		c.Fatalf("%s %q: got %q, want %q", command, arguments, got, want)
	}
}

func (c *cluster) wantError(err error, want string) {
	c.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		c.Fatalf("got the error %v, want %q", err, want)
	}
}

func (c *cluster) await(what string, condition func() bool) {
	c.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.Fatalf("timed out waiting for %s", what)
		}
	}
}

func (c *cluster) status(id int, key string) string {
	return c.ask("get status")[fmt.Sprintf("node.%d.%s", id, key)]
}

func (c *cluster) awaitStatus(id int, want string) {
	c.Helper()
	c.await(fmt.Sprintf("node %d to be %s", id, want), func() bool { return c.status(id, "status") == want })
}

func (c *cluster) journalled(name, key, value string) bool {
	for _, event := range journal.Parse(c.journal()) {
		if event.Name == name && event.Values[key] == value {
			return true
		}
	}
	return false
}

func (c *cluster) writeRows(rows string, ids ...int) {
	for _, id := range ids {
		c.check(os.WriteFile(filepath.Join(c.dataDir(id), "standin-rows"), []byte(rows), 0o600))
	}
}

func (c *cluster) wantRows(want string, ids ...int) {
	c.Helper()
	for _, id := range ids {
		if got, _ := os.ReadFile(filepath.Join(c.dataDir(id), "standin-rows")); string(got) != want {
			c.Fatalf("node %d has the rows %q, want %q", id, got, want)
		}
	}
}
