//go:build e2e && linux

package cassandra

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"

	"bitflow.com/bitflow/libs/operator/podhealth"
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
	events, err := client.CoreV1().Pods(namespace).Watch(ctx, metav1.ListOptions{LabelSelector: c.selector()})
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

// killManagers sends SIGKILL to both. The test bed has its own processes, so no others are seen here.
func killManagers(t *testing.T) {
	t.Helper()
	killed := processesOf("/bin/bitflow-datacenter-manager", "/bin/bitflow-k8ssandra-manager")
	for _, pid := range killed {
		check(t, syscall.Kill(pid, syscall.SIGKILL))
	}
	if len(killed) != 2 {
		t.Fatalf("killed %d managers, want 2", len(killed))
	}
	// New pods start at once, where the kubelet would wait longer after each kill.
	kubectl(t, "delete", "pods", "--selector=app.kubernetes.io/name=bitflow", "--wait=false")
}

func processesOf(programs ...string) (pids []int) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		command, _ := os.ReadFile(file)
		for _, program := range programs {
			if pid, err := strconv.Atoi(filepath.Base(filepath.Dir(file))); err == nil && strings.HasPrefix(string(command), program+"\x00") {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// interrupt waits until an operation has got to a step, kills the managers, and waits for their successors to finish it.
func (c cluster) interrupt(t *testing.T, step string) {
	t.Helper()
	await(t, c.String(), step)
	killManagers(t)
	awaitReady(t, c.String())
}

// sinkDuring has a pod of `bitflow-step sink` store samples all through a change, and expects one row for each value.
func (c cluster) sinkDuring(t *testing.T, change func()) {
	t.Helper()
	apply(t, `
apiVersion: v1
kind: Pod
metadata: {name: sink}
spec:
  securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: sink
      image: bitflow.local/bitflow-step:%s
      args: [sink, --in, "listen://:9000", --out, "cassandra://%s-dc1-service.%s.svc/app?ca=/tls/ca.crt&ttl=24h"]
      env:
        - {name: CASSANDRA_USERNAME, valueFrom: {secretKeyRef: {name: %[2]s-superuser, key: username}}}
        - {name: CASSANDRA_PASSWORD, valueFrom: {secretKeyRef: {name: %[2]s-superuser, key: password}}}
      readinessProbe: {tcpSocket: {port: 9000}, periodSeconds: 1}
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      volumeMounts: [{name: tls, mountPath: /tls}]
  volumes: [{name: tls, secret: {secretName: %[2]s-operator, items: [{key: ca.crt, path: ca.crt}]}}]`,
		field(t, "deployment/bitflow-datacenter-manager", `{.metadata.labels.app\.kubernetes\.io/version}`), c.prefix, namespace)
	kubectl(t, "wait", "--for=condition=Ready", "pod/sink", "--timeout=2m")
	sink, err := net.Dial("tcp", field(t, "pod/sink", "{.status.podIP}:9000"))
	check(t, err)
	defer sink.Close()
	session := c.session(t)
	eventually(t, func() error { return session.Query("SELECT id FROM app.samples LIMIT 1").Exec() })

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	sent, began := make(chan int, 1), time.Now().UTC()
	go func() {
		count := 0
		fmt.Fprintln(sink, "time,tags,cpu,memory")
		wait.UntilWithContext(ctx, func(context.Context) {
			// Each time comes twice, as equal samples are not one.
			fmt.Fprintf(sink, "%s,host=o'brien,1.5,NaN\n", began.Add(time.Duration(count/2)*time.Microsecond).Format("2006-01-02 15:04:05.999999"))
			count++
		}, 50*time.Millisecond)
		sent <- count
	}()
	change()
	stop()

	want, session := 2*<-sent, c.session(t)
	eventually(t, func() error {
		var got int
		if err := session.Query("SELECT COUNT(*) FROM app.samples").Scan(&got); err != nil || got < want {
			return fmt.Errorf("the sink has stored %d of %d values: %w", got, want, err)
		} else if got > want {
			t.Fatalf("the sink has stored %d rows for %d values", got, want)
		}
		return nil
	})
	var value float64
	check(t, session.Query(`SELECT value FROM app.samples WHERE metric = 'cpu' AND tags = ? AND day = ? LIMIT 1`, `{"host":"o'brien"}`, began).Scan(&value))
	if restarts := field(t, "pod/sink", "{.status.containerStatuses[0].restartCount}"); value != 1.5 || restarts != "0" {
		t.Errorf("the sink has stored %v, and restarted %s times", value, restarts)
	}
	kubectl(t, "delete", "pod/sink", "--wait=false")
}
