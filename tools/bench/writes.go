package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/operator/worklist"
	"bitflow.com/bitflow/tools/localcluster"
)

// countWrites takes one step from nothing until all its outputs exist, and weighs them too.
func (g *race) countWrites(ctx context.Context, r *report) error {
	before, began := g.heap(), time.Now()
	if _, err := g.timePods(ctx, ours, fanoutPods, func() error { return g.addStep(ctx, 0) }); err != nil {
		return err
	}
	if err := errors.Join(g.startPods(ctx), g.waitIdle(ctx)); err != nil {
		return err
	}
	writes, last, err := g.writesSince(began)
	if err != nil {
		return err
	}
	if writes["bitflow-sources"] < fanoutPods {
		return fmt.Errorf("the outputs were not all written: %v", writes)
	}
	r.limit("writes-per-pod", "writes", float64(writes["pods"])/fanoutPods, 1)
	r.limit("writes-per-output", "writes", float64(writes["bitflow-sources"])/fanoutPods, 1)
	r.limit("status-writes", "writes", float64(writes["bitflow-steps"]), math.Ceil(last.Sub(began).Seconds()))
	r.limit("events-per-100-pods", "writes", float64(writes["events"])*100/fanoutPods, 1)

	added := g.heap()
	for service := range added {
		added[service] = (added[service] - before[service]) / fanoutPods
	}
	r.limit("heap-per-pod-and-output", "KiB", largest(added)/kib, 6+3)
	r.note("Heap KiB per running pod and its output:\t%s", perService(added, kib))
	return nil
}

// startPods starts those of our pods that do not run yet.
func (c *cluster) startPods(ctx context.Context) error {
	var pods corev1.PodList
	if err := c.client.List(ctx, &pods, client.InNamespace(ours), client.MatchingFields{"status.phase": string(corev1.PodPending)}); err != nil {
		return err
	}
	return worklist.Parallel(pods.Items, func(pod corev1.Pod) error { return c.startPod(ctx, &pod) })
}

// startPod gives a pod an address, as a kubelet would. Nothing dials it.
func (c *cluster) startPod(ctx context.Context, pod *corev1.Pod) error {
	pod.ManagedFields = nil // The API server keeps those that it has.
	pod.Status.Phase, pod.Status.PodIP = corev1.PodRunning, "127.0.0.2"
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	return c.client.Status().Update(ctx, pod)
}

// writesSince counts the services' writes in the API server's audit log, by resource. A dry run is none.
func (c *cluster) writesSince(since time.Time) (writes map[string]int, last time.Time, err error) {
	file, err := os.Open(c.AuditLog())
	if err != nil {
		return nil, last, err
	}
	defer file.Close()
	writes = map[string]int{}
	for events := json.NewDecoder(file); ; {
		var event struct {
			User                     struct{ Username string }
			ObjectRef                struct{ Resource string }
			RequestURI               string
			RequestReceivedTimestamp time.Time
		}
		if err := events.Decode(&event); errors.Is(err, io.EOF) {
			return writes, last, nil
		} else if err != nil {
			return nil, last, fmt.Errorf("read the audit log: %w", err)
		}
		if event.User.Username == localcluster.ServiceUser && event.RequestReceivedTimestamp.After(since) && !strings.Contains(event.RequestURI, "dryRun=") {
			writes[event.ObjectRef.Resource]++
			last = event.RequestReceivedTimestamp
		}
	}
}

// waitIdle waits until nobody has written anything for longer than the pause between two writes of a status.
func (c *cluster) waitIdle(ctx context.Context) error {
	return eventually(ctx, func() error {
		log, err := os.Stat(c.AuditLog())
		if err == nil && time.Since(log.ModTime()) < 1200*time.Millisecond {
			return errors.New("the cluster does not come to rest")
		}
		return err
	})
}
