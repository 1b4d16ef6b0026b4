package executing_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/libs/operator/naming"
	"bitflow.com/bitflow/libs/workflow/codestore"
	"bitflow.com/bitflow/libs/workflow/names"
	"bitflow.com/bitflow/libs/workflow/trigger"
	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/localcluster"
	"bitflow.com/bitflow/tools/shareddata"
	"bitflow.com/bitflow/tools/testbin"
)

// tenant is a namespace with functions and workflows.
type tenant struct {
	*rig.Space
	t *testing.T
}

func workflows(t *testing.T, cluster *rig.Rig) {
	for _, program := range []string{"python3", "node"} {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "" {
			t.Skip(err)
		}
	}
	rig.Must(t, serverless.AddToScheme(cluster.Client.Scheme()))
	// The tests share it: their pods would go to each other's nodes anyway.
	cluster.Space(t).Node("a", 64)
	// They mostly wait, and t.Parallel would run only as many as there are cores.
	var tests sync.WaitGroup
	defer tests.Wait()
	for name, test := range map[string]func(tenant){
		"the example runs a function of each language":            exampleWorkflow,
		"the samples of Tass apply unchanged":                     tassSamples,
		"another namespace's functions are out of reach":          separateTenants,
		"new code fails no request, and the old is collected":     replacedCode,
		"a bad edit leaves the pods, and the user's size stays":   editedWorkflow,
		"what is in the way stays, and any name gets a Service":   takenNames,
		"another installation's namespace is left to it":          rivalInstallation,
		"code survives a collector that looked a moment too soon": racingCollector,
		"the manager does not remember what is not its own":       foreignBulk,
		"bitflowctl stores, shows, tries and invokes":             functionCommands,
		"code that does not load leaves the last good serving":    brokenCode,
		"a runtime may be applied after its workflow":             lateRuntime,
		"a step waits out a webhook, and repeats no effect":       webhookOutage,
		"the alerts example passes each anomaly to a webhook":     alertsExample,
	} {
		tests.Go(func() { t.Run(name, func(t *testing.T) { test(tenant{cluster.Space(t), t}) }) })
	}
}

// store runs `bitflowctl function create` or `update` on Python code.
func (s tenant) store(verb, name, code string) {
	s.t.Helper()
	file := filepath.Join(s.t.TempDir(), "code.py")
	rig.Must(s.t, os.WriteFile(file, []byte(code), 0o600), s.Prints(fmt.Sprintf("function %s --name %s --env python --code %s", verb, name, file), 0))
}

func returning(value string) string {
	return fmt.Sprintf("def handler(params):\n    return %q\n", value)
}

// declare creates a workflow that calls one function.
func (s tenant) declare(name, function string) *serverless.Workflow {
	declared := &serverless.Workflow{ObjectMeta: s.Meta(name)}
	declared.Spec.Flows = []serverless.Flow{{Name: "only", Function: function, Role: serverless.Orphan}}
	s.Create(declared)
	return declared
}

func (s tenant) kubectl(args ...string) {
	s.t.Helper()
	_, err := s.RunKubectl("", append(args, "--namespace", s.Name)...)
	rig.Must(s.t, err)
}

// waitFor waits until the workflow's condition Ready has this reason, and the text in its message.
func (s tenant) waitFor(name, reason, text string) {
	s.t.Helper()
	rig.Eventually(s.t, func() error {
		declared := &serverless.Workflow{}
		rig.Must(s.t, s.Client.Get(s.t.Context(), s.Key(name), declared))
		ready := meta.FindStatusCondition(declared.Status.Conditions, serverless.ConditionReady)
		if ready == nil || ready.ObservedGeneration != declared.Generation || ready.Reason != reason || !strings.Contains(ready.Message, text) {
			return fmt.Errorf("workflow %s has %+v, want %s with %q", name, ready, reason, text)
		}
		return rig.Equal("whether it is Ready", reason == "Serving", ready.Status == "True")
	})
}

