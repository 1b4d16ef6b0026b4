package operator_test

import (
	"os"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/shareddata"
)

// tryApply returns what the API server would store.
func tryApply(manifest string) (string, error) {
	return cluster.RunKubectl(manifest, "apply", "--validate=strict", "--dry-run=server", "--output=json", "--filename=-")
}

func wantStoredUnchanged(t *testing.T, manifest string) {
	t.Helper()
	stored, err := tryApply(manifest)
	rig.Must(t, err)
	var want, got struct{ Spec map[string]any }
	rig.Must(t, yaml.Unmarshal([]byte(manifest), &want), yaml.Unmarshal([]byte(stored), &got))
	rig.Must(t, rig.Equal("the stored spec", want, got))
}

func TestTheSamplesOfTassApplyUnchanged(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"function-sample", "workflow-sample", "workflow-switch"} {
		manifest, err := os.ReadFile(shareddata.Path(t, "tass/"+name+".yaml"))
		rig.Must(t, err)
		wantStoredUnchanged(t, string(manifest))
	}
}

func TestEveryFormOfConditionIsStoredUnchanged(t *testing.T) {
	t.Parallel()
	wantStoredUnchanged(t, `
apiVersion: serverless.tass.io/v1alpha1
kind: Workflow
metadata: {name: forms}
spec:
  spec:
  - name: a
    function: f
    role: orphan
    statement: switch
    conditions:
    - {name: text, type: string, operator: eq, comparison: high}
    - {name: flag, type: bool, operator: eq, comparision: false}
    - name: root
      type: float
      operator: ge
      target: 1
      comparison: 0.9
      destination:
        isTrue:
          conditions:
          - text
          - {name: inline, type: int, operator: lt, comparision: 5, destination: {isFalse: {conditions: [flag]}}}`)
}

// One that was stored would fail every list of its kind.
func TestAQuantityThatCannotBeDecodedIsRefused(t *testing.T) {
	t.Parallel()
	for field, rest := range map[string]string{
		"spec.resource.memory":      "kind: Function\nspec: {environment: Python, resource: {memory: '1e1.5'}}",
		"spec.resources.limits.cpu": "kind: WorkflowRuntime\nspec: {resources: {limits: {cpu: '1e1.5'}}}",
	} {
		_, err := tryApply("apiVersion: serverless.tass.io/v1alpha1\nmetadata: {name: odd}\n" + rest)
		if err == nil || !strings.Contains(err.Error(), field) {
			t.Errorf("%s: got %v", field, err)
		}
	}
}
