//go:build e2e && linux

// Package cassandra runs real Cassandra clusters on a real kubelet. docs/cassandra-testing.md says what is real here, and how to run it.
package cassandra

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"bitflow.com/bitflow/tools/localcluster/testbed"
)

const (
	namespace = "databases"
	chart     = "../../charts/bitflow"
	// patience is for one operation, such as a rolling restart.
	patience = 12 * time.Minute
)

var (
	bed    *testbed.Bed
	client kubernetes.Interface

	images = map[string]testbed.Archive{
		"5.0.8": testbed.Cassandra("5.0.8"), "5.0.9": testbed.Cassandra("5.0.9"), "4.1.10": testbed.Cassandra("4.1.10"), "medusa": testbed.Medusa,
	}
	loaded sync.Map
)

func TestMain(m *testing.M) {
	flag.Parse()
	config := testbed.Config{Memory: 15_000_000_000, Programs: map[string]string{"standin": "./tests/cassandra/standin"}, Prepare: prepare}
	testbed.Main(config, func(started *testbed.Bed) int {
		bed, client = started, kubernetes.NewForConfigOrDie(started.RESTConfig())
		if err := setUp(context.Background()); err != nil {
			log.Print(err)
			return 1
		}
		return m.Run()
	})
}

func prepare(ctx context.Context) error {
	_, err := testbed.SeaweedFS(ctx)
	for name, image := range images {
		if !testing.Short() || name == "5.0.8" || name == "medusa" {
			_, failure := image(ctx)
			err = errors.Join(err, failure)
		}
	}
	return err
}

func setUp(ctx context.Context) error {
	// The local cluster has brought the analysis' CRDs, which is for the chart to do.
	if _, err := tryKubectl(ctx, "", "delete", "customresourcedefinitions", "--all"); err != nil {
		return err
	}
	_, crdsErr := tryKubectl(ctx, "", "apply", "--filename=testdata/prometheus-operator.yaml")
	_, err := tryKubectl(ctx, fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: restricted}}}`, namespace), "apply", "--filename=-")
	if err := errors.Join(crdsErr, err, bed.ProvideVolumes(ctx), bed.LoadRelease(ctx, "")); err != nil {
		return err
	}
	return tryHelm(ctx, "install", "bitflow", chart, "--values=testdata/values.yaml", "--wait")
}

func needImages(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, done := loaded.LoadOrStore(name, true); !done {
			check(t, bed.Load(t.Context(), images[name]))
		}
	}
}

// long skips what CI has no time for.
func long(t *testing.T) {
	if testing.Short() {
		t.Skip("runs with `make e2e-cassandra`")
	}
}

func tryHelm(ctx context.Context, args ...string) error {
	if output, err := bed.Command(ctx, bed.Helm(), append(args, "--namespace", namespace)...).CombinedOutput(); err != nil {
		return fmt.Errorf("helm %v: %w:\n%s", args, err, output)
	}
	return nil
}

func tryKubectl(ctx context.Context, input string, args ...string) (string, error) {
	var complaints strings.Builder
	cmd := bed.Command(ctx, bed.Kubectl(), append([]string{"--namespace", namespace}, args...)...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaints
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %v: %w: %s", args, err, &complaints)
	}
	return string(output), err
}

func kubectl(t testing.TB, args ...string) string {
	t.Helper()
	output, err := tryKubectl(t.Context(), "", args...)
	check(t, err)
	return output
}

func apply(t testing.TB, format string, args ...any) {
	t.Helper()
	_, err := tryKubectl(t.Context(), fmt.Sprintf(format, args...), "apply", "--filename=-")
	check(t, err)
}

// field returns what a JSONPath finds in an object, or in the list of a kind.
func field(t testing.TB, object, path string, more ...string) string {
	t.Helper()
	return kubectl(t, append([]string{"get", object, "--output=jsonpath=" + path}, more...)...)
}

const readiness = `{.status.conditions[?(@.type=="Ready")].reason}: {.status.conditions[?(@.type=="Ready")].message}`

// await waits until the reason or the message of an object's condition Ready has a text, and logs each that it sees.
func await(t testing.TB, object, text string) {
	t.Helper()
	last := ""
	eventually(t, func() error {
		generations, now, _ := strings.Cut(field(t, object, `{.metadata.generation} {.status.conditions[?(@.type=="Ready")].observedGeneration}|`+readiness), "|")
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

func awaitReady(t testing.TB, object string) {
	t.Helper()
	await(t, object, "Ready: ")
}

// saveOnFailure records what the next test may destroy.
func saveOnFailure(t testing.TB) {
	t.Cleanup(func() {
		if !t.Failed() {
			return
		}
		objects, err := tryKubectl(context.Background(), "", "get", "k8c,cassdc,cassandrabackups,cassandrarestores,reapers,stargates,jobs,sts,pods,pvc,events", "--output=yaml")
		dir := filepath.Join(bed.Logs(), strings.ReplaceAll(t.Name(), "/", "-"))
		if err := errors.Join(err, os.CopyFS(dir, os.DirFS(filepath.Join(bed.Logs(), "pods"))), os.WriteFile(filepath.Join(dir, "objects.yaml"), []byte(objects), 0o600)); err != nil {
			t.Logf("the cluster's state was not saved in full: %v", err)
		}
	})
}

func eventually(t testing.TB, attempt func() error) {
	t.Helper()
	var last error
	_ = wait.PollUntilContextTimeout(t.Context(), time.Second, patience, true, func(context.Context) (bool, error) {
		last = attempt()
		return last == nil, nil
	})
	check(t, last)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
