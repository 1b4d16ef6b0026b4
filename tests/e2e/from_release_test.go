//go:build e2e && linux

package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/workflow/names"
)

var released = flag.String("released", "", "`folder` with a built checkout of the last release")

func TestAnUpgradeFromTheLastReleaseRestartsNoPod(t *testing.T) {
	if *released == "" {
		t.Skip("`make upgrade-test` builds the last release, and runs this")
	}
	check(t, bed.LoadCheckout(t.Context(), *released, "released"))
	helm(t, "uninstall", release)
	kubectl(t, "delete", "customresourcedefinitions", "--all")
	// A workflow's pods are replaced with their image, so that one is pinned.
	helm(t, "install", release, filepath.Join(*released, "charts", "bitflow"), "--values=testdata/values.yaml", "--wait",
		"--set=image.tag=released,workflows.image=bitflow.local/bitflow-workflow-runtime:released")

	code := filepath.Join(t.TempDir(), "kept.py")
	check(t, os.WriteFile(code, fmt.Appendf(nil, prober, 1), 0o600))
	output, err := bed.Command(t.Context(), filepath.Join(*released, "bin", "bitflowctl"),
		"function", "create", "--name", "kept", "--ns", namespace, "--env", "python", "--code", code).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	apply(t, `{apiVersion: serverless.tass.io/v1alpha1, kind: Workflow, metadata: {name: kept}, spec: {spec: [{name: only, function: kept, role: orphan}]}}`)
	kubectl(t, "wait", "workflow/kept", "--for=jsonpath={.status.readyReplicas}=2", "--timeout="+patience.String())
	clearNodeAfter(t)
	seen := lives{}
	seen.wantUnbroken(t, startPipeline(t, namespace).pods())
	containers := func() []string {
		return strings.Fields(kubectl(t, "get", "pods", "--selector="+names.LabelWorkflow, "--output=jsonpath={.items[*].status.containerStatuses[*].containerID}"))
	}
	before := containers()

	helm(t, "upgrade", release, chart, "--reset-then-reuse-values", "--set=image.tag="+otherTag, "--wait")
	waitUntilAllRun(t, otherTag)
	// Only a new leader that has looked at every object has had the chance to replace a pod.
	helm(t, "test", release, "--logs")
	kubectl(t, "patch", "bitflow-steps", "detect", "--type=merge", `--patch={"spec": {"maxPods": 9999}}`)
	kubectl(t, "wait", "bitflow-steps", "detect", "--for=jsonpath={.status.observedGeneration}=2")
	kubectl(t, "scale", "workflowruntime/kept", "--replicas=3")
	kubectl(t, "wait", "workflow/kept", "--for=jsonpath={.status.readyReplicas}=3", "--timeout="+patience.String())

	seen.wantUnbroken(t, waitForPipeline(t, namespace).pods())
	if after := containers(); len(before) != 2 || !sets.New(after...).HasAll(before...) {
		t.Errorf("the workflow ran in the containers %q, and runs in %q", before, after)
	}
	if revision := kubectl(t, "get", "deployment/kept", `--output=jsonpath={.metadata.annotations.deployment\.kubernetes\.io/revision}`); revision != "1" {
		t.Errorf("the workflow's Deployment is at revision %s", revision)
	}
}
