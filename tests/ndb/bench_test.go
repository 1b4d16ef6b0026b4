//go:build e2e && linux

package ndb

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/libs/ndb/mgm"
	"bitflow.com/bitflow/libs/ndb/node"
	"bitflow.com/bitflow/tests/bedtest"
	"bitflow.com/bitflow/tests/dbsuite"
)

const (
	// The targets.
	mostAddedPerStep = 2 * time.Second
	mostAgentMemory  = 30 << 20

	benchRounds = 3
	// benchPoll is how often a restart by hand is looked at.
	benchPoll = 50 * time.Millisecond
)

// BenchmarkNDB measures what a roll adds to each node's restart, and the agents' memory. The manager and a
// script that restarts the same nodes take turns.
func BenchmarkNDB(b *testing.B) {
	c := create(b, "bench")
	c.awaitReady(b)
	b.ReportMetric(0, "ns/op")

	for _, roll := range []struct {
		name, spec string
		data       func(*testing.B, string, int)
	}{
		{"config", `{ndbd: {config: {MaxNoOfTables: 20%d}}}`, c.restartInPod},
		{"pods", strings.ReplaceAll(`{mgmd: X, ndbd: X, mysqld: X}`, "X", `{podTemplateSpec: {metadata: {annotations: {round: "%[1]d"}}}}`), replaceByHand},
	} {
		var added []time.Duration
		for round := range benchRounds {
			began := time.Now()
			c.edit(b, roll.spec, round)
			c.awaitReady(b)
			ours := time.Since(began)
			byHand := c.rollByHand(b, roll.data)
			b.Logf("%s: the manager takes %.1f s, and a script %.1f s", roll.name, ours.Seconds(), byHand.Seconds())
			added = append(added, (ours-byHand)/time.Duration(len(c.pods(b, ""))))
		}
		slices.Sort(added)
		median := added[len(added)/2]
		b.Logf("%s: a roll adds %s to each step, and the target is %s", roll.name, median, mostAddedPerStep)
		b.ReportMetric(median.Seconds(), roll.name+"-added-s/step")
	}

	// This roll leaves the data nodes their agents, which have then done more than one start.
	c.edit(b, `{ndbd: {config: {MaxNoOfTables: 300}}}`)
	c.awaitReady(b)
	for _, set := range []node.Type{node.Management, node.Data, node.SQL} {
		var most float64
		for _, pod := range c.pods(b, set) {
			for range 100 { // Scrapes are most of what a settled agent does.
				most = max(most, dbsuite.Metric(b, pod.Status.PodIP, "ndb_agent_process_resident_memory_bytes"))
			}
		}
		b.ReportMetric(most/(1<<20), string(set)+"-agent-MiB")
		if most == 0 || most >= mostAgentMemory {
			b.Errorf("the agent of %s holds %.1f MiB", set, most/(1<<20))
		}
	}
}

// rollByHand goes on to each node the moment that the one before it serves.
func (c cluster) rollByHand(b *testing.B, restartData func(b *testing.B, pod string, ordinal int)) (took time.Duration) {
	suite.Unmanaged(b, func() {
		began := time.Now()
		for _, set := range []node.Type{node.Management, node.Data, node.SQL} {
			for ordinal, pod := range c.pods(b, set) {
				if set == node.Data {
					restartData(b, pod.Name, ordinal)
				} else {
					replaceByHand(b, pod.Name, ordinal)
				}
			}
		}
		took = time.Since(began)
	})
	// The new manager's start is no part of the next roll.
	c.edit(b, `{mysqld: {roles: [{name: after-%d}]}}`, time.Now().Unix())
	c.awaitReady(b)
	return took
}

// replaceByHand asks the agent itself, as the kubelet's next probe is no part of a node's own time.
func replaceByHand(b *testing.B, name string, _ int) {
	old := getPod(b, name)
	check(b, suite.Client.CoreV1().Pods(namespace).Delete(b.Context(), name, metav1.DeleteOptions{}))
	bedtest.Eventually(b, benchPoll, suite.Patience, func() error {
		if pod := getPod(b, name); pod.UID == old.UID || readyz(b.Context(), pod) != http.StatusOK {
			return fmt.Errorf("%s does not serve again", name)
		}
		return nil
	})
}

// restartInPod is RESTART in ndb_mgm.
func (c cluster) restartInPod(b *testing.B, _ string, ordinal int) {
	id, address := int32(node.FirstDataID+ordinal), mgmAddress(getPod(b, c.pod(node.Management, 0)))
	// A management node that has just started refuses until it has heard of the data nodes.
	bedtest.Eventually(b, benchPoll, suite.Patience, func() error { return askForRestart(address, id) })
	for _, started := range []bool{false, true} {
		bedtest.Eventually(b, benchPoll, suite.Patience, func() error {
			view, err := mgm.Client{Address: address}.Status(b.Context())
			if n, _ := view.Find(id); err != nil || (n.Status == mgm.Started) != started {
				return errors.Join(fmt.Errorf("node %d is %s", id, n.Status), err)
			}
			return nil
		})
	}
}

func askForRestart(address string, id int32) error {
	connection, err := net.DialTimeout("tcp", address, time.Second)
	if err != nil {
		return err
	}
	defer connection.Close()
	fmt.Fprintf(connection, "restart node v2\nnode: %d\n\n", id)
	var reply []string
	for lines := bufio.NewScanner(connection); lines.Scan() && lines.Text() != ""; {
		reply = append(reply, lines.Text())
	}
	if !slices.Contains(reply, "result: Ok") {
		return fmt.Errorf("restart node %d: %q", id, reply)
	}
	return nil
}
