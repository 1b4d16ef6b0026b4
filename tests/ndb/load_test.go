//go:build e2e && linux

package ndb

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"bitflow.com/bitflow/libs/ndb/mgm"
	"bitflow.com/bitflow/libs/ndb/node"
	"bitflow.com/bitflow/tests/dbsuite"
)

// meanwhile calls a function again and again during a change.
func meanwhile(t *testing.T, interval time.Duration, repeat func(context.Context), change func()) {
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { wait.UntilWithContext(ctx, repeat, interval) })
	change()
}

// whileServing makes a change while a client writes. It fails if a write that was acknowledged is lost, if a node group is ever
// wholly down, or if a data node is stopped that cannot be spared. Writes may fail, as the one SQL node has to restart too.
func (c cluster) whileServing(t *testing.T, change func()) {
	t.Helper()
	began, db, spec := time.Now(), c.root(t), c.get(t).Spec.Ndbd
	var acknowledged []string
	looks := 0
	meanwhile(t, 200*time.Millisecond, func(ctx context.Context) {
		id := rand.Text()
		_, err := db.ExecContext(ctx, "INSERT INTO app.writes VALUES ('"+id+"')")
		if err == nil {
			acknowledged = append(acknowledged, id)
		}
	}, func() {
		meanwhile(t, 300*time.Millisecond, func(ctx context.Context) {
			views := c.views(ctx)
			if len(views) < 2 {
				return // A management node that has just started has not heard of the data nodes yet.
			}
			looks++
			for first := int32(node.FirstDataID); first < node.FirstDataID+spec.Nodes; first += spec.Redundancy {
				if !slices.ContainsFunc(slices.Concat(views...), func(n mgm.Node) bool {
					return n.ID >= first && n.ID < first+spec.Redundancy && n.Status == mgm.Started
				}) {
					t.Errorf("at %s the group of node %d is down: %v", time.Now().Format(time.TimeOnly), first, views)
				}
			}
		}, change)
	})
	if len(acknowledged) == 0 || looks == 0 {
		t.Fatalf("%d writes were acknowledged, and the management nodes answered %d times", len(acknowledged), looks)
	}
	stored := value(t, c.root(t), "SELECT COUNT(*) FROM app.writes WHERE id IN ('"+strings.Join(acknowledged, "', '")+"')")
	same(t, "the acknowledged writes that are stored", stored, strconv.Itoa(len(acknowledged)))
	if !official {
		c.history(t, began).mustSpareDataNodes(t)
	}
	c.mustHaveOrders(t)
}

// views returns what each management node that answers knows of the nodes.
func (c cluster) views(ctx context.Context) (views []mgm.Nodes) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for ordinal := range 2 {
		pod, err := suite.Client.CoreV1().Pods(namespace).Get(ctx, c.pod(node.Management, ordinal), metav1.GetOptions{})
		if err != nil || pod.Status.PodIP == "" {
			continue
		}
		if view, err := (mgm.Client{Address: mgmAddress(pod)}).Status(ctx); err == nil {
			views = append(views, view)
		}
	}
	return views
}

func mgmAddress(pod *corev1.Pod) string {
	return net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(node.MGMPort))
}

// killer kills the manager once for each step of a change. A step is a state to which name gives a new name, other than "".
type killer struct {
	t     *testing.T
	name  func(state) string
	steps []string
}

func (k *killer) visit(now state) {
	if step := k.name(now); step != "" && !slices.Contains(k.steps, step) {
		k.t.Logf("killing the manager at %s", step)
		k.steps = append(k.steps, step)
		suite.KillManagers(k.t)
	}
}

// changeInterrupted makes an edit that rolls all nodes, and kills the manager at each.
func (c cluster) changeInterrupted(t *testing.T, spec string) state {
	t.Helper()
	pods := regexp.MustCompile(c.own(`(mgmd|ndbd|mysqld)-\d+`))
	k := killer{t: t, name: func(now state) string { return pods.FindString(now.ready.Message) }}
	end := c.change(t, spec, k.visit)
	if len(k.steps) != len(c.pods(t, "")) {
		t.Errorf("the status has named only %v, so the manager was not killed at each node", k.steps)
	}
	return end
}

// dataProcess returns the one of a data node, or 0. No other cluster may run.
func dataProcess(id int) (pid int, command []string) {
	for pid, command := range dbsuite.Processes("/usr/sbin/ndbmtd") {
		if slices.Contains(command, fmt.Sprint("--ndb-nodeid=", id)) {
			return pid, command
		}
	}
	return 0, nil
}

// hangNextStart is a fault of the stand-ins.
func hangNextStart(t *testing.T, pod string) {
	t.Helper()
	suite.Kubectl(t, "exec", pod, "--", "touch", node.VolumeDir+"/standin-hang")
}
