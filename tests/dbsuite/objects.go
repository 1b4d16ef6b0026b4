//go:build e2e && linux

package dbsuite

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/tests/bedtest"
	"bitflow.com/bitflow/tools/localcluster/testbed"
)

// Readiness is the JSONPath of "REASON: MESSAGE" of the condition Ready.
const Readiness = `{.status.conditions[?(@.type=="Ready")].reason}: {.status.conditions[?(@.type=="Ready")].message}`

// TryKubectl works in [Namespace].
func (s *Suite) TryKubectl(ctx context.Context, input string, args ...string) (string, error) {
	return bedtest.Kubectl(ctx, s.Bed, Namespace, input, args...)
}

// Kubectl returns what the command prints, and ends the test if it fails.
func (s *Suite) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	output, err := s.TryKubectl(t.Context(), "", args...)
	check(t, err)
	return output
}

// Bitflowctl returns what the command prints.
func (s *Suite) Bitflowctl(t testing.TB, args ...string) string {
	t.Helper()
	printed, err := s.tryBitflowctl(t, args...)
	if err != nil {
		t.Errorf("bitflowctl %v: %v\n%s", args, err, printed)
	}
	return printed
}

func (s *Suite) tryBitflowctl(t testing.TB, args ...string) (string, error) {
	printed, err := s.Bed.Command(t.Context(), testbed.Program("bitflowctl"), append(args, "--namespace", Namespace)...).CombinedOutput()
	return string(printed), err
}

// Apply applies manifests.
func (s *Suite) Apply(t testing.TB, format string, args ...any) {
	t.Helper()
	_, err := s.TryKubectl(t.Context(), fmt.Sprintf(format, args...), "apply", "--filename=-")
	check(t, err)
}

// Edit changes an object's spec with a merge patch.
func (s *Suite) Edit(t testing.TB, object, spec string) {
	t.Helper()
	check(t, s.tryEdit(t, object, spec))
}

// MustRefuse expects the API server to refuse an edit, with that reason.
func (s *Suite) MustRefuse(t testing.TB, object, spec, reason string) {
	t.Helper()
	err := s.tryEdit(t, object, spec)
	if err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("%s: got %v, want a refusal with %q", spec, err, reason)
	}
}

func (s *Suite) tryEdit(t testing.TB, object, spec string) error {
	_, err := s.TryKubectl(t.Context(), "", "patch", object, "--type=merge", `--patch={"spec": `+spec+`}`)
	return err
}

// Remove deletes an object and what it owns, which frees the node's memory. It works in a clean-up too.
func (s *Suite) Remove(t testing.TB, object string) {
	t.Helper()
	_, err := s.TryKubectl(context.Background(), "", "delete", object, "--cascade=foreground", "--ignore-not-found", "--timeout="+s.Patience.String())
	check(t, err)
}

// Field returns what a JSONPath finds in an object, or in the list of a kind.
func (s *Suite) Field(t testing.TB, object, path string, more ...string) string {
	t.Helper()
	return s.Kubectl(t, append([]string{"get", object, "--output=jsonpath=" + path}, more...)...)
}

// Secret returns the value of one key.
func (s *Suite) Secret(t testing.TB, name, key string) string {
	t.Helper()
	found, err := s.Client.CoreV1().Secrets(Namespace).Get(t.Context(), name, metav1.GetOptions{})
	check(t, err)
	return string(found.Data[key])
}

// Await waits until the reason or the message of an object's condition Ready has a text, and logs each that it sees.
func (s *Suite) Await(t testing.TB, object, text string) {
	t.Helper()
	last := ""
	s.Eventually(t, func() error {
		t.Helper()
		generations, now, _ := strings.Cut(s.Field(t, object, `{.metadata.generation} {.status.conditions[?(@.type=="Ready")].observedGeneration}|`+Readiness), "|")
		if now != last {
			t.Logf("%s %s is %s", time.Now().Format(time.TimeOnly), object, now)
			last = now
		}
		if wanted, seen, _ := strings.Cut(generations, " "); wanted != seen || !strings.Contains(now, text) {
			if strings.HasPrefix(now, "Failed: ") {
				t.Fatalf("%s has ended without %q", object, text)
			}
			return fmt.Errorf("%s is %s, want %q", object, now, text)
		}
		return nil
	})
}

// AwaitReady waits until an object is Ready with its current spec.
func (s *Suite) AwaitReady(t testing.TB, object string) {
	t.Helper()
	s.Await(t, object, "Ready: ")
}

// AwaitNone waits until `kubectl get` finds nothing.
func (s *Suite) AwaitNone(t testing.TB, args ...string) {
	t.Helper()
	s.Eventually(t, func() error {
		if left := s.Kubectl(t, append([]string{"get", "--output=name"}, args...)...); left != "" {
			return fmt.Errorf("these are left:\n%s", left)
		}
		return nil
	})
}
