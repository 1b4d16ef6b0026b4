// Package plan holds the workflow manager's decisions: what a workflow's pods should run, what its
// objects look like, and what its status says.
package plan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/libs/operator/conditions"
	"bitflow.com/bitflow/libs/workflow"
)

// maxBundleBytes leaves room for others in the 256 KiB that a pod's annotations may have.
const maxBundleBytes = 200 << 10

// Function is a function, and whether it can run.
type Function struct {
	Spec serverless.FunctionSpec
	// Fault is why it has no code, if so.
	Fault Fault
}

// Code is what is known of the ConfigMap for a digest.
type Code struct {
	Found bool
	// Problem is why its content cannot be used, if so.
	Problem string
}

// ReadFunction joins a function with its code.
func ReadFunction(function *serverless.Function, code Code) Function {
	f := Function{Spec: function.Spec}
	remedy := fmt.Sprintf("`bitflowctl function update --name %s --code FILE` stores it", function.Name)
	switch {
	case f.Spec.Digest == "":
		f.Fault = conditions.Faultf(ReasonCodeMissing, "function %q has no code; %s", function.Name, remedy)
	case !code.Found:
		f.Fault = conditions.Faultf(ReasonCodeMissing, "function %q: no code with the digest %s is stored in this namespace; %s", function.Name, f.Spec.Digest, remedy)
	case code.Problem != "":
		f.Fault = conditions.Faultf(ReasonCodeMissing, "function %q: %s", function.Name, code.Problem)
	}
	return f
}

// Choose returns what a workflow's pods should run, or nil if there is nothing that they could.
// The fault is why that is not the workflow as it is declared. functions holds those of its own
// namespace that the workflow or the deployed bundle calls.
func Choose(declared *serverless.Workflow, deployed *workflow.Bundle, functions map[string]Function) (*workflow.Bundle, Fault) {
	bundle, fault := assemble(declared, declared.Spec, functions)
	if bundle != nil || deployed == nil {
		return bundle, fault
	}
	// The last good flows go on with their functions' current code. Code that has been replaced is
	// deleted, and a pod that needed it could not start.
	if bundle, _ := assemble(declared, deployed.Spec, functions); bundle != nil {
		return bundle, fault
	}
	return deployed, fault
}

func assemble(of *serverless.Workflow, spec serverless.WorkflowSpec, functions map[string]Function) (*workflow.Bundle, Fault) {
	if _, err := workflow.Compile(&spec); err != nil {
		return nil, Fault{Reason: ReasonInvalid, Message: err.Error()}
	}
	bundle := &workflow.Bundle{Namespace: of.Namespace, Name: of.Name, Spec: spec, Functions: map[string]serverless.FunctionSpec{}}
	var missing []string
	uncoded := map[string]string{}
	for _, name := range spec.Functions() {
		function, found := functions[name]
		if !found {
			missing = append(missing, name)
		} else if !function.Fault.None() {
			uncoded[name] = function.Fault.Message
		}
		bundle.Functions[name] = function.Spec
	}
	fault := faultOfAll(ReasonCodeMissing, uncoded)
	if len(missing) > 0 {
		return nil, both(conditions.Faultf(ReasonFunctionMissing, "namespace %s has no function %s", of.Namespace, quoted(missing)), fault)
	}
	if size := len(encode(bundle)); size > maxBundleBytes {
		return nil, conditions.Faultf(ReasonInvalid, "spec: the workflow has %d bytes as JSON, and the limit is %d", size, maxBundleBytes)
	}
	if !fault.None() {
		return nil, fault
	}
	return bundle, Fault{}
}

// Guard returns the bundle with the functions that have to load before its pods replace those that serve now:
// all but those that these cannot load either. With nothing to fall back on, a pod serves the flows that work.
func Guard(bundle, deployed *workflow.Bundle, serving []serverless.RuntimePod) *workflow.Bundle {
	guarded := *bundle
	if deployed != nil {
		guarded.MustLoad = deployed.MustLoad
		if bytes.Equal(encode(guarded), encode(deployed)) {
			return deployed // Any difference would replace the pods.
		}
	}
	guarded.MustLoad = nil
	for _, name := range slices.Sorted(maps.Keys(bundle.Functions)) {
		if slices.ContainsFunc(serving, func(pod serverless.RuntimePod) bool { return pod.Ready && errorOf(pod, name) == "" }) {
			guarded.MustLoad = append(guarded.MustLoad, name)
		}
	}
	return &guarded
}

// errorOf returns why a pod cannot load a function, if it has reported that.
func errorOf(pod serverless.RuntimePod, function string) string {
	for _, reported := range pod.Functions {
		if reported.Name == function {
			return reported.Error
		}
	}
	return ""
}

// Deployed returns what a Deployment's pods are given, or nil.
func Deployed(deployment *appsv1.Deployment) *workflow.Bundle {
	if deployment == nil {
		return nil
	}
	return bundleIn(deployment.Spec.Template.Annotations)
}

func bundleIn(annotations map[string]string) *workflow.Bundle {
	bundle := &workflow.Bundle{}
	if json.Unmarshal([]byte(annotations[annotationBundle]), bundle) != nil {
		return nil
	}
	return bundle
}

func encode(value any) []byte {
	text, _ := json.Marshal(value) // all of it has been read from JSON
	return text
}