// invoke calls the gateway's trigger. It returns the result with its keys sorted.
func (s tenant) invoke(name, parameters string) (string, error) {
	body := fmt.Sprintf(`{"workflowName": %q, "parameters": %s}`, name, parameters)
	request, err := http.NewRequest(http.MethodPost, s.GatewayURL()+trigger.Path+"?namespace="+s.Name, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	status, text := rig.Send(request)
	var reply struct {
		Success bool
		Result  any
	}
	if err := json.Unmarshal([]byte(text), &reply); err != nil || status != http.StatusOK || !reply.Success {
		return "", fmt.Errorf("status %d: %s", status, text)
	}
	result, err := json.Marshal(reply.Result)
	return string(result), err
}

func (s tenant) answers(name, parameters, want string) error {
	got, err := s.invoke(name, parameters)
	return errors.Join(err, rig.Equal("the result of "+name, want, got))
}

func (s tenant) runtimePods(workflow string) []corev1.Pod {
	pods := &corev1.PodList{}
	rig.Must(s.t, s.Client.List(s.t.Context(), pods, client.InNamespace(s.Name), client.MatchingLabels{names.LabelWorkflow: naming.LabelValue(workflow)}))
	return pods.Items
}

// stores checks whether the namespace has some code.
func (s tenant) stores(code string, want bool) error {
	_, err := codestore.Get(s.t.Context(), s.Client, s.Name, codestore.Digest([]byte(code)))
	if err != nil && !errors.Is(err, codestore.ErrNotStored) {
		return err
	}
	return rig.Equal(fmt.Sprintf("whether %q is stored", code), want, err == nil)
}

func exampleWorkflow(s tenant) {
	dir := filepath.Join(testbin.Root(), "examples", "workflow")
	for file, environment := range map[string]string{"summarize.go": "golang", "rate.py": "python", "describe.js": "javascript"} {
		name, _, _ := strings.Cut(file, ".")
		if code, printed := s.Ctl("", "function", "create", "--name", name, "--env", environment, "--code", filepath.Join(dir, file)); code != 0 {
			s.t.Fatal(printed)
		}
	}
	s.kubectl("apply", "--filename", filepath.Join(dir, "workflow.yaml"))
	s.waitFor("spikes", "Serving", "2 of 2")
	rig.Must(s.t,
		s.answers("spikes", `{"values": [1, 1, 1, 9]}`, `{"rate":{"flows":{"describe":{"text":"a spike of 9, 3.0 times the mean"}}}}`),
		s.answers("spikes", `{"values": [1, 2, 3]}`, `{"rate":{}}`))

	rig.Eventually(s.t, func() error {
		runtime := &serverless.WorkflowRuntime{}
		rig.Must(s.t, s.Client.Get(s.t.Context(), s.Key("spikes"), runtime))
		var want []serverless.RuntimePod
		for _, pod := range s.runtimePods("spikes") {
			want = append(want, serverless.RuntimePod{
				Name: pod.Name, CreationTimestamp: pod.CreationTimestamp, PodIP: pod.Status.PodIP, HostIP: pod.Status.HostIP, Ready: true,
				Functions: []serverless.FunctionProcesses{{Name: "describe", Processes: 1}, {Name: "rate", Processes: 1}, {Name: "summarize", Processes: 1}},
			})
		}
		return rig.Equal("the runtime's pods", want, runtime.Status.Pods)
	})
	s.Settle()
	since := time.Now()
	rig.Must(s.t, s.TriggerUpdate())
	// Longer than between two polls of the pods.
	rig.Consistently(s.t, 6*time.Second, func() error { return rig.Equal("writes after settling", nil, s.Writes(since, ".*", "")) })

	s.kubectl("delete", "workflow", "spikes")
	rig.Eventually(s.t, func() error {
		left, err := s.RunKubectl("", "get", "workflowruntimes,deployments,services", "--namespace", s.Name, "--output=name")
		return errors.Join(err, rig.Equal("what is left", "", left))
	})
}

func tassSamples(s tenant) {
	data := shareddata.Path(s.t, "tass")
	s.Space = s.In(localcluster.Namespace) // which they name
	s.t.Cleanup(func() { s.kubectl("delete", "workflows,functions", "--all") })
	s.kubectl("apply", "--filename", filepath.Join(data, "function-sample.yaml"), "--filename", filepath.Join(data, "workflow-sample.yaml"))
	s.kubectl("wait", "function/function-sample", `--for=jsonpath={.status.conditions[0].reason}=CodeMissing`, "--timeout="+rig.Patience.String())
	s.waitFor("workflow-sample", "FunctionMissing", `"function1", "function2", "function3"`)

	const copies = "def handler(params):\n    return %s{**params, '%[2]s': '%[2]s'}\n"
	for name, first := range map[string]string{"function1": "", "function2": "params.get('n') or ", "function3": "", "function4": ""} {
		s.store("create", name, fmt.Sprintf(copies, first, name))
	}
	s.waitFor("workflow-sample", "Serving", "2 of 2")
	rig.Must(s.t, s.answers("workflow-sample", `{"a":"b"}`, `{"next":{"end":{"a":"b","function1":"function1","function2":"function2","function3":"function3"}}}`))

	s.kubectl("apply", "--filename", filepath.Join(data, "workflow-switch.yaml"))
	s.waitFor("workflow-sample", "Serving", "")
	rig.Must(s.t,
		s.answers("workflow-sample", `{"n":5}`, `{"next":{"flows":{"left":{"end":{"$":5,"function3":"function3","function4":"function4"}}}}}`),
		s.answers("workflow-sample", `{"n":6}`, `{"next":{"flows":{"right":{"$":6,"function1":"function1"}}}}`))
}

func separateTenants(s tenant) {
	other, theirs := tenant{s.Rig.Space(s.t), s.t}, returning("theirs")
	other.store("create", "secret", theirs)

	declared := s.declare("w", other.Name+"/secret")
	s.waitFor("w", "Invalid", "spec.spec[0].function")
	s.Patch(declared, `spec: {spec: [{name: only, function: secret, role: orphan}]}`)
	s.waitFor("w", "FunctionMissing", `"secret"`)
	s.Create(&serverless.Function{ObjectMeta: s.Meta("secret"), Spec: serverless.FunctionSpec{Environment: serverless.Python, Digest: codestore.Digest([]byte(theirs))}})
	s.waitFor("w", "CodeMissing", "in this namespace")
	if _, err := s.invoke("w", "{}"); err == nil || !strings.Contains(err.Error(), "no code with the digest") {
		s.t.Errorf("a call gives %v, want to be told of the missing code", err)
	}
	rig.Must(s.t, rig.Equal("pods", 0, len(s.runtimePods("w"))))

	s.store("update", "secret", "import os\ndef handler(params):\n    return [name for name in os.environ if 'KUBE' in name] or 'ours'\n")
	s.waitFor("w", "Serving", "")
	rig.Must(s.t, s.answers("w", "{}", `{"$":"ours"}`))
	if _, err := other.invoke("w", "{}"); err == nil || !strings.Contains(err.Error(), "status 404") {
		s.t.Errorf("in the other namespace, a call gives %v, want 404", err)
	}
}

func replacedCode(s tenant) {
	const slow = "import time\ndef handler(params):\n    time.sleep(0.02)\n    return %d\n"
	first, second, shared := fmt.Sprintf(slow, 1), fmt.Sprintf(slow, 2), returning("shared")
	s.store("create", "f", first)
	s.store("create", "one", shared)
	s.store("create", "two", shared)
	s.kubectl("delete", "function", "one")
	s.declare("w", "f")
	s.waitFor("w", "Serving", "2 of 2")

	var callers sync.WaitGroup
	var done atomic.Bool
	var old, updated atomic.Int32
	stop := func() { done.Store(true); callers.Wait() }
	defer stop()
	for range 3 {
		callers.Go(func() {
			for !done.Load() {
				switch got, err := s.invoke("w", "{}"); got {
				case `{"$":1}`:
					old.Add(1)
				case `{"$":2}`:
					updated.Add(1)
				default:
					s.t.Errorf("a request gave %q and %v", got, err)
					return
				}
			}
		})
	}
	rig.Eventually(s.t, func() error { return rig.Equal("whether the old code has answered", true, old.Load() > 0) })
	s.store("update", "f", second)
	rig.Eventually(s.t, func() error {
		return errors.Join(rig.Equal("whether the new code has answered", true, updated.Load() > 0), rig.Equal("pods", 2, len(s.runtimePods("w"))))
	})
	stop()
	s.t.Logf("the old code answered %d requests, and the new %d", old.Load(), updated.Load())
	rig.Must(s.t, s.answers("w", "{}", `{"$":2}`))

	// The shared code lost a function before this lost its only one, so the collector has been past it.
	rig.Eventually(s.t, func() error { return s.stores(first, false) })
	rig.Must(s.t, s.stores(second, true), s.stores(shared, true), s.Prints("function delete --name two", 0))
	rig.Eventually(s.t, func() error { return s.stores(shared, false) })
}
