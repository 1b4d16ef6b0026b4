package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// WorkflowRuntime runs the Workflow of the same name. The operator makes it, and its spec is then
// the user's to change. It owns a Deployment and a Service.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=wfrt,categories=bitflow
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:printcolumn:name="Desired",type=integer,JSONPath=`.spec.replicas`
// +kubebuilder:printcolumn:name="Ready",type=integer,JSONPath=`.status.readyReplicas`
// +kubebuilder:printcolumn:name="Updated",type=integer,JSONPath=`.status.updatedReplicas`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type WorkflowRuntime struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:default={}
	// +optional
	Spec WorkflowRuntimeSpec `json:"spec"`
	// +optional
	Status WorkflowRuntimeStatus `json:"status,omitzero"`
}

// DefaultReplicas is how many pods a workflow has unless its runtime says otherwise.
const DefaultReplicas = 2

// WorkflowRuntimeSpec sizes a workflow.
type WorkflowRuntimeSpec struct {
	// Replicas is the number of pods.
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=0
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`

	// Resources are those of each pod. Without them, they follow from the functions' resources.
	// +optional
	Resources PodResources `json:"resources,omitzero"`
}

// PodResources are the CPU and memory of a workflow's pod.
type PodResources struct {
	// Requests are what the pod is scheduled by.
	// +optional
	Requests Resource `json:"requests,omitzero"`

	// Limits bound the runtime, the Go compiler and all processes together.
	// +optional
	Limits Resource `json:"limits,omitzero"`
}

// WorkflowRuntimeStatus is what the operator reports about a workflow's pods.
type WorkflowRuntimeStatus struct {
	// ObservedGeneration is the generation of the runtime that this status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Replicas counts the pods that exist.
	// +optional
	Replicas int32 `json:"replicas"`

	// ReadyReplicas counts the pods that take requests.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`

	// UpdatedReplicas counts the pods that run the current flows and code.
	// +optional
	UpdatedReplicas int32 `json:"updatedReplicas"`

	// Selector selects the pods, for an autoscaler.
	// +optional
	Selector string `json:"selector,omitempty"`

	// Pods lists the pods, by name.
	// +listType=map
	// +listMapKey=name
	// +optional
	Pods []RuntimePod `json:"pods,omitempty"`

	// Conditions holds Ready.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// RuntimePod is one pod of a workflow.
type RuntimePod struct {
	// Name is the pod's.
	Name string `json:"name"`

	// CreationTimestamp is when the pod was created.
	// +optional
	CreationTimestamp metav1.Time `json:"creationTimestamp,omitzero"`

	// PodIP is the pod's address.
	// +optional
	PodIP string `json:"podIP,omitempty"`

	// HostIP is its node's address.
	// +optional
	HostIP string `json:"hostIP,omitempty"`

	// Ready is whether the pod takes requests.
	// +optional
	Ready bool `json:"ready"`

	// Functions lists the processes of each function, as the pod last reported them.
	// +listType=map
	// +listMapKey=name
	// +optional
	Functions []FunctionProcesses `json:"functions,omitempty"`
}

// FunctionProcesses is the state of one function in one pod.
type FunctionProcesses struct {
	// Name is the function's.
	Name string `json:"name"`

	// Processes counts the processes that have loaded the function.
	Processes int32 `json:"processes"`

	// Error says why the function does not compile or load.
	// +optional
	Error string `json:"error,omitempty"`
}

// WorkflowRuntimeList is a list of workflow runtimes.
//
// +kubebuilder:object:root=true
type WorkflowRuntimeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []WorkflowRuntime `json:"items"`
}
