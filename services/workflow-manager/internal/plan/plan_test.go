package plan

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/libs/workflow"
	"bitflow.com/bitflow/libs/workflow/names"
)

func calling(function string) serverless.WorkflowSpec {
	return serverless.WorkflowSpec{Flows: []serverless.Flow{{Name: "only", Function: function, Role: serverless.Orphan}}}
}

func bundleOf(function, digest string) *workflow.Bundle {
	return &workflow.Bundle{Spec: calling(function), Functions: map[string]serverless.FunctionSpec{function: {Digest: digest}}}
}

func runtimeOf(t *testing.T, spec string) *serverless.WorkflowRuntime {
	runtime := &serverless.WorkflowRuntime{ObjectMeta: metav1.ObjectMeta{Name: "w", UID: "ours"}}
	if err := yaml.UnmarshalStrict([]byte(spec), &runtime.Spec); err != nil {
		t.Fatal(err)
	}
	return runtime
}

func TestChoose(t *testing.T) {
	functions := map[string]Function{"a": {Spec: serverless.FunctionSpec{Digest: "new"}}, "empty": ReadFunction(&serverless.Function{}, Code{})}
	huge := calling("a")
	huge.Env = map[string]string{"A": strings.Repeat("<", 40<<10)} // six bytes each in JSON
	for name, test := range map[string]struct {
		declared       serverless.WorkflowSpec
		deployed, want *workflow.Bundle
		reason         string
	}{
		"what is declared runs":                         {calling("a"), bundleOf("b", "old"), bundleOf("a", "new"), ""},
		"nothing runs without its function":             {calling("absent"), nil, nil, ReasonFunctionMissing},
		"or without its code":                           {calling("empty"), nil, nil, ReasonCodeMissing},
		"or if it does not fit into a pod":              {huge, nil, nil, ReasonInvalid},
		"the last good flows get new code":              {serverless.WorkflowSpec{}, bundleOf("a", "old"), bundleOf("a", "new"), ReasonInvalid},
		"pods stay as they are when a function is gone": {calling("b"), bundleOf("b", "old"), bundleOf("b", "old"), ReasonFunctionMissing},
	} {
		got, fault := Choose(&serverless.Workflow{Spec: test.declared}, test.deployed, functions)
		if diff := cmp.Diff(test.want, got); diff != "" || fault.Reason != test.reason {
			t.Errorf("%s: got %v, want %q (-want +got):\n%s", name, fault, test.reason, diff)
		}
	}
}

func TestADeploymentKeepsItsPodsUnlessTheyWouldDiffer(t *testing.T) {
	options, bundle := &PodOptions{Image: "runtime"}, bundleOf("a", "one")
	stored := options.Deployment(runtimeOf(t, `resources: {limits: {cpu: 1}}`), bundle)
	for name, test := range map[string]struct {
		runtime  string
		bundle   *workflow.Bundle
		replaced bool
	}{
		"more replicas":      {`{replicas: 5, resources: {limits: {cpu: 1}}}`, bundle, false},
		"what was read back": {`resources: {limits: {cpu: 1000m}}`, Deployed(stored), false},
		"other code":         {`resources: {limits: {cpu: 1}}`, bundleOf("a", "two"), true},
		"a limit taken away": {``, bundle, true},
	} {
		got := options.Deployment(runtimeOf(t, test.runtime), test.bundle)
		if diff := cmp.Diff(stored.Spec.Template, got.Spec.Template); (diff != "") != test.replaced {
			t.Errorf("%s: want the pods replaced: %t, got:\n%s", name, test.replaced, diff)
		}
	}
}

func TestRequestsFollowTheFunctionsUnlessTheRuntimeSaysOtherwise(t *testing.T) {
	bundle := &workflow.Bundle{Functions: map[string]serverless.FunctionSpec{"a": {}, "b": {}}}
	for spec, want := range map[string]string{
		``:                                "200m 320Mi",
		`resources: {requests: {cpu: 2}}`: "2 320Mi",
		`resources: {limits: {cpu: 2, memory: 100Mi}}`: "200m 100Mi",
	} {
		requests := resources(runtimeOf(t, spec).Spec.Resources, bundle).Requests
		if got := requests.Cpu().String() + " " + requests.Memory().String(); got != want {
			t.Errorf("%q: got %s, want %s", spec, got, want)
		}
	}
}

