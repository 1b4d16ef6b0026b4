package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Function is a file of Go, Python or JavaScript with a handler, which workflows call by name.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=fn,categories=bitflow
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Environment",type=string,JSONPath=`.spec.environment`
// +kubebuilder:printcolumn:name="CPU",type=string,JSONPath=`.spec.resource.cpu`
// +kubebuilder:printcolumn:name="Memory",type=string,JSONPath=`.spec.resource.memory`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Digest",type=string,priority=1,JSONPath=`.spec.digest`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Function struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec FunctionSpec `json:"spec"`
	// +optional
	Status FunctionStatus `json:"status,omitzero"`
}

// Environment is a function's language.
//
// +kubebuilder:validation:Enum=Golang;Python;JavaScript
type Environment string

// The environments.
const (
	Golang     Environment = "Golang"
	Python     Environment = "Python"
	JavaScript Environment = "JavaScript"
)

// FunctionSpec says what a function's code is, and what it may use.
type FunctionSpec struct {
	// Environment is the code's language.
	Environment Environment `json:"environment"`

	// Resource holds the CPU that pods request for the function (100m by default), and the memory
	// that one of its processes may hold together with its children (128Mi by default).
	// +optional
	Resource Resource `json:"resource,omitzero"`

	// Digest is the SHA-256 of the stored code, in hexadecimal. `bitflowctl function` sets it.
	// +kubebuilder:validation:Pattern=`^[0-9a-f]{64}$`
	// +optional
	Digest string `json:"digest,omitempty"`
}

// The patterns below are narrower than a quantity's own, which lets through some that cannot be
// decoded, such as 1e1.5. One of those would fail every list of its kind.

// Resource is an amount of CPU and memory.
type Resource struct {
	// CPU is a quantity, such as 1 or 250m.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0-9]{1,12}(\.[0-9]{1,3})?[mk]?$`
	// +kubebuilder:validation:XValidation:rule="type(self) != int || self >= 0",message="must not be negative"
	// +optional
	CPU *resource.Quantity `json:"cpu,omitempty"`

	// Memory is a quantity, such as 128Mi.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0-9]{1,15}(\.[0-9]{1,3})?([KMGT]i|[mkMGT])?$`
	// +kubebuilder:validation:XValidation:rule="type(self) != int || self >= 0",message="must not be negative"
	// +optional
	Memory *resource.Quantity `json:"memory,omitempty"`
}

// CPUOrDefault returns the CPU, or 100m unless it is above zero.
func (r Resource) CPUOrDefault() resource.Quantity { return positiveOr(r.CPU, "100m") }

// MemoryOrDefault returns the memory, or 128Mi unless it is above zero.
func (r Resource) MemoryOrDefault() resource.Quantity { return positiveOr(r.Memory, "128Mi") }

func positiveOr(given *resource.Quantity, fallback string) resource.Quantity {
	if given == nil || given.Sign() <= 0 {
		return resource.MustParse(fallback)
	}
	return given.DeepCopy()
}

// FunctionStatus is what the operator reports about a function.
type FunctionStatus struct {
	// ObservedGeneration is the generation of the function that this status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions holds Ready, which is True while the function's code is stored, and no pod fails to load it.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// FunctionList is a list of functions.
//
// +kubebuilder:object:root=true
type FunctionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Function `json:"items"`
}
