//go:build linux

package localcluster_test

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func (f *fixture) testEnvironment(t *testing.T) {
	f.apply(t, `
{apiVersion: v1, kind: Secret, metadata: {name: env}, stringData: {token: s3cret}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: env}, data: {A: "$(not expanded)"}}`)
	f.applyPod(t, "env", `
  restartPolicy: Never
  containers:
  - name: main
    image: any
    command: [sh, -c, 'printf "%s\n" "$@" "$URL" "$ALL_A" "$HOSTNAME $BITFLOW_BIND_ADDRESS ${ABSENT-unset} ${GOROOT-clean}"', sh]
    args: ["$(IP) $(ROLE) $(LATER)", "$$(TOKEN) $(PATH)"]
    envFrom: [{prefix: ALL_, configMapRef: {name: env}}]
    env:
    - {name: TOKEN, valueFrom: {secretKeyRef: {name: env, key: token}}}
    - {name: ABSENT, valueFrom: {configMapKeyRef: {name: env, key: absent, optional: true}}}
    - {name: URL, value: "a$$$$b?x=$(TOKEN)&y=$$(TOKEN)&z=$(LATER)"}
    - {name: LATER, value: later}
    - {name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
    - {name: ROLE, valueFrom: {fieldRef: {fieldPath: "metadata.labels['role']"}}}`)

	ip := f.waitForPod(t, "env", inPhase(corev1.PodSucceeded)).Status.PodIP
	want := []string{
		ip + " test later",
		"$(TOKEN) $(PATH)",
		"a$$b?x=s3cret&y=$(TOKEN)&z=$(LATER)",
		"$(not expanded)",
		"env " + ip + " unset clean",
		"",
	}
	if diff := cmp.Diff(want, strings.Split(f.kubectl(t, "logs", "env"), "\n")); diff != "" {
		t.Errorf("output (-want +got):\n%s", diff)
	}
}

