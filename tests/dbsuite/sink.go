//go:build e2e && linux

package dbsuite

import (
	"context"
	"fmt"
	"net"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Sink is a pod of `bitflow-step sink`.
type Sink struct {
	// URL is its output, and Env its variables, as a list in YAML's flow style.
	URL, Env string
	// Authority names a Secret, whose ca.crt it has in /tls.
	Authority string
	// Count returns how many rows its table has.
	Count func() (int, error)
}

const sinkPod = `
apiVersion: v1
kind: Pod
metadata: {name: sink}
spec:
  securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: sink
      image: bitflow.local/bitflow-step:%s
      args: [sink, --in, "listen://:9000", --out, %q]
      env: %s
      readinessProbe: {tcpSocket: {port: 9000}, periodSeconds: 1}
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      volumeMounts: [{name: tls, mountPath: /tls}]
  volumes: [{name: tls, secret: {secretName: %s, items: [{key: ca.crt, path: ca.crt}]}}]`

// SinkDuring has a sink store samples all through a change, and expects one row for each value. The samples have the
// tag host=o'brien, a cpu of 1.5 and a memory of NaN. It returns the time of the first.
func (s *Suite) SinkDuring(t *testing.T, sink Sink, change func()) time.Time {
	t.Helper()
	s.Apply(t, sinkPod, s.Field(t, "deployment/"+s.Managers[0], `{.metadata.labels.app\.kubernetes\.io/version}`), sink.URL, sink.Env, sink.Authority)
	s.Kubectl(t, "wait", "--for=condition=Ready", "pod/sink", "--timeout=2m")
	input, err := net.Dial("tcp", s.Field(t, "pod/sink", "{.status.podIP}:9000"))
	check(t, err)
	defer input.Close()
	s.Eventually(t, func() error {
		_, err := sink.Count()
		return err
	})

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	sent, began := make(chan int, 1), time.Now().UTC()
	go func() {
		count := 0
		fmt.Fprintln(input, "time,tags,cpu,memory")
		wait.UntilWithContext(ctx, func(context.Context) {
			// Each time comes twice, as equal samples are not one.
			fmt.Fprintf(input, "%s,host=o'brien,1.5,NaN\n", began.Add(time.Duration(count/2)*time.Microsecond).Format("2006-01-02 15:04:05.999999"))
			count++
		}, 50*time.Millisecond)
		sent <- count
	}()
	change()
	stop()

	want := 2 * <-sent
	s.Eventually(t, func() error {
		if got, err := sink.Count(); err != nil || got < want {
			return fmt.Errorf("the sink has stored %d of %d values: %w", got, want, err)
		} else if got > want {
			t.Fatalf("the sink has stored %d rows for %d values", got, want)
		}
		return nil
	})
	if restarts := s.Field(t, "pod/sink", "{.status.containerStatuses[0].restartCount}"); restarts != "0" {
		t.Errorf("the sink has restarted %s times", restarts)
	}
	s.Kubectl(t, "delete", "pod/sink", "--wait=false")
	return began
}
