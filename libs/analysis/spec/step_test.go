package spec_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/fixture"
)

// readStep reads a spec in YAML, which gets a template unless it has one.
func readStep(text string) (*spec.Step, spec.Problems, error) {
	fields := map[string]any{}
	for _, text := range []string{container(""), text} {
		var given map[string]any
		if err := yaml.Unmarshal([]byte(text), &given); err != nil {
			return nil, nil, err
		}
		maps.Copy(fields, given)
	}
	step, problems := spec.ReadStep(&unstructured.Unstructured{Object: map[string]any{"spec": fields}})
	return step, problems, nil
}

func mustReadStep(t *testing.T, text string) (*spec.Step, spec.Problems) {
	t.Helper()
	step, problems, err := readStep(text)
	if err != nil {
		t.Fatal(err)
	}
	return step, problems
}

func container(fields string) string {
	return "template: {spec: {containers: [{name: main, image: i, " + fields + "}]}}"
}

func fields(problems spec.Problems) []string {
	var names []string
	for _, problem := range problems {
		names = append(names, problem.Field)
	}
	return names
}

var badSteps = map[string]struct{ spec, field string }{
	"a value is a number":               {"ingest: [{key: port, value: 8080}]", "spec.ingest[0].value"},
	"a regex is not closed":             {`ingest: [{key: a}, {key: a, value: "(", check: regex}]`, "spec.ingest[1].value"},
	"a key's regex is not closed":       {`ingest: [{key: "[", check: regex}]`, "spec.ingest[0].key"},
	"a check is unknown":                {"ingest: [{key: a, check: like}]", "spec.ingest[0].check"},
	"a selector has no key":             {"ingest: [{value: a}]", "spec.ingest[0].key"},
	"present has a value":               {"ingest: [{key: a, value: b, check: present}]", "spec.ingest[0].value"},
	"ingest is no list":                 {"ingest: {key: a}", "spec.ingest"},
	"a field is misspelt":               {"Ingest: []", "spec.Ingest"},
	"the type is unknown":               {"type: many", "spec.type"},
	"a singleton has selectors":         {"{type: singleton, ingest: [{key: a}]}", "spec.ingest"},
	"an all-to-one step follows":        {"{type: all-to-one, followSource: true}", "spec.followSource"},
	"there is no container":             {"template: {}", "spec.template.spec.containers"},
	"a container has no image":          {"template: {spec: {containers: [{name: a}]}}", "spec.template.spec.containers[0].image"},
	"two containers share a name":       {"template: {spec: {initContainers: [{name: a, image: i}], containers: [{name: a, image: i}]}}", "spec.template.spec.containers[0].name"},
	"a quantity is empty":               {container(`resources: {limits: {cpu: ""}}`), "spec.template.spec.containers[0].resources.limits[cpu]"},
	"a quantity has a huge exponent":    {container(`resources: {limits: {cpu: "1e-999999999"}}`), "spec.template.spec.containers[0].resources.limits[cpu]"},
	"a request is above its limit":      {container("resources: {limits: {cpu: 1}, requests: {cpu: 2}}"), "spec.template.spec.containers[0].resources.requests[cpu]"},
	"a variable is a number":            {container("env: [{name: PORT, value: 8080}]"), "spec.template.spec.containers[0].env[0].value"},
	"a port is a fraction":              {container("livenessProbe: {tcpSocket: {port: 1.5}}"), "spec.template.spec.containers[0].livenessProbe.tcpSocket.port"},
	"an output's name is invalid":       {`outputs: [{name: A, url: "tcp://:1", labels: {a: b}}]`, "spec.outputs[0].name"},
	"two outputs share a name":          {`outputs: [{name: a, url: "tcp://:1", labels: {a: b}}, {name: a, url: "tcp://:2", labels: {a: b}}]`, "spec.outputs[1].name"},
	"an output has no scheme":           {`outputs: [{name: a, url: ":9000", labels: {a: b}}]`, "spec.outputs[0].url"},
	"an output would be an invalid URL": {`outputs: [{name: a, url: "http://:1/%zz", labels: {a: b}}]`, "spec.outputs[0].url"},
	"an output has no label":            {`outputs: [{name: a, url: "tcp://:1"}]`, "spec.outputs[0].labels"},
	"an output's label is invalid":      {`outputs: [{name: a, url: "tcp://:1", labels: {a: b c}}]`, "spec.outputs[0].labels[a]"},
	"a strategy is unknown":             {"scheduler: first,best", "spec.scheduler"},
	"a node label allows nothing":       {"nodeLabels: {zone: []}", "spec.nodeLabels[zone]"},
	"a minimum is not cpu or memory":    {"minResources: {gpu: 1}", "spec.minResources[gpu]"},
	"a minimum is negative":             {"minResources: {cpu: -1}", "spec.minResources[cpu]"},
	"linger is no time":                 {"linger: long", "spec.linger"},
	"maxPods is negative":               {"maxPods: -1", "spec.maxPods"},
	"maxPods overflows":                 {"maxPods: 3000000000", "spec.maxPods"},
	"no pod may be unavailable":         {"rollout: {maxUnavailable: 0}", "spec.rollout.maxUnavailable"},
	"more than all may be unavailable":  {"rollout: {maxUnavailable: 101%}", "spec.rollout.maxUnavailable"},
	"minReadySeconds is negative":       {"rollout: {minReadySeconds: -1}", "spec.rollout.minReadySeconds"},
}

