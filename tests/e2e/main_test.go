//go:build e2e && linux

// Package e2e tests what only a real kubelet can show. docs/testbed.md says how to run it.
package e2e

import (
	"context"
	"log"
	"testing"
	"time"

	"k8s.io/client-go/kubernetes"

	"bitflow.com/bitflow/tools/localcluster/testbed"
)

// testdata/values.yaml gives half the node, which is enough for nine pods above the floors.
const (
	budgetMilliCPU = testbed.NodeCPUs * 1000 / 2
	budgetMemory   = testbed.NodeMemory / 2
)

// The tests share one node, one release and its budget, so they run one at a time.
var (
	bed    *testbed.Bed
	client kubernetes.Interface
)

func TestMain(m *testing.M) {
	config := testbed.Config{Programs: map[string]string{"probe": "./tests/e2e/probe", "caller": "./tests/e2e/caller"}}
	testbed.Main(config, func(started *testbed.Bed) int {
		bed, client = started, kubernetes.NewForConfigOrDie(started.RESTConfig())
		log.Print("Installing the chart")
		began := time.Now()
		if err := setUp(context.Background()); err != nil {
			log.Print(err)
			return 1
		}
		log.Printf("The release is ready after %.0f s", time.Since(began).Seconds())
		return m.Run()
	})
}

func setUp(ctx context.Context) error {
	// The chart's default tag, and one for manifests to name and releases to upgrade to.
	for _, tag := range []string{"", otherTag} {
		if err := bed.LoadRelease(ctx, tag); err != nil {
			return err
		}
	}
	// The local cluster has brought the CRDs, which is for the chart to do.
	if _, err := tryKubectl(ctx, "", "delete", "customresourcedefinitions", "--all"); err != nil {
		return err
	}
	if err := bed.ProvideVolumes(ctx); err != nil {
		return err
	}
	return install(ctx)
}
