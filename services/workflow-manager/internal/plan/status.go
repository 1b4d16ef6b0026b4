package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/libs/workflow/names"
)

// Why something is not Ready. A pod's trouble has the reasons of package podhealth.
const (
	ReasonInvalid         = "Invalid"
	ReasonFunctionMissing = "FunctionMissing"
	ReasonCodeMissing     = "CodeMissing"
	ReasonNameTaken       = "NameTaken"
	ReasonRefused         = "Refused"
	ReasonScaledToZero    = "ScaledToZero"
	ReasonStarting        = "Starting"
	ReasonUpdating        = "Updating"
)

// maxMessage is far below what a condition may hold.
const maxMessage = 4 << 10

// Fault is why something is not Ready. The zero value is none.
type Fault struct{ Reason, Message string }

// None reports whether all is well.
func (f Fault) None() bool { return f.Reason == "" }

// NeedsAttention tells a fault that someone has to mend from one that passes or is meant.
func (f Fault) NeedsAttention() bool {
	return !slices.Contains([]string{"", ReasonScaledToZero, ReasonStarting, ReasonUpdating}, f.Reason)
}

// FaultIn returns what the condition Ready holds.
func FaultIn(conditions []metav1.Condition) Fault {
	switch ready := meta.FindStatusCondition(conditions, serverless.ConditionReady); {
	case ready == nil:
		return Fault{ReasonStarting, "it has no status yet"}
	case ready.Status != metav1.ConditionTrue:
		return Fault{ready.Reason, ready.Message}
	}
	return Fault{}
}

// Clip shortens a text that users have a say in.
func Clip(text string, length int) string {
	if len(text) <= length {
		return text
	}
	return strings.ToValidUTF8(text[:length], "") + "…"
}

// setCondition makes a condition False for the fault, or else True for the reason.
func setCondition(conditions *[]metav1.Condition, kind string, generation int64, fault Fault, reason, message string) {
	condition := metav1.Condition{Type: kind, ObservedGeneration: generation, Status: metav1.ConditionTrue, Reason: reason, Message: message}
	if !fault.None() {
		condition.Status, condition.Reason, condition.Message = metav1.ConditionFalse, fault.Reason, fault.Message
	}
	condition.Message = Clip(condition.Message, maxMessage)
	meta.SetStatusCondition(conditions, condition)
}

// FunctionStatus returns the status that a function should have.
func FunctionStatus(function *serverless.Function, code Code) serverless.FunctionStatus {
	status := *function.Status.DeepCopy()
	status.ObservedGeneration = function.Generation
	setCondition(&status.Conditions, serverless.ConditionReady, function.Generation, ReadFunction(function, code).Fault, "CodeStored", "its code is stored")
	return status
}

// Running is what has become of a runtime.
type Running struct {
	// Deployment is nil if it has none.
	Deployment *appsv1.Deployment
	// Fault is why the Deployment or the Service is not as it should be, if so.
	Fault Fault
	// Pods are sorted by name.
	Pods []*Pod
	// Processes holds what pods have reported.
	Processes map[types.UID][]serverless.FunctionProcesses
}

// RuntimeStatus returns the status that a runtime should have.
func RuntimeStatus(runtime *serverless.WorkflowRuntime, running Running) serverless.WorkflowRuntimeStatus {
	status := serverless.WorkflowRuntimeStatus{
		ObservedGeneration: runtime.Generation, Selector: selector(runtime.Name).String(), Conditions: slices.Clone(runtime.Status.Conditions),
	}
	// A new leader has yet to ask the pods.
	earlier := map[string][]serverless.FunctionProcesses{}
	for _, pod := range runtime.Status.Pods {
		earlier[pod.Name] = pod.Functions
	}
	var broken string
	for _, pod := range running.Pods {
		functions, reported := running.Processes[pod.UID]
		if !reported && pod.Ready {
			functions = earlier[pod.Name]
		}
		status.Pods = append(status.Pods, serverless.RuntimePod{
			Name: pod.Name, CreationTimestamp: pod.CreationTimestamp, PodIP: pod.IP, HostIP: pod.HostIP, Ready: pod.Ready, Functions: functions,
		})
		status.Replicas++
		if pod.Ready {
			status.ReadyReplicas++
		}
		if running.current(pod) {
			status.UpdatedReplicas++
		}
		if i := slices.IndexFunc(functions, func(f serverless.FunctionProcesses) bool { return f.Error != "" }); i >= 0 && broken == "" {
			broken = fmt.Sprintf(", but function %q fails: %s", functions[i].Name, functions[i].Error)
		}
	}
	setCondition(&status.Conditions, serverless.ConditionReady, runtime.Generation, cmp.Or(running.Fault, running.shortfall(Replicas(runtime))),
		"Serving", fmt.Sprintf("%d of %d pods are ready%s", status.ReadyReplicas, Replicas(runtime), broken))
	return status
}

