// Package chart tests what the chart renders, and what a real API server makes of it. No container
// runs here: that is for tests/e2e.
package chart

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"bitflow.com/bitflow/tools/localcluster/helm"
)

const chart = "../../charts/bitflow"

var services = []string{"matcher", "scheduler", "pod-manager", "pipeline-manager", "coordinator", "gateway"}

// tryHelm runs a command that takes a chart, with values given as YAML.
func tryHelm(t *testing.T, values string, args ...string) (string, error) {
	t.Helper()
	program, err := helm.Find(t.Context())
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("the chart is NOT tested: ", err)
	}
	check(t, err)
	cmd := exec.CommandContext(t.Context(), program, append(args, chart, "--values=-")...)
	cmd.Stdin = strings.NewReader(values)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func runHelm(t *testing.T, values string, args ...string) string {
	t.Helper()
	output, err := tryHelm(t, values, args...)
	if err != nil {
		t.Fatalf("helm %v: %v:\n%s", args, err, output)
	}
	return output
}

// objects are by KIND/NAMESPACE/NAME.
type objects map[string]*unstructured.Unstructured

func render(t *testing.T, release, namespace, values string) objects {
	t.Helper()
	return parse(t, runHelm(t, values, "template", release, "--namespace", namespace))
}

func parse(t *testing.T, manifests string) objects {
	t.Helper()
	all := objects{}
	for documents := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		o := &unstructured.Unstructured{}
		err := documents.Decode(&o.Object)
		if errors.Is(err, io.EOF) {
			return all
		}
		if check(t, err); o.Object == nil {
			continue
		}
		key := o.GetKind() + "/" + o.GetNamespace() + "/" + o.GetName()
		if all[key] != nil {
			t.Errorf("%s is rendered twice", key)
		}
		all[key] = o
	}
}

// get refuses a field that T does not have.
func get[T any](t *testing.T, from objects, key string) (typed T) {
	t.Helper()
	if from[key] == nil {
		t.Fatalf("%s is not rendered", key)
	}
	check(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(from[key].Object, &typed, true))
	return typed
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
