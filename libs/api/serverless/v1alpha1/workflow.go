package v1alpha1

import (
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Workflow is a graph of flows, each of which calls a function of the same namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=wf,categories=bitflow
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Pods",type=integer,JSONPath=`.status.readyReplicas`
// +kubebuilder:printcolumn:name="Error",type=string,JSONPath=`.status.validationError`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Workflow struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec WorkflowSpec `json:"spec"`
	// +optional
	Status WorkflowStatus `json:"status,omitzero"`
}

// WorkflowSpec says which functions a workflow calls, and in what order.
type WorkflowSpec struct {
	// Env holds environment variables for the functions' processes.
	// +optional
	Env map[string]string `json:"env,omitempty"`

	// TimeoutSeconds is each request's deadline. The default is 30.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=300
	// +optional
	TimeoutSeconds int32 `json:"timeoutSeconds,omitempty"`

	// Flows are the nodes of the graph.
	// +kubebuilder:validation:MaxItems=256
	Flows []Flow `json:"spec"`
}

// Timeout returns each request's deadline.
func (s *WorkflowSpec) Timeout() time.Duration {
	if s.TimeoutSeconds <= 0 {
		return 30 * time.Second
	}
	return time.Duration(s.TimeoutSeconds) * time.Second
}

// Functions returns the names of the functions that the flows call, sorted, each once.
func (s *WorkflowSpec) Functions() []string {
	names := make([]string, len(s.Flows))
	for i, flow := range s.Flows {
		names[i] = flow.Function
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Flow calls a function, and passes its result on.
type Flow struct {
	// Name is unique in the workflow.
	Name string `json:"name"`

	// Function names a Function in the workflow's namespace.
	Function string `json:"function"`

	// Statement is direct (the default), or switch to have the conditions choose where the result goes.
	// +optional
	Statement Statement `json:"statement,omitempty"`

	// Role marks where a request starts and where it ends. An orphan is both.
	// +optional
	Role Role `json:"role,omitempty"`

	// Outputs name the flows that run on this one's result, concurrently.
	// +optional
	Outputs []string `json:"outputs,omitempty"`

	// Conditions belong to a switch, which starts at the one named root, or else the first.
	// +optional
	Conditions []Condition `json:"conditions,omitempty"`
}

// Statement says how a flow passes its result on.
//
// +kubebuilder:validation:Enum=direct;switch
type Statement string

// The statements.
const (
	Direct Statement = "direct"
	Switch Statement = "switch"
)

// Role is a flow's place in its workflow.
//
// +kubebuilder:validation:Enum=start;end;orphan
type Role string

// The roles.
const (
	Start  Role = "start"
	End    Role = "end"
	Orphan Role = "orphan"
)

// Condition compares two operands, and picks a branch. An operand is `$` for a scalar result, a
// path into the result such as `$.a.0`, or a literal.
type Condition struct {
	// Name is unique in the flow.
	Name string `json:"name"`

	// Type is what both operands have to be. A float is any number.
	Type ConditionType `json:"type"`

	// Operator holds if `target operator comparison` does. A bool takes only eq and ne.
	Operator Operator `json:"operator"`

	// Target is the left operand. The default is `$`.
	// +optional
	Target *apiextensionsv1.JSON `json:"target,omitempty"`

	// Comparison is the right operand: a string, a number or a boolean.
	// +optional
	Comparison *apiextensionsv1.JSON `json:"comparison,omitempty"`

	// Comparision is another spelling of comparison.
	// +optional
	Comparision *apiextensionsv1.JSON `json:"comparision,omitempty"`

	// Destination holds the two branches.
	// +optional
	Destination Destination `json:"destination,omitzero"`
}

// ConditionType is the type of a condition's operands.
//
// +kubebuilder:validation:Enum=string;int;float;bool
type ConditionType string

// The types of operands.
const (
	String ConditionType = "string"
	Int    ConditionType = "int"
	Float  ConditionType = "float"
	Bool   ConditionType = "bool"
)

// Operator is a comparison.
//
// +kubebuilder:validation:Enum=eq;ne;lt;le;gt;ge
type Operator string

// The operators.
const (
	Eq Operator = "eq"
	Ne Operator = "ne"
	Lt Operator = "lt"
	Le Operator = "le"
	Gt Operator = "gt"
	Ge Operator = "ge"
)

// Destination holds a condition's branches.
type Destination struct {
	// IsTrue is taken if the condition holds.
	// +optional
	IsTrue Branch `json:"isTrue,omitzero"`

	// IsFalse is taken otherwise.
	// +optional
	IsFalse Branch `json:"isFalse,omitzero"`
}

// Branch says what happens to the flow's result next.
type Branch struct {
	// Flows name the flows that run on the result, concurrently.
	// +optional
	Flows []string `json:"flows,omitempty"`

	// Conditions are evaluated on the result too. Each is the name of a condition of the same flow, or a whole condition.
	// +optional
	Conditions []apiextensionsv1.JSON `json:"conditions,omitempty"`
}

// WorkflowStatus is what the operator reports about a workflow and its runtime.
type WorkflowStatus struct {
	// ObservedGeneration is the generation of the workflow that this status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// ValidationError names each field that has to change. Meanwhile the workflow's pods are left alone.
	// +optional
	ValidationError string `json:"validationError,omitempty"`

	// Replicas counts the pods that the workflow should have.
	// +optional
	Replicas int32 `json:"replicas"`

	// ReadyReplicas counts the pods that take requests.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`

	// UpdatedReplicas counts the pods that run the current flows and code.
	// +optional
	UpdatedReplicas int32 `json:"updatedReplicas"`

	// Conditions are Valid and Ready.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// WorkflowList is a list of workflows.
//
// +kubebuilder:object:root=true
type WorkflowList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Workflow `json:"items"`
}
