//go:build linux

package localcluster_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/tools/localcluster"
)

// TestCluster shares two runs among all its cases, because each start costs seconds.
func TestCluster(t *testing.T) {
	dir := t.TempDir()
	notes := filepath.Join(dir, "notes.txt")
	check(t, os.WriteFile(notes, nil, 0o600))
	config := localcluster.Config{Dir: dir, BinDir: binDir(t), Nodes: []string{"node-1", "node-2"}, NoServices: true}

	f := start(t, config)
	f.runAll(t, "executing", map[string]func(*testing.T){
		"a container gets a kubelet's environment":        f.testEnvironment,
		"init containers and sidecars share volumes":      f.testVolumes,
		"a claim outlives its pod":                        f.testClaim,
		"a crashing container backs off":                  f.testCrashLoop,
		"what cannot start says why":                      f.testCannotStart,
		"readiness follows the probes":                    f.testProbes,
		"startup and liveness probes restart a container": f.testLiveness,
		"a projected volume has files and a bound token":  f.testProjection,
		"kubectl reads and follows logs":                  f.testLogs,
		"deletion sends SIGTERM, then SIGKILL to all":     f.testDeletion,
		"a pod that someone marks Failed stays so":        f.testEviction,
		"a second cluster in the same folder is refused":  f.testFolderInUse,
		"the garbage collector knows the CRDs from start": f.testGarbageCollection,
	})
	t.Run("a killed API server comes back", f.testRestart)

	f.apply(t, fmt.Sprintf(source, "kept"))
	f.applyPod(t, "stubborn", `
  containers: [{name: main, image: any, command: [sh, -c, "trap '' TERM; sleep 600 & echo up; wait"]}]`)
	f.waitForLog(t, "stubborn", "up")
	f.Stop()
	waitUntilNoProcess(t, dir)
	if left, _ := os.ReadDir(filepath.Join(dir, "pids")); len(left) > 0 {
		t.Errorf("pid files are left after Stop: %v", left)
	}
	wantError(t, f.Process("etcd").Start(), "the cluster has stopped")

	config.Simulate, config.Nodes = true, []string{"node-1"}
	f = start(t, config)
	if got, want := f.kubectl(t, "get", "bitflow-sources,pods,nodes", "-o", "name"), "bitflowsource.bitflow.com/kept\nnode/node-1\n"; got != want {
		t.Errorf("the second run has\n%swant\n%s", got, want)
	}
	if _, err := os.Stat(notes); err != nil {
		t.Errorf("the user's file is gone: %v", err)
	}
	f.runAll(t, "simulated", map[string]func(*testing.T){
		"each pod gets its own address in one write": f.testManyPods,
		"a resize shows unless the node ignores it":  f.testResize,
		"a stopped kubelet finishes no deletion":     f.testLostNode,
	})
}

func (f *fixture) runAll(t *testing.T, group string, cases map[string]func(*testing.T)) {
	t.Run(group, func(t *testing.T) {
		for name, test := range cases {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t)
			})
		}
	})
}

const source = `{apiVersion: bitflow.com/v1, kind: BitflowSource, metadata: {name: %s, labels: {a: b}}, spec: {url: "tcp://127.0.0.1:1"}}`

func (f *fixture) testFolderInUse(t *testing.T) {
	_, err := localcluster.Start(t.Context(), f.config)
	wantError(t, err, "already running in "+f.config.Dir)
	f.kubectl(t, "get", "nodes")
}

func (f *fixture) testGarbageCollection(t *testing.T) {
	f.apply(t, fmt.Sprintf(source, "owner"))
	uid := f.kubectl(t, "get", "bitflow-sources", "owner", "-o", "jsonpath={.metadata.uid}")
	f.apply(t, `
apiVersion: v1
kind: Pod
metadata:
  name: owned
  ownerReferences: [{apiVersion: bitflow.com/v1, kind: BitflowSource, name: owner, uid: `+uid+`}]
spec:
  containers: [{name: main, image: any, command: [sleep, "600"]}]`)
	f.kubectl(t, "delete", "bitflow-sources", "owner")
	deleted := time.Now()
	f.waitUntilGone(t, "owned")
	// A collector that started without the CRDs would find them only after 30 seconds.
	if took := time.Since(deleted); took > 15*time.Second {
		t.Errorf("collecting the pod took %s", took)
	}
}

func (f *fixture) testRestart(t *testing.T) {
	apiServer := f.Process("kube-apiserver")
	killed := apiServer.PID()
	check(t, apiServer.Signal(os.Kill))
	eventually(t, func() error {
		file, _ := os.ReadFile(filepath.Join(f.config.Dir, "pids", "kube-apiserver"))
		if pid := apiServer.PID(); pid == killed || string(file) != strconv.Itoa(pid)+"\n" {
			return fmt.Errorf("killed %d; now the process is %d, and its file says %q", killed, pid, file)
		}
		return nil
	})
	check(t, apiServer.WaitReady(t.Context()))
	_, err := f.core.Nodes().Get(t.Context(), "node-1", metav1.GetOptions{})
	check(t, err)
}

func TestInterruptedStartLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	_, err := localcluster.Start(ctx, localcluster.Config{Dir: dir, BinDir: binDir(t), NoServices: true, Progress: func(message string) {
		if strings.HasPrefix(message, "Starting etcd") {
			interrupt()
		}
	}})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("Start returned %v, want %v", err, context.Canceled)
	}
	waitUntilNoProcess(t, dir)
}

func TestBadConfigIsRefused(t *testing.T) {
	bin, foreign := binDir(t), t.TempDir()
	check(t, os.WriteFile(filepath.Join(foreign, "kubeconfig"), nil, 0o600))
	for want, config := range map[string]localcluster.Config{
		"needs a folder":                         {},
		`node name "Node_1"`:                     {Dir: t.TempDir(), Nodes: []string{"Node_1"}},
		`"a" is given twice`:                     {Dir: t.TempDir(), Nodes: []string{"a", "b", "a"}},
		"holds no program bitflow-matcher":       {Dir: t.TempDir()},
		"kubeconfig is not from a local cluster": {Dir: foreign, NoServices: true},
	} {
		config.BinDir = bin
		_, err := localcluster.Start(t.Context(), config)
		wantError(t, err, want)
	}
}
