//go:build e2e && linux

package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"bitflow.com/bitflow/tools/localcluster/testbed"
)

// The volume is a folder that only root may write to, until the kubelet gives it to the pod's group.
const agentManifests = `
apiVersion: v1
kind: PersistentVolume
metadata: {name: learners-own}
spec:
  storageClassName: by-hand
  capacity: {storage: 1Mi}
  accessModes: [ReadWriteOnce]
  local: {path: %q}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%s]}]}]}}
---
apiVersion: bitflow.com/v1
kind: BitflowStep
metadata: {name: learner}
spec:
  ingest: [{key: collector, value: bitflow}]
  agent: true
  checkpoint:
    interval: 1s
    retention: 0
    claimTemplate: {spec: {storageClassName: by-hand, resources: {requests: {storage: 1Mi}}}}
  template:
    spec:
      containers: [{name: main, image: "bitflow.local/bitflow-step:e2e", args: [detect, --quiet]}]`

func TestAnAgentReportsAndCheckpointsAndItsRegionProcesses(t *testing.T) {
	volume := t.TempDir()
	check(t, os.Chmod(volume, 0o700))
	useNode(t)
	apply(t, fmt.Sprintf(agentManifests, volume, testbed.NodeName))
	timeout := "--timeout=" + patience.String()
	pod := onlyPodOf(t, "learner")
	kubectl(t, "wait", "pod/"+pod.Name, "--for=condition=Ready", timeout)
	waitForOutput(t, "Full", "get", "pod/"+pod.Name, `--output=jsonpath={.status.conditions[?(@.type=="bitflow.com/Connected")].reason}`)

	eventually(t, func() error {
		saved := errors.New("the volume has no checkpoint")
		err := filepath.Walk(volume, func(path string, info fs.FileInfo, err error) error {
			if err == nil && info.Mode().IsRegular() && info.Size() > 0 {
				if saved = nil; info.Sys().(*syscall.Stat_t).Uid != 65532 {
					t.Fatalf("%s was not written by the image's user", path)
				}
			}
			return err
		})
		return errors.Join(err, saved)
	})

	apply(t, `{apiVersion: bitflow.com/v1, kind: BitflowRegion, metadata: {name: learning}, spec: {startStep: learner, period: 1s}}`)
	kubectl(t, "wait", "bitflow-region/learning", "--for=jsonpath={.status.state}=Processing", timeout)
	kubectl(t, "wait", "bitflow-region/learning", "--for=jsonpath={.status.completeCheckpoints[0]}", timeout)
	if status := onlyPodOf(t, "learner").Status.ContainerStatuses[0]; status.RestartCount > 0 {
		t.Errorf("the container has restarted: %+v", status.LastTerminationState)
	}
}
