//go:build e2e && linux

package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"bitflow.com/bitflow/libs/workflow/names"
	"bitflow.com/bitflow/libs/workflow/trigger"
)

const prober = `import os

def handler(params):
    return {
        "double": 2 * params["n"],
        "token": os.path.exists("/var/run/secrets/kubernetes.io"),
        "uid": os.getuid(),
        "version": %d,
    }
`

func TestAWorkflowRunsUnprivilegedAndNewCodeFailsNoRequest(t *testing.T) {
	t.Cleanup(func() {
		if t.Failed() {
			saveState(context.Background(), t)
		}
		_, err := tryKubectl(context.Background(), "", "delete", "workflows,functions", "--all")
		check(t, err)
	})
	// She has the chart's roles, and no others.
	grace := kubeconfigOf(t, certificateOf(t, "grace"))
	for i, role := range []string{"--role=%s-connect", "--role=%s-viewer-token", "--role=%s-invoker-token", "--clusterrole=%s-workflow-editor." + namespace} {
		kubectl(t, "create", "rolebinding", fmt.Sprint("grace-", i), fmt.Sprintf(role, release), "--user=grace")
	}
	store := func(verb string, version int) {
		file := filepath.Join(t.TempDir(), "probe.py")
		check(t, os.WriteFile(file, fmt.Appendf(nil, prober, version), 0o600))
		wantPrinted(t, grace, fmt.Sprintf("function %s --name probe --ns %s --env python --code %s", verb, namespace, file), 0, "probe")
	}
	store("create", 1)
	apply(t, `{apiVersion: serverless.tass.io/v1alpha1, kind: Workflow, metadata: {name: probe}, spec: {spec: [{name: only, function: probe, role: orphan}]}}`)
	kubectl(t, "wait", "workflow/probe", "--for=jsonpath={.status.readyReplicas}=2", "--timeout="+patience.String())
	wantPrinted(t, grace, `workflow invoke probe -n `+namespace+` --data {"n":21}`, 0, "42")
	waitForOutput(t, "1 1", "get", "workflowruntime/probe", "--output=jsonpath={.status.pods[*].functions[0].processes}")

	service, err := client.CoreV1().Services(namespace).Get(t.Context(), "probe", metav1.GetOptions{})
	check(t, err)
	// kube-proxy picks a pod for each connection.
	web := &http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}
	answers := func(want string) error {
		response, err := web.Post(fmt.Sprintf("http://%s:%d%s", service.Spec.ClusterIP, trigger.Port, trigger.Path), "application/json",
			strings.NewReader(`{"workflowName": "probe", "parameters": {"n": 21}}`))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if reply, _ := io.ReadAll(response.Body); !strings.Contains(string(reply), `{"double":42,"token":false,"uid":65532,"version":`+want) {
			return fmt.Errorf("the Service answered %s: %s", response.Status, reply)
		}
		return nil
	}
	eventually(t, func() error { return answers("1") })

	ctx, stop := context.WithCancel(t.Context())
	var caller sync.WaitGroup
	defer caller.Wait()
	defer stop()
	caller.Go(func() {
		requests := 0
		wait.Until(func() {
			requests++
			if err := answers(""); err != nil {
				t.Error(err)
			}
		}, 25*time.Millisecond, ctx.Done())
		t.Logf("the workflow was called %d times", requests)
	})
	old := podsIn(t, namespace, names.LabelWorkflow)
	store("update", 2)
	kubectl(t, "wait", "pod/"+old[0].Name, "pod/"+old[1].Name, "--for=delete", "--timeout="+patience.String())
	check(t, answers("2"))
}
