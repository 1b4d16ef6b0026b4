//go:build linux

package chart

import (
	"bufio"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/tools/clientcmd"

	"bitflow.com/bitflow/tools/testbin"
)

// testCleanup runs the hook's program as a process, with the rights that the chart gives it. The
// objects are stand-ins for what the services would have made.
func (c cluster) testCleanup(t *testing.T) {
	c.leaveWork(t, "ours", "all/bitflow")
	c.leaveWork(t, "theirs", "own/bitflow")
	left := func(namespace string) []string {
		return slices.Sorted(strings.FieldsSeq(c.kubectl(t, "", "get", "pods,services,bitflow-sources,bitflow-steps,workflowruntimes,leases", "--namespace", namespace,
			"--output=jsonpath={.items[*].metadata.name}")))
	}
	everything := left("ours")
	hook := c.cleanupHook(t)

	output, err := hook("-timeout=1s").CombinedOutput()
	if err == nil || !strings.Contains(string(output), "wait for the services to exit: gave up") {
		t.Errorf("while the services' pods are there, got %v:\n%s", err, output)
	}

	waiting := hook()
	log, err := waiting.StderrPipe()
	check(t, err)
	check(t, waiting.Start())
	lines := bufio.NewScanner(log)
	for lines.Scan() && !strings.Contains(lines.Text(), "pods are left") {
		t.Log(lines.Text())
	}
	if diff := cmp.Diff(everything, left("ours")); diff != "" {
		t.Errorf("the cleanup did not wait (-want +got):\n%s", diff)
	}
	c.kubectl(t, "", "delete", "deployments", "--all", "--namespace=all")
	for lines.Scan() {
		t.Log(lines.Text())
	}
	check(t, waiting.Wait())

	kept := append([]string{"copied-output", "copied-pod", "copied-service", "declared", "runtime", "step"}, databases...)
	slices.Sort(kept)
	for namespace, want := range map[string][]string{"ours": kept, "theirs": everything} {
		if diff := cmp.Diff(want, left(namespace)); diff != "" {
			t.Errorf("left in %s (-want +got):\n%s", namespace, diff)
		}
	}
}

// leaveWork makes a namespace that the holder has served, and in which a user has copied a pod, an output and a Service.
// It also has a pod of each database.
func (c cluster) leaveWork(t *testing.T, namespace, holder string) {
	c.kubectl(t, "", "create", "namespace", namespace)
	uid := c.kubectl(t, `{apiVersion: bitflow.com/v1, kind: BitflowStep, metadata: {name: step}, spec: {type: singleton, template: {spec: {containers: [{name: main, image: any}]}}}}`,
		"create", "--namespace", namespace, "--filename=-", "--output=jsonpath={.metadata.uid}")
	runtime := c.kubectl(t, `{apiVersion: serverless.tass.io/v1alpha1, kind: WorkflowRuntime, metadata: {name: runtime}}`,
		"create", "--namespace", namespace, "--filename=-", "--output=jsonpath={.metadata.uid}")
	const (
		svc   = `{apiVersion: v1, kind: Service, metadata: {name: %s, labels: {bitflow.com/workflow: runtime}, ownerReferences: [%s]}, spec: {clusterIP: None}}`
		marks = `labels: {bitflow.com/installation: bitflow, bitflow-analysis-step: step, bitflow-pod: pod}, annotations: {bitflow.com/step: step, bitflow.com/pod: pod}`
		pod   = `{apiVersion: v1, kind: Pod, metadata: {name: %s, %s}, spec: {containers: [{name: main, image: any}]}}`
		lease = `{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: bitflow-%s}, spec: {holderIdentity: %s}}`
		src   = `{apiVersion: bitflow.com/v1, kind: BitflowSource, metadata: {name: %s, %s}, spec: {url: "tcp://127.0.0.1:9"}}`
	)
	owned := fmt.Sprintf(`%s, ownerReferences: [{apiVersion: bitflow.com/v1, kind: BitflowStep, name: step, uid: %q, controller: true}]`, marks, uid)
	manifests := strings.Join([]string{
		"",
		fmt.Sprintf(pod, "pod", owned), fmt.Sprintf(pod, "copied-pod", marks),
		fmt.Sprintf(src, "output", owned), fmt.Sprintf(src, "copied-output", marks), fmt.Sprintf(src, "declared", "labels: {a: b}"),
		fmt.Sprintf(svc, "service", fmt.Sprintf(`{apiVersion: serverless.tass.io/v1alpha1, kind: WorkflowRuntime, name: runtime, uid: %q, controller: true}`, runtime)),
		fmt.Sprintf(svc, "copied-service", ""),
		fmt.Sprintf(lease, "installation", holder),
	}, "\n---\n")
	for _, database := range databases {
		manifests += "\n---\n" + fmt.Sprintf(lease, database, holder) + "\n---\n" + fmt.Sprintf(pod, database, "labels: {bitflow.com/"+database+": db}")
	}
	// Pods are refused until the namespace has its default account.
	c.eventuallyKubectl(t, manifests, "apply", "--namespace", namespace, "--filename=-")
}

// cleanupHook creates the hook's account in the namespace all, and returns commands that act as it.
func (c cluster) cleanupHook(t *testing.T) func(args ...string) *exec.Cmd {
	c.kubectl(t, runHelm(t, "allNamespaces: true", "template", "bitflow", "--namespace=all", "--show-only=templates/hooks/cleanup.yaml"), "create", "--filename=-")
	config, err := clientcmd.LoadFromFile(c.Kubeconfig())
	check(t, err)
	for _, user := range config.AuthInfos {
		user.Token = strings.TrimSpace(c.kubectl(t, "", "create", "token", "bitflow-cleanup", "--namespace=all"))
	}
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	check(t, clientcmd.WriteToFile(*config, kubeconfig))

	bin, err := testbin.Dir("bitflow-hook")
	check(t, err)
	return func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), filepath.Join(bin, "bitflow-hook"), append([]string{"cleanup"}, args...)...)
		cmd.Env = []string{"KUBECONFIG=" + kubeconfig, "OPERATOR_NAME=bitflow", "POD_NAMESPACE=all"}
		return cmd
	}
}
