//go:build e2e && linux

package cassandra

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"

	"bitflow.com/bitflow/libs/operator/podhealth"
	"bitflow.com/bitflow/tests/dbsuite"
)

// whileServing makes a change while a client writes and reads, and adds the rows that were acknowledged. It fails if
// a request does, if a row is lost, or if two of the first three pods are ever not Ready.
func (c cluster) whileServing(t *testing.T, written rows, consistency gocql.Consistency, change func()) {
	t.Helper()
	session := c.session(t)
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	finish := func() { stop(); running.Wait() }
	defer finish()

	before := len(written)
	running.Go(func() {
		wait.UntilWithContext(ctx, func(context.Context) {
			id, value, read := int64(len(written)), time.Now().String(), ""
			err := session.Query("INSERT INTO app.rows (id, value) VALUES (?, ?)", id, value).Consistency(consistency).Exec()
			if err == nil {
				written[id] = value
				err = session.Query("SELECT value FROM app.rows WHERE id = ?", id).Consistency(consistency).Scan(&read)
			}
			if err != nil || read != value {
				t.Errorf("at %s, row %d: wrote %q, read %q: %v", time.Now().Format(time.TimeOnly), id, value, read, err)
				stop()
			}
		}, 50*time.Millisecond)
	})
	events, err := suite.Client.CoreV1().Pods(namespace).Watch(ctx, metav1.ListOptions{LabelSelector: c.selector()})
	check(t, err)
	running.Go(func() {
		down := map[string]bool{}
		for event := range events.ResultChan() {
			if pod, ok := event.Object.(*corev1.Pod); ok && pod.Name >= c.pod(0) && pod.Name <= c.pod(2) {
				delete(down, pod.Name)
				if event.Type == watch.Deleted || pod.DeletionTimestamp != nil || !podhealth.Ready(pod) {
					down[pod.Name] = true
				}
			}
			if len(down) > 1 {
				t.Errorf("these are down together: %v", down)
			}
		}
		if ctx.Err() == nil {
			t.Error("the watch of the pods has ended early")
		}
	})

	change()
	finish()
	t.Logf("%d rows were written and read meanwhile", len(written)-before)
	written.mustBeIn(t, c.session(t), consistency)
}

// interrupt waits until an operation has got to a step, kills the managers, and waits for their successors to finish it.
func (c cluster) interrupt(t *testing.T, step string) {
	t.Helper()
	suite.Await(t, c.String(), step)
	suite.KillManagers(t)
	suite.AwaitReady(t, c.String())
}

// sinkDuring has a pod of `bitflow-step sink` store samples all through a change, and expects one row for each value.
func (c cluster) sinkDuring(t *testing.T, change func()) {
	t.Helper()
	session := c.session(t)
	began := suite.SinkDuring(t, dbsuite.Sink{
		URL: fmt.Sprintf("cassandra://%s-dc1-service.%s.svc/app?ca=/tls/ca.crt&ttl=24h", c.prefix, namespace),
		Env: fmt.Sprintf(`[{name: CASSANDRA_USERNAME, valueFrom: {secretKeyRef: {name: %s-superuser, key: username}}},
        {name: CASSANDRA_PASSWORD, valueFrom: {secretKeyRef: {name: %[1]s-superuser, key: password}}}]`, c.prefix),
		Authority: c.prefix + "-operator",
		Count: func() (count int, err error) {
			err = session.Query("SELECT COUNT(*) FROM app.samples").Scan(&count)
			return count, err
		},
	}, func() {
		change()
		session = c.session(t) // The pods have new addresses.
	})
	var value float64
	check(t, session.Query(`SELECT value FROM app.samples WHERE metric = 'cpu' AND tags = ? AND day = ? LIMIT 1`, `{"host":"o'brien"}`, began).Scan(&value))
	if value != 1.5 {
		t.Errorf("the sink has stored %v", value)
	}
}