func (r Running) current(pod *Pod) bool {
	return r.Deployment != nil && pod.Fingerprint == r.Deployment.Spec.Template.Annotations[names.AnnotationFingerprint]
}

// shortfall is none once requests are answered, and only by pods of the Deployment's current template.
func (r Running) shortfall(replicas int32) Fault {
	var current, outdated int
	var trouble Fault
	for _, pod := range r.Pods {
		switch {
		case pod.Ready && r.current(pod):
			current++
		case pod.Ready:
			outdated++
		case r.current(pod) && trouble.None() && !pod.Trouble.None():
			trouble = Fault{pod.Trouble.Reason, fmt.Sprintf("pod %s: %s", pod.Name, pod.Trouble.Message)}
		}
	}
	switch {
	case replicas == 0:
		return Fault{ReasonScaledToZero, "spec.replicas of the WorkflowRuntime is 0"}
	case current > 0 && outdated == 0:
		return Fault{}
	case outdated > 0:
		return cmp.Or(trouble, r.refusal(), Fault{ReasonUpdating, "pods of an earlier version answer until the new ones are ready"})
	}
	return cmp.Or(trouble, r.refusal(), Fault{ReasonStarting, "no pod is ready yet"})
}

// refusal is why Kubernetes cannot create pods, as for a quota.
func (r Running) refusal() Fault {
	if r.Deployment != nil {
		for _, condition := range r.Deployment.Status.Conditions {
			if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
				return Fault{ReasonRefused, condition.Message}
			}
		}
	}
	return Fault{}
}

// WorkflowStatus returns the status that a workflow should have, given its own fault and its
// runtime. That may be nil if there is a fault.
func WorkflowStatus(of *serverless.Workflow, fault Fault, runtime *serverless.WorkflowRuntime) serverless.WorkflowStatus {
	status := serverless.WorkflowStatus{ObservedGeneration: of.Generation, Conditions: slices.Clone(of.Status.Conditions)}
	var invalid Fault
	if fault.Reason == ReasonInvalid {
		invalid, status.ValidationError = fault, Clip(fault.Message, maxMessage)
	}
	setCondition(&status.Conditions, serverless.ConditionValid, of.Generation, invalid, "Valid", "")

	var ready metav1.Condition
	if runtime != nil {
		status.Replicas, status.ReadyReplicas = Replicas(runtime), runtime.Status.ReadyReplicas
		if fault.None() {
			status.UpdatedReplicas = runtime.Status.UpdatedReplicas
		}
		fault = cmp.Or(fault, FaultIn(runtime.Status.Conditions))
	}
	if fault.None() {
		ready = *meta.FindStatusCondition(runtime.Status.Conditions, serverless.ConditionReady)
	}
	setCondition(&status.Conditions, serverless.ConditionReady, of.Generation, fault, ready.Reason, ready.Message)
	return status
}

// InTheWay returns why a stored object cannot be the owner's. One that has no controller can be, if adoptable.
func InTheWay(kind string, object, owner metav1.Object, ownerKind string, adoptable bool) Fault {
	controller := metav1.GetControllerOf(object)
	predecessors := controller != nil && controller.UID != owner.GetUID() && controller.Kind == ownerKind && controller.Name == owner.GetName()
	switch {
	case predecessors || object.GetDeletionTimestamp() != nil:
		return Fault{ReasonStarting, fmt.Sprintf("the earlier %s %s is still being deleted", kind, object.GetName())}
	case controller == nil && adoptable, controller != nil && controller.UID == owner.GetUID():
		return Fault{}
	}
	return Fault{ReasonNameTaken, fmt.Sprintf("%s %s is someone else's, and is left alone: delete it, or give the workflow another name", kind, object.GetName())}
}
