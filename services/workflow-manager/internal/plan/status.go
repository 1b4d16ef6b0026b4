package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/libs/operator/conditions"
	"bitflow.com/bitflow/libs/workflow/names"
)

// Why something is not Ready. A pod's trouble has the reasons of package podhealth.
const (
	ReasonInvalid         = "Invalid"
	ReasonFunctionMissing = "FunctionMissing"
	ReasonCodeMissing     = "CodeMissing"
	ReasonFunctionBroken  = "FunctionBroken"
	ReasonRefused         = conditions.ReasonRefused
	ReasonScaledToZero    = "ScaledToZero"
	ReasonStarting        = conditions.ReasonStarting
	ReasonUpdating        = "Updating"
)

// Fault is why something is not Ready.
type Fault = conditions.Fault

// NeedsAttention tells a fault that someone has to mend from one that passes or is meant.
func NeedsAttention(reason string) bool {
	return !slices.Contains([]string{"", ReasonScaledToZero, ReasonStarting, ReasonUpdating}, reason)
}

// FaultIn returns what the condition Ready holds.
func FaultIn(all []metav1.Condition) Fault { return conditions.FaultIn(all, serverless.ConditionReady) }

// LoadError returns why the pods of a runtime cannot load the present code of a function, if so.
func LoadError(function *serverless.Function, runtime *serverless.WorkflowRuntime, pods []*Pod) string {
	for _, reported := range runtime.Status.Pods {
		runsIt := func(pod *Pod) bool {
			return pod.Name == reported.Name && pod.Digests[function.Name] == function.Spec.Digest
		}
		if cause := errorOf(reported, function.Name); cause != "" && slices.ContainsFunc(pods, runsIt) {
			return fmt.Sprintf("in workflow %q: %s", runtime.Name, cause)
		}
	}
	return ""
}

// FunctionStatus returns the status that a function should have.
func FunctionStatus(function *serverless.Function, code Code, loadError string) serverless.FunctionStatus {
	status, fault := *function.Status.DeepCopy(), ReadFunction(function, code).Fault
	if fault.None() && loadError != "" {
		fault = Fault{Reason: ReasonFunctionBroken, Message: loadError}
	}
	status.ObservedGeneration = function.Generation
	conditions.Set(&status.Conditions, serverless.ConditionReady, function.Generation, fault, "CodeStored", "its code is stored")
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
	broken, lastGood := map[string]string{}, false
	for _, pod := range running.Pods {
		functions, reported := running.Processes[pod.UID]
		if !reported {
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
		lastGood = lastGood || pod.Ready && !running.current(pod)
		for _, f := range functions {
			if f.Error != "" && running.current(pod) {
				broken[f.Name] = cmp.Or(broken[f.Name], fmt.Sprintf("function %q: %s", f.Name, f.Error))
			}
		}
	}
	fault := cmp.Or(both(running.Fault, brokenFunctions(broken, lastGood)), running.shortfall(Replicas(runtime)))
	conditions.Set(&status.Conditions, serverless.ConditionReady, runtime.Generation, fault,
		"Serving", fmt.Sprintf("%d of %d pods are ready", status.ReadyReplicas, Replicas(runtime)))
	return status
}

func brokenFunctions(messages map[string]string, lastGood bool) Fault {
	fault := faultOfAll(ReasonFunctionBroken, messages)
	if lastGood && !fault.None() {
		fault.Message += "; the pods of the last good version go on serving"
	}
	return fault
}

// faultOfAll joins the messages about some functions. It names them all first, as a condition cuts a long message.
func faultOfAll(reason string, messages map[string]string) Fault {
	if len(messages) == 0 {
		return Fault{}
	}
	var parts []string
	functions := slices.Sorted(maps.Keys(messages))
	if len(functions) > 1 {
		parts = append(parts, "functions "+quoted(functions)+" cannot run")
	}
	for _, name := range functions {
		parts = append(parts, messages[name])
	}
	return Fault{Reason: reason, Message: strings.Join(parts, "; ")}
}

func quoted(names []string) string { return `"` + strings.Join(names, `", "`) + `"` }

// both has the reason of the first fault that there is, and the messages of both.
func both(first, second Fault) Fault {
	if first.None() || second.None() {
		return cmp.Or(first, second)
	}
	return Fault{Reason: first.Reason, Message: first.Message + "; " + second.Message}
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
			trouble = conditions.Faultf(pod.Trouble.Reason, "pod %s: %s", pod.Name, pod.Trouble.Message)
		}
	}
	switch {
	case replicas == 0:
		return Fault{Reason: ReasonScaledToZero, Message: "spec.replicas of the WorkflowRuntime is 0"}
	case current > 0 && outdated == 0:
		return Fault{}
	case outdated > 0:
		return cmp.Or(trouble, r.refusal(), Fault{Reason: ReasonUpdating, Message: "pods of an earlier version answer until the new ones are ready"})
	}
	return cmp.Or(trouble, r.refusal(), Fault{Reason: ReasonStarting, Message: "no pod is ready yet"})
}

// refusal is why Kubernetes cannot create pods, as for a quota.
func (r Running) refusal() Fault {
	if r.Deployment != nil {
		for _, condition := range r.Deployment.Status.Conditions {
			if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
				return Fault{Reason: ReasonRefused, Message: condition.Message}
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
		invalid, status.ValidationError = fault, conditions.Clip(fault.Message, conditions.MaxMessage)
	}
	conditions.Set(&status.Conditions, serverless.ConditionValid, of.Generation, invalid, "Valid", "")

	var ready metav1.Condition
	if runtime != nil {
		status.Replicas, status.ReadyReplicas = Replicas(runtime), runtime.Status.ReadyReplicas
		if fault.None() {
			status.UpdatedReplicas = runtime.Status.UpdatedReplicas
		}
		switch running := FaultIn(runtime.Status.Conditions); {
		case strings.HasPrefix(running.Message, fault.Message) && !running.None():
			fault = running // It says the same, if anything, and may go on to name functions that do not load.
		case running.Reason == ReasonFunctionBroken:
			fault = both(fault, running)
		}
	}
	if fault.None() {
		ready = *meta.FindStatusCondition(runtime.Status.Conditions, serverless.ConditionReady)
	}
	conditions.Set(&status.Conditions, serverless.ConditionReady, of.Generation, fault, ready.Reason, ready.Message)
	return status
}
