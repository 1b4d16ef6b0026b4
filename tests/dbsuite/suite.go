//go:build e2e && linux

// Package dbsuite has what the end-to-end suites of Cassandra and of NDB share: a test bed with the
// database's managers, a bucket, Prometheus, and the ways to install and to kill a manager.
package dbsuite

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"slices"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/kubernetes"

	"bitflow.com/bitflow/tests/bedtest"
	"bitflow.com/bitflow/tools/localcluster/testbed"
)

// Namespace holds the managers and their clusters. It admits only pods of the profile "restricted".
const Namespace = "databases"

// These are seen from a suite's own folder, where it runs.
const (
	root     = "../../"
	testdata = "../dbsuite/testdata/"
)

var check = bedtest.Check

// Suite is the tests of one database.
type Suite struct {
	// Database is its name in the chart's values, below deploy, and in the make target.
	Database string
	// Managers are its programs, and their Deployments.
	Managers []string
	// Kinds are its resources, with commas between them.
	Kinds string
	// Patience is for one operation, such as a rolling restart.
	Patience time.Duration
	// Programs are those of testbed.Config.
	Programs map[string]string
	// Images are all that NeedImages may be asked for, and ShortImages those that -test.short asks for.
	Images      map[string]testbed.Archive
	ShortImages []string

	// Main sets these.
	Bed    *testbed.Bed
	Client kubernetes.Interface

	loaded, saved sync.Map
}

// Main starts the test bed, installs the chart, and exits with the result of run. It must be the first thing that TestMain does.
func (s *Suite) Main(run func() (exitCode int)) {
	flag.Parse()
	testbed.Main(testbed.Config{Memory: 15_000_000_000, Programs: s.Programs, Prepare: s.prepare}, func(bed *testbed.Bed) int {
		config := bed.RESTConfig()
		config.QPS = -1 // or tests that poll would be kept waiting
		s.Bed, s.Client = bed, kubernetes.NewForConfigOrDie(config)
		err := s.setUp(context.Background())
		if err != nil {
			log.Print(err)
			return 1
		}
		return run()
	})
}

func (s *Suite) prepare(ctx context.Context) error {
	_, err := testbed.SeaweedFS(ctx)
	for name, image := range s.Images {
		if !testing.Short() || slices.Contains(s.ShortImages, name) {
			_, failure := image(ctx)
			err = errors.Join(err, failure)
		}
	}
	return err
}

func (s *Suite) setUp(ctx context.Context) error {
	// The local cluster has brought the analysis' CRDs, which is for the chart to do.
	_, err := s.TryKubectl(ctx, "", "delete", "customresourcedefinitions", "--all")
	if err != nil {
		return err
	}
	_, crdsErr := s.TryKubectl(ctx, "", "apply", "--filename="+testdata+"prometheus-operator.yaml")
	_, err = s.TryKubectl(ctx, fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: restricted}}}`, Namespace), "apply", "--filename=-")
	err = errors.Join(crdsErr, err, s.Bed.ProvideVolumes(ctx), s.Bed.LoadRelease(ctx, ""))
	if err != nil {
		return err
	}
	return s.install(ctx)
}

// Long skips what CI has no time for.
func (s *Suite) Long(t *testing.T) {
	if testing.Short() {
		t.Skipf("runs with `make e2e-%s`", s.Database)
	}
}

// SaveOnFailure records what the next test may destroy.
func (s *Suite) SaveOnFailure(t testing.TB) {
	t.Cleanup(func() {
		if !t.Failed() {
			return
		}
		// The first clean-up to ask sees the most.
		if _, done := s.saved.LoadOrStore(t.Name(), true); !done {
			bedtest.SaveState(context.Background(), t, s.Bed, s.Kinds+",jobs,sts,pods,pvc,events")
		}
	})
}

// Eventually fails the test with the last error, if attempt does not succeed in time.
func (s *Suite) Eventually(t testing.TB, attempt func() error) {
	t.Helper()
	bedtest.Eventually(t, time.Second, s.Patience, attempt)
}
