//go:build e2e && linux

package e2e

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
)

// learningStep runs as the image's user, who is not root, and keeps its state in the claim of sharedClaim.
const learningStep = `{apiVersion: bitflow.com/v1, kind: BitflowStep, metadata: {name: learns}, spec: {
  ingest: [{key: collector, value: bitflow}, {key: stage, check: absent}],
  agent: true, checkpoint: {claimName: state, interval: 1h, retention: 0},
  template: {spec: {securityContext: {runAsNonRoot: true},
    containers: [{name: main, image: "bitflow.local/bitflow-step:e2e", args: [detect, "--out=listen://:9000"]}]}}}}`

// sharedClaim creates the claim "state" on a folder that only root may write, and returns that folder.
// Call it before useNode, so that the pods are gone by the time that the claim is deleted.
func sharedClaim(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	const kind = `storageClassName: "", accessModes: [ReadWriteMany]`
	apply(t,
		`{apiVersion: v1, kind: PersistentVolume, metadata: {name: state}, spec: {`+kind+`, capacity: {storage: 1Mi}, local: {path: "`+dir+`"},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: Exists}]}]}}}}`,
		`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: state}, spec: {`+kind+`, resources: {requests: {storage: 1Mi}}}}`)
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		_, err := tryKubectl(ctx, "", "delete", "pvc/state", "pv/state")
		check(t, err)
	})
	return dir
}

func TestAnAgentReportsAndItsStateOutlivesItUntilItExpires(t *testing.T) {
	dir := sharedClaim(t)
	useNode(t)
	apply(t, learningStep)
	pod := onlyPodOf(t, "learns").Name
	for _, condition := range []string{"Ready", "bitflow.com/Connected"} {
		kubectl(t, "wait", "pod/"+pod, "--for=condition="+condition, "--timeout="+patience.String())
	}

	kubectl(t, "delete", "pod", pod)
	eventually(t, func() error {
		log, err := tryKubectl(t.Context(), "", "logs", pod)
		if err == nil && !strings.Contains(log, "Restored a checkpoint") {
			err = fmt.Errorf("the next pod has restored nothing:\n%s", log)
		}
		return err
	})

	kubectl(t, "delete", "bitflow-step", "learns")
	waitUntilNone(t, "configmaps", "--selector=bitflow-pod")
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("the volume still has %v (%v)", left, err)
	}
}
