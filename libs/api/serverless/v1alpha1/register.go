// Package v1alpha1 holds the resources of the API group serverless.tass.io: functions, workflows
// and their runtimes. A namespace is a tenant: names never refer to another.
//
// +kubebuilder:object:generate=true
// +groupName=serverless.tass.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of these resources.
var GroupVersion = schema.GroupVersion{Group: "serverless.tass.io", Version: "v1alpha1"}

// The kinds of the group.
const (
	FunctionKind        = "Function"
	WorkflowKind        = "Workflow"
	WorkflowRuntimeKind = "WorkflowRuntime"
)

// The condition types.
const (
	// ConditionValid is False while the object has a field that must change.
	ConditionValid = "Valid"
	// ConditionReady is True when a function's code is stored, or a workflow's pods serve its current form.
	ConditionReady = "Ready"
)

// AddToScheme registers the group's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&Function{}, &FunctionList{}, &Workflow{}, &WorkflowList{}, &WorkflowRuntime{}, &WorkflowRuntimeList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