func TestARuntimeIsReadyOnceOnlyItsCurrentPodsAnswer(t *testing.T) {
	deployment := (&PodOptions{}).Deployment(runtimeOf(t, ""), bundleOf("a", "one"))
	current := deployment.Spec.Template.Annotations[names.AnnotationFingerprint]
	ready, starting, old := &Pod{Fingerprint: current, Ready: true}, &Pod{Fingerprint: current}, &Pod{Fingerprint: "old", Ready: true}
	stuck := &Pod{Fingerprint: current, Trouble: Fault{Reason: "ImagePullFailed", Message: "no such image"}}
	for name, test := range map[string]struct {
		pods []*Pod
		want string
	}{
		"no pod":                    {nil, ReasonStarting},
		"one of two":                {[]*Pod{ready, stuck}, ""},
		"old and new":               {[]*Pod{ready, starting, old}, ReasonUpdating},
		"a rollout that is stuck":   {[]*Pod{stuck, old}, "ImagePullFailed"},
		"an old pod's trouble only": {[]*Pod{starting, {Fingerprint: "old", Trouble: stuck.Trouble}}, ReasonStarting},
	} {
		if got := FaultIn(RuntimeStatus(runtimeOf(t, ""), Running{Deployment: deployment, Pods: test.pods}).Conditions); got.Reason != test.want {
			t.Errorf("%s: got %v, want %q", name, got, test.want)
		}
	}
}

func TestAWorkflowNamesEveryFunctionThatCannotRun(t *testing.T) {
	declared := &serverless.Workflow{Spec: serverless.WorkflowSpec{Flows: []serverless.Flow{
		{Name: "first", Function: "a", Role: serverless.Start, Outputs: []string{"second"}},
		{Name: "second", Function: "b", Outputs: []string{"third"}},
		{Name: "third", Function: "c", Role: serverless.End},
	}}}
	deployment := (&PodOptions{}).Deployment(runtimeOf(t, ""), bundleOf("a", "one"))
	pod := &Pod{Fingerprint: deployment.Spec.Template.Annotations[names.AnnotationFingerprint], Ready: true}
	for name, test := range map[string]struct{ good, uncoded, unloadable []string }{
		"none has code":                 {uncoded: []string{"a", "b", "c"}},
		"none loads":                    {good: []string{"a", "b", "c"}, unloadable: []string{"a", "b", "c"}},
		"each is broken in its own way": {good: []string{"a"}, unloadable: []string{"a"}, uncoded: []string{"b"}},
	} {
		functions, reported := map[string]Function{}, []serverless.FunctionProcesses{}
		for _, name := range test.good {
			functions[name] = Function{}
		}
		for _, name := range test.uncoded {
			functions[name] = ReadFunction(&serverless.Function{ObjectMeta: metav1.ObjectMeta{Name: name}}, Code{})
		}
		for _, name := range test.unloadable {
			reported = append(reported, serverless.FunctionProcesses{Name: name, Error: strings.Repeat("long ", 500)})
		}
		_, fault := Choose(declared, nil, functions)
		// The runtime has the workflow's fault too, unless there are last good flows to deploy.
		for _, shared := range []Fault{fault, {}} {
			runtime := runtimeOf(t, "")
			runtime.Status = RuntimeStatus(runtime, Running{
				Deployment: deployment, Fault: shared, Pods: []*Pod{pod}, Processes: map[types.UID][]serverless.FunctionProcesses{"": reported},
			})
			got := FaultIn(WorkflowStatus(declared, fault, runtime).Conditions).Message
			if !strings.Contains(got, `"a"`) || !strings.Contains(got, `"b"`) || !strings.Contains(got, `"c"`) {
				t.Errorf("%s: got %.300s", name, got)
			}
		}
	}
}