func TestAProblemNamesItsField(t *testing.T) {
	for name, c := range badSteps {
		t.Run(name, func(t *testing.T) {
			step, problems := mustReadStep(t, c.spec)
			if !cmp.Equal([]string{c.field}, fields(problems)) || !strings.HasPrefix(step.Invalid, c.field+": ") || !step.Held() {
				t.Errorf("got %q, want the step held for %s", step.Invalid, c.field)
			}
		})
	}
}

func TestManyProblemsMakeAShortMessage(t *testing.T) {
	step, _ := mustReadStep(t, "ingest: ["+strings.Repeat("{key: a, value: 1},", 10)+"]")
	want := "spec.ingest[0].value: must be text in quotes, not 1; spec.ingest[1].value: must be text in quotes, not 1; " +
		"spec.ingest[2].value: must be text in quotes, not 1; and 7 more"
	if step.Invalid != want {
		t.Errorf("got %q, want %q", step.Invalid, want)
	}
}

const wholePod = "template: {apiVersion: v1, kind: Pod, status: {}, metadata: {creationTimestamp: null}, spec: {containers: [{name: a, image: i}]}}"

func TestDefaults(t *testing.T) {
	for text, want := range map[string][]any{
		wholePod: {apiv1.OneToOne, time.Duration(0), 10 * time.Second, 10000, 25, 1},
		"{type: all-to-one, linger: 90, maxPods: 0, rollout: {maxUnavailable: 5, minReadySeconds: 0}}": {apiv1.AllToOne, 90 * time.Second, time.Duration(0), 0, 5, 5},
		"{linger: 10m, rollout: {maxUnavailable: 100%}}":                                               {apiv1.OneToOne, 10 * time.Minute, 10 * time.Second, 10000, 103, 3},
	} {
		step, problems := mustReadStep(t, text)
		got := []any{step.Spec.Type, step.Linger, step.MinReady, step.MaxPods, step.MaxUnavailable(103), step.MaxUnavailable(3)}
		if diff := cmp.Diff(want, got); diff != "" || problems != nil {
			t.Errorf("%s: problems %v, values (-want +got):\n%s", text, problems, diff)
		}
	}
}

func TestAStepWithAFieldOfALaterReleaseIsHeld(t *testing.T) {
	message := fixture.Step("a").Read().Proto()
	message.SpecJson = fmt.Appendf(nil, `{"later":1,%s`, message.GetSpecJson()[1:])
	if got, want := spec.StepFromProto(message).Invalid, `spec: json: unknown field "later"`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// A step has to mean the same to every service, so it must survive being sent.
func FuzzReadStep(f *testing.F) {
	f.Add(wholePod)
	f.Add(container("resources: {limits: {cpu: 0.1, memory: 1e9}}, ports: [{containerPort: 1}]"))
	f.Add(`{linger: 1m, ingest: [{key: a, value: "b*"}], outputs: [{name: a, url: "tcp://:1", labels: {a: b}}]}`)
	for _, c := range badSteps {
		f.Add(c.spec)
	}
	f.Fuzz(func(t *testing.T, text string) {
		step, problems, err := readStep(text)
		if err != nil {
			t.Skip("not YAML")
		}
		for _, problem := range problems {
			if !strings.HasPrefix(problem.Field, "spec.") {
				t.Errorf("%v names no field", problem)
			}
		}
		received := spec.StepFromProto(step.Proto())
		if !spec.SameVersion(step, received) {
			t.Fatalf("sent with %q, received with %q", step.Invalid, received.Invalid)
		}
		want, _ := json.Marshal(step.Spec)
		if got, _ := json.Marshal(received.Spec); problems == nil && string(got) != string(want) {
			t.Errorf("sent %s, received %s", want, got)
		}
	})
}
