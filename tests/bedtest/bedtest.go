//go:build e2e && linux

// Package bedtest has what every suite on the real-node test bed needs.
package bedtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"bitflow.com/bitflow/tools/localcluster/testbed"
)

// Kubectl works in that namespace, unless the arguments name another. It returns what was printed, even after a failure.
func Kubectl(ctx context.Context, bed *testbed.Bed, namespace, input string, args ...string) (string, error) {
	var complaints strings.Builder
	cmd := bed.Command(ctx, bed.Kubectl(), append([]string{"--namespace", namespace}, args...)...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaints
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %v: %w: %s", args, err, &complaints)
	}
	return string(output), err
}

// SaveState records the pods' logs and all objects of these kinds, in a folder with the test's name.
func SaveState(ctx context.Context, t testing.TB, bed *testbed.Bed, kinds string) {
	objects, objectsErr := Kubectl(ctx, bed, "", "", "get", kinds, "--all-namespaces", "--output=yaml")
	dir := filepath.Join(bed.Logs(), strings.ReplaceAll(t.Name(), "/", "-"))
	logsErr := os.CopyFS(dir, os.DirFS(filepath.Join(bed.Logs(), "pods")))
	err := os.WriteFile(filepath.Join(dir, "objects.yaml"), []byte(objects), 0o600)
	if err := errors.Join(objectsErr, logsErr, err); err != nil {
		t.Logf("the cluster's state was not saved in full: %v", err)
	}
}

// Eventually fails the test with the last error, if attempt does not succeed in time.
func Eventually(t testing.TB, interval, patience time.Duration, attempt func() error) {
	t.Helper()
	var last error
	_ = wait.PollUntilContextTimeout(t.Context(), interval, patience, true, func(context.Context) (bool, error) {
		last = attempt()
		return last == nil, nil
	})
	Check(t, last)
}

// Check ends the test at an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
