//go:build e2e && linux

package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/bedtest"
)

const patience = 90 * time.Second

// useNode holds the test to the budget, and leaves the node empty for the next one.
func useNode(t *testing.T) {
	t.Helper()
	clearNodeAfter(t)
	watchBudget(t)
}

func clearNodeAfter(t *testing.T) {
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		if t.Failed() {
			saveState(ctx, t)
		}
		for _, args := range [][]string{
			{"bitflow-regions,bitflow-steps,bitflow-sources", "--field-selector=metadata.name!=" + collectorSource}, {"pods", "--selector", apiv1.LabelStep},
		} {
			_, err := tryKubectl(ctx, "", append([]string{"delete"}, args...)...)
			check(t, err)
		}
	})
}

// saveState records what clearing the node is about to destroy.
func saveState(ctx context.Context, t *testing.T) {
	bedtest.SaveState(ctx, t, bed, "bitflow,pods,nodes,events,leases")
}

// tryKubectl works in the shared release's namespace, unless the arguments name another.
func tryKubectl(ctx context.Context, input string, args ...string) (string, error) {
	return bedtest.Kubectl(ctx, bed, namespace, input, args...)
}

func kubectl(t *testing.T, args ...string) string {
	t.Helper()
	output, err := tryKubectl(t.Context(), "", args...)
	check(t, err)
	return output
}

func apply(t *testing.T, manifests ...string) {
	t.Helper()
	_, err := tryKubectl(t.Context(), strings.Join(manifests, "\n---\n"), "apply", "--filename", "-")
	check(t, err)
}

// source returns the manifest of a source with the label for=step.
func source(name, step, url string) string {
	return fmt.Sprintf(`{apiVersion: bitflow.com/v1, kind: BitflowSource, metadata: {name: %s, labels: {for: %s}}, spec: {url: %q}}`, name, step, url)
}

func podsOf(t *testing.T, step string) []corev1.Pod {
	t.Helper()
	return podsIn(t, namespace, apiv1.LabelStep+"="+step)
}

func podsIn(t *testing.T, namespace, selector string) []corev1.Pod {
	t.Helper()
	pods, err := client.CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{LabelSelector: selector})
	check(t, err)
	return pods.Items
}

func onlyPodOf(t *testing.T, step string) corev1.Pod {
	t.Helper()
	return onlyPodIn(t, namespace, step)
}

// onlyPodIn waits until the step has exactly one pod, and it runs.
func onlyPodIn(t *testing.T, namespace, step string) (pod corev1.Pod) {
	t.Helper()
	eventually(t, func() error {
		pods := podsIn(t, namespace, apiv1.LabelStep+"="+step)
		if len(pods) != 1 || pods[0].Status.Phase != corev1.PodRunning {
			return fmt.Errorf("step %s has %d pods, want one that runs", step, len(pods))
		}
		pod = pods[0]
		return nil
	})
	return pod
}

// waitForLines returns a pod's log once it has that many whole lines.
func waitForLines(t *testing.T, pod string, count int) (log string) {
	t.Helper()
	eventually(t, func() (err error) {
		if log, err = tryKubectl(t.Context(), "", "logs", pod); err == nil && strings.Count(log, "\n") < count {
			err = fmt.Errorf("the log of %s has fewer than %d lines:\n%s", pod, count, log)
		}
		return err
	})
	return log
}

// waitForOutput repeats a kubectl command until it prints the text.
func waitForOutput(t *testing.T, text string, args ...string) {
	t.Helper()
	eventually(t, func() error {
		if output := kubectl(t, args...); !strings.Contains(output, text) {
			return fmt.Errorf("kubectl %v does not print %q:\n%s", args, text, output)
		}
		return nil
	})
}

// waitUntilNone waits until `kubectl get` finds nothing.
func waitUntilNone(t *testing.T, args ...string) {
	t.Helper()
	eventually(t, func() error {
		if left := kubectl(t, append([]string{"get", "--output=name"}, args...)...); left != "" {
			return fmt.Errorf("these are left:\n%s", left)
		}
		return nil
	})
}

// eventually fails the test with the last error, if attempt does not succeed in time.
func eventually(t *testing.T, attempt func() error) {
	t.Helper()
	bedtest.Eventually(t, 200*time.Millisecond, patience, attempt)
}

var check = bedtest.Check