func (f *fixture) testVolumes(t *testing.T) {
	f.apply(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: files}, data: {greeting: "hello\n"}}`)
	f.applyPod(t, "volumes", `
  restartPolicy: Never
  volumes: [{name: work, emptyDir: {}}, {name: files, configMap: {name: files}}]
  initContainers:
  - name: copy
    image: any
    command: [cp, /etc/app/greeting, /scratch/first]
    volumeMounts: [{name: work, mountPath: /scratch}, {name: files, mountPath: /etc/app}]
  - name: sidecar
    image: any
    restartPolicy: Always
    command: [sh, -c, "echo sidecar > draft; mv draft second; sleep 600"]
    workingDir: /scratch
    volumeMounts: [{name: work, mountPath: /scratch}]
  containers:
  - name: main
    image: any
    command: [sh, -c, 'cd "$IN"; until [ -e second ]; do sleep 0.05; done; cat first second']
    env: [{name: IN, value: /elsewhere}]
    volumeMounts: [{name: work, mountPath: /elsewhere}]`)

	f.waitForPod(t, "volumes", inPhase(corev1.PodSucceeded))
	f.waitForLog(t, "volumes", "hello\nsidecar\n")
}

func (f *fixture) testClaim(t *testing.T) {
	f.apply(t, `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: state}, spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Mi}}}}`)
	for _, pod := range []string{"writer-1", "writer-2"} {
		f.applyPod(t, pod, `
  restartPolicy: Never
  volumes: [{name: state, persistentVolumeClaim: {claimName: state}}]
  containers:
  - name: main
    image: any
    command: [sh, -c, 'echo $HOSTNAME >> "$0"; cat "$0"', /state/model]
    volumeMounts: [{name: state, mountPath: /state, subPath: step}]`)
		f.waitForPod(t, pod, inPhase(corev1.PodSucceeded))
	}
	f.waitForLog(t, "writer-2", "writer-1\nwriter-2\n")

	folder := f.kubectl(t, "get", "pv", "-o", "jsonpath={.items[0].spec.hostPath.path}")
	f.kubectl(t, "delete", "pod/writer-1", "pod/writer-2", "pvc/state")
	eventually(t, func() error {
		if _, err := os.Stat(folder); err == nil {
			return &os.PathError{Op: "reclaim", Path: folder, Err: os.ErrExist}
		}
		return nil
	})
}

func (f *fixture) testCrashLoop(t *testing.T) {
	f.applyPod(t, "crash", `
  containers: [{name: main, image: any, command: [sh, -c, "echo run >> runs; wc -l < runs; exit 3"]}]`)

	pod := f.waitForPod(t, "crash", waitingFor("CrashLoopBackOff"))
	container := pod.Status.ContainerStatuses[0]
	if pod.Status.Phase != corev1.PodRunning || ready(pod) || container.RestartCount < 1 || container.LastTerminationState.Terminated.ExitCode != 3 {
		t.Errorf("got %v, want a running, unready pod that was restarted after exit code 3", &pod.Status)
	}
	if log := f.kubectl(t, "logs", "crash"); strings.HasPrefix(log, "1\n") {
		t.Errorf("kubectl logs gave %q, want the latest run alone", log)
	}
	f.waitForLog(t, "crash", "1\n2\n")
}

func (f *fixture) testCannotStart(t *testing.T) {
	f.applyPod(t, "image", `
  containers: [{name: main, image: "nginx:1.27"}]`)
	f.applyPod(t, "command", `
  restartPolicy: Never
  containers: [{name: main, image: any, command: [no-such-program]}]`)
	f.applyPod(t, "config", `
  containers: [{name: main, image: any, command: [sleep, "600"], envFrom: [{configMapRef: {name: late}}]}]`)

	waiting := f.waitForPod(t, "image", waitingFor("ErrImageNeverPull")).Status.ContainerStatuses[0].State.Waiting
	if !strings.Contains(waiting.Message, "give the container a command") {
		t.Errorf("the message %q does not say what to do", waiting.Message)
	}
	exit := f.waitForPod(t, "command", inPhase(corev1.PodFailed)).Status.ContainerStatuses[0].State.Terminated
	if exit.Reason != "StartError" || !strings.Contains(exit.Message, "no-such-program") {
		t.Errorf("got %v, want a StartError that names the program", exit)
	}
	f.waitForPod(t, "config", waitingFor("CreateContainerConfigError"))
	f.kubectl(t, "create", "configmap", "late")
	f.waitForPod(t, "config", ready)
}

func (f *fixture) testProbes(t *testing.T) {
	site := t.TempDir()
	probes := map[string]string{
		"probe-tcp":  "tcpSocket: {port: 8080}",
		"probe-http": "httpGet: {port: web, path: /healthy}",
		"probe-exec": "exec: {command: [test, -e, /site/healthy]}",
	}
	for name, probe := range probes {
		f.applyPod(t, name, `
  volumes: [{name: site, hostPath: {path: "`+site+`"}}]
  containers:
  - name: main
    image: example.com/team/`+webServer+`:v1
    args: [/site]
    ports: [{name: web, containerPort: 8080}]
    volumeMounts: [{name: site, mountPath: /site}]
    readinessProbe: {periodSeconds: 1, failureThreshold: 1, `+probe+`}`)
	}

	healthy := filepath.Join(site, "healthy")
	check(t, os.WriteFile(healthy, nil, 0o600))
	for name := range probes {
		f.waitForPod(t, name, ready)
	}
	check(t, os.Remove(healthy))
	for _, name := range []string{"probe-http", "probe-exec"} {
		f.waitForPod(t, name, func(pod *corev1.Pod) bool { return !ready(pod) })
	}
}

func (f *fixture) testLogs(t *testing.T) {
	gate := filepath.Join(t.TempDir(), "gate")
	f.applyPod(t, "logs", `
  restartPolicy: Never
  containers:
  - {name: main, image: any, command: [sh, -c, 'seq 5; until [ -e "$0" ]; do sleep 0.05; done; echo last', "`+gate+`"]}`)
	f.waitForLog(t, "logs", "5")
	if got, want := f.kubectl(t, "logs", "logs", "--tail=2"), "4\n5\n"; got != want {
		t.Errorf("--tail=2 gave %q, want %q", got, want)
	}

	follow := f.kubectlCommand(t, "logs", "logs", "-f", "--tail=1")
	pipe, err := follow.StdoutPipe()
	check(t, err)
	check(t, follow.Start())
	output := bufio.NewReader(pipe)
	first, err := output.ReadString('\n')
	check(t, err)
	check(t, os.WriteFile(gate, nil, 0o600))
	rest, err := io.ReadAll(output)
	check(t, err)
	check(t, follow.Wait())
	if got, want := first+string(rest), "5\nlast\n"; got != want {
		t.Errorf("-f gave %q, want %q", got, want)
	}
}

func (f *fixture) testDeletion(t *testing.T) {
	f.applyPod(t, "deleted", `
  terminationGracePeriodSeconds: 1
  containers:
  - name: main
    image: any
    command: [sh, -c, "trap 'echo asked' TERM; (trap '' TERM; echo up; exec sleep 600) & while :; do wait; done"]`)
	uid := f.waitForPod(t, "deleted", ready).UID
	f.waitForLog(t, "deleted", "up")

	check(t, f.pods.Delete(t.Context(), "deleted", metav1.DeleteOptions{}))
	f.waitUntilGone(t, "deleted")
	f.waitForLog(t, "deleted", "asked")
	waitUntilNoProcess(t, string(uid))
}

func (f *fixture) testEviction(t *testing.T) {
	f.applyPod(t, "evicted", `
  containers: [{name: main, image: any, command: [sleep, "600"]}]`)
	uid := f.waitForPod(t, "evicted", ready).UID

	patch := []byte(`{"status": {"phase": "Failed", "reason": "Evicted"}}`)
	failed, err := f.pods.Patch(t.Context(), "evicted", types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	check(t, err)
	waitUntilNoProcess(t, string(uid))
	f.waitForPod(t, "evicted", func(pod *corev1.Pod) bool { return pod.ResourceVersion == failed.ResourceVersion })
}
