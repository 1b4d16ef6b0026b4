package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// BitflowStep is an analysis: which sources it takes, the pod that analyses them, and the
// sources that this pod offers in turn.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=bitflow-steps,singular=bitflow-step,shortName=bst;bfst,categories=bitflow
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.shards,statuspath=.status.shards,selectorpath=.status.selector
// +kubebuilder:printcolumn:name="Type",type=string,JSONPath=`.spec.type`
// +kubebuilder:printcolumn:name="Sources",type=integer,JSONPath=`.status.matchedSources`
// +kubebuilder:printcolumn:name="Desired",type=integer,JSONPath=`.status.desiredPods`
// +kubebuilder:printcolumn:name="Ready",type=integer,JSONPath=`.status.readyPods`
// +kubebuilder:printcolumn:name="Up-to-date",type=integer,JSONPath=`.status.updatedPods`
// +kubebuilder:printcolumn:name="Waiting",type=integer,JSONPath=`.status.waitingPods`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Connected",type=integer,priority=1,JSONPath=`.status.connectivity.full`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type BitflowStep struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec StepSpec `json:"spec"`
	// +optional
	Status StepStatus `json:"status,omitzero"`
}

// StepType says how many pods a step gets.
// +kubebuilder:validation:Enum=one-to-one;all-to-one;singleton
type StepType string

// The step types.
const (
	// OneToOne runs a pod for each matching source.
	OneToOne StepType = "one-to-one"
	// AllToOne runs one pod for all matching sources, and none while nothing matches.
	AllToOne StepType = "all-to-one"
	// Singleton runs one pod, and takes no sources.
	Singleton StepType = "singleton"
)

// StepSpec is what the user declares about a step.
//
// +kubebuilder:validation:XValidation:rule="self.type != 'singleton' || !has(self.ingest) || size(self.ingest) == 0",message="a singleton takes no sources",fieldPath=".ingest"
// +kubebuilder:validation:XValidation:rule="self.type == 'one-to-one' || !has(self.followSource) || !self.followSource",message="only a one-to-one step can follow its source",fieldPath=".followSource"
// +kubebuilder:validation:XValidation:rule="self.type != 'singleton' || !has(self.where) || size(self.where) == 0",message="a singleton takes no sources",fieldPath=".where"
// +kubebuilder:validation:XValidation:rule="self.type == 'all-to-one' || !has(self.groupBy) || size(self.groupBy) == 0",message="only an all-to-one step can group its sources",fieldPath=".groupBy"
// +kubebuilder:validation:XValidation:rule="self.type == 'all-to-one' || !has(self.shards) || self.shards == 1",message="only an all-to-one step can have more than one shard",fieldPath=".shards"
type StepSpec struct {
	// Type is one-to-one (a pod per source), all-to-one (one pod for all) or singleton (one pod, no sources).
	// +kubebuilder:default=one-to-one
	// +optional
	Type StepType `json:"type,omitempty"`

	// Ingest selects the sources for which every selector holds.
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Ingest []Selector `json:"ingest,omitempty"`

	// Where is a CEL expression over name, url and labels that has to hold too. An error means no match.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Where string `json:"where,omitempty"`

	// GroupBy lists label keys. An all-to-one step then gets a pod for each combination of their
	// values, and leaves out the sources that lack one.
	// +kubebuilder:validation:MaxItems=8
	// +listType=set
	// +optional
	GroupBy []string `json:"groupBy,omitempty"`

	// Shards is the number of pods that divide the sources of an all-to-one step, or of each of its
	// groups. An edit moves only the sources that have to move, and restarts no pod.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=256
	// +optional
	Shards *int32 `json:"shards,omitempty"`

	// Template is the analysis pod. {BITFLOW_…} placeholders in command, args and env are filled in.
	Template PodTemplate `json:"template"`

	// Outputs are the streams that each pod serves. Each becomes a source.
	// +kubebuilder:validation:MaxItems=32
	// +listType=map
	// +listMapKey=name
	// +optional
	Outputs []Output `json:"outputs,omitempty"`

	// FollowSource gives the pod a list URL in place of its source's URL, so that it need not
	// restart when the source changes.
	// +optional
	FollowSource bool `json:"followSource,omitempty"`

	// Linger is how long a pod is kept after its source is gone, in seconds or as a duration such as 10m.
	// +optional
	Linger *intstr.IntOrString `json:"linger,omitempty"`

	// Agent says that the pod runs Bitflow's agent, as a program built on the SDK does. Its container
	// then gets probes, ports, and a token with which it reports its connectivity.
	// +optional
	Agent bool `json:"agent,omitempty"`

	// Checkpoint gives each pod a folder that outlives it, and follows it to another node.
	// +optional
	Checkpoint *Checkpoint `json:"checkpoint,omitempty"`

	// Scheduler lists placement strategies, separated by commas. They are tried before the default ones.
	// +optional
	Scheduler string `json:"scheduler,omitempty"`

	// NodeLabels admits only nodes that have, for each key, one of its values.
	// +optional
	NodeLabels map[string][]string `json:"nodeLabels,omitempty"`

	// MinResources is the least cpu and memory that each container is limited to.
	// +optional
	MinResources corev1.ResourceList `json:"minResources,omitempty"`

	// NodeAutoscaling says what Karpenter and the Cluster Autoscaler may do for the step. An edit restarts no pod.
	// +optional
	NodeAutoscaling NodeAutoscaling `json:"nodeAutoscaling,omitzero"`

	// Rollout paces the replacement of pods.
	// +optional
	Rollout Rollout `json:"rollout,omitzero"`

	// MaxPods bounds the step's pods; the surplus waits. The default is 10000.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MaxPods *int32 `json:"maxPods,omitempty"`

	// Suspend removes the step's pods until it is unset.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// Check is the way in which a selector is compared with labels.
// +kubebuilder:validation:Enum=wildcard;exact;regex;present;absent;in;notIn
type Check string

// The checks.
const (
	// CheckWildcard holds when one label matches key and value, in which * stands for any text.
	CheckWildcard Check = "wildcard"
	// CheckExact holds when the label has exactly this value.
	CheckExact Check = "exact"
	// CheckRegex holds when one label matches key and value, as unanchored Go regexes.
	CheckRegex Check = "regex"
	// CheckPresent holds when the label exists.
	CheckPresent Check = "present"
	// CheckAbsent holds when the label does not exist.
	CheckAbsent Check = "absent"
	// CheckIn holds when the label has one of the values.
	CheckIn Check = "in"
	// CheckNotIn holds when it has none of them, or does not exist.
	CheckNotIn Check = "notIn"
)

// Selector is one condition on a source's labels.
//
// +kubebuilder:validation:XValidation:rule="!has(self.check) || !(self.check in ['present', 'absent', 'in', 'notIn']) || !has(self.value) || size(self.value) == 0",message="present, absent, in and notIn take no value",fieldPath=".value"
// +kubebuilder:validation:XValidation:rule="(has(self.check) && self.check in ['in', 'notIn']) == (has(self.values) && size(self.values) > 0)",message="in and notIn need values, and no other check takes them",fieldPath=".values"
type Selector struct {
	// Key is the label's key, or a pattern for it.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=16384
	Key string `json:"key"`

	// Value is the label's value, or a pattern for it.
	// +kubebuilder:validation:MaxLength=16384
	// +optional
	Value string `json:"value,omitempty"`

	// Values are for the checks in and notIn.
	// +kubebuilder:validation:MaxItems=1024
	// +optional
	Values []string `json:"values,omitempty"`

	// Check is wildcard (the default), exact, regex, present, absent, in or notIn.
	// +optional
	Check Check `json:"check,omitempty"`
}

// PodTemplate is a pod's metadata and spec. A whole Pod manifest is accepted, and the rest of it ignored.
type PodTemplate struct {
	// +optional
	APIVersion string `json:"apiVersion,omitempty"`
	// +optional
	Kind string `json:"kind,omitempty"`
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Metadata metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec     corev1.PodSpec    `json:"spec"`
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Status *runtime.RawExtension `json:"status,omitempty"`
}

// Output is a stream that an analysis pod serves.
type Output struct {
	// Name ends the name of the source: output.POD.NAME.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// URL is the source's URL, whose host is replaced by the pod's address, such as tcp://:9000.
	// The DNS name of a broker stays.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	URL string `json:"url"`

	// Labels are added to those that the pod's inputs share.
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=64
	Labels map[string]string `json:"labels"`
}

// NodeAutoscaling is what a node autoscaler may do for a step.
type NodeAutoscaling struct {
	// AllowEviction lets it evict the step's pods to remove their node. By default they keep that node.
	// +optional
	AllowEviction bool `json:"allowEviction,omitempty"`

	// RequestNodes has it add a node while one of the step's pods fits on none.
	// +optional
	RequestNodes bool `json:"requestNodes,omitempty"`
}

// Rollout paces the replacement of pods whose inputs changed.
type Rollout struct {
	// MaxUnavailable is how many pods may be down for it at once: a number or a percentage. The default is 25%.
	// +optional
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// MinReadySeconds is how long a new pod has to stay Ready before the rollout goes on. The default is 10.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MinReadySeconds *int32 `json:"minReadySeconds,omitempty"`
}

// StepStatus is what the operator reports about a step.
type StepStatus struct {
	// ObservedGeneration is the generation of the step that this status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// ValidationError names each field that has to change. Meanwhile the step's pods are left alone.
	// +optional
	ValidationError string `json:"validationError,omitempty"`

	// MatchedSources counts the sources that the step takes.
	// +optional
	MatchedSources int32 `json:"matchedSources"`

	// DesiredPods counts the pods that the step should have.
	// +optional
	DesiredPods int32 `json:"desiredPods"`

	// ReadyPods counts the desired pods that are Ready.
	// +optional
	ReadyPods int32 `json:"readyPods"`

	// UpdatedPods counts the desired pods that run with their current inputs.
	// +optional
	UpdatedPods int32 `json:"updatedPods"`

	// WaitingPods counts the desired pods that do not exist.
	// +optional
	WaitingPods int32 `json:"waitingPods"`

	// WaitingReasons say why. A pod that is about to be created has none.
	// +listType=atomic
	// +optional
	WaitingReasons []WaitingReason `json:"waitingReasons,omitempty"`

	// Shards is the number of shards that have to exist. It rises with spec.shards at once, and falls
	// to it when the surplus shards have handed over their models, or their time is up.
	// +optional
	Shards int32 `json:"shards,omitempty"`

	// Selector is the label selector of the step's pods, by which an autoscaler finds them.
	// +optional
	Selector string `json:"selector,omitempty"`

	// Connectivity counts the desired pods by what their agents report. Only a step with agent has it.
	// +optional
	Connectivity *ConnectivityCounts `json:"connectivity,omitempty"`

	// Conditions are Valid, Progressing and Ready, and Degraded once a pod has reported that or crashed.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// WaitingReason is why some of a step's pods do not exist.
type WaitingReason struct {
	Reason string `json:"reason"`
	// Message is that of one of the pods.
	Message string `json:"message"`
	Pods    int32  `json:"pods"`
}

// The condition types.
const (
	// ConditionValid is False while the object has a field that must change.
	ConditionValid = "Valid"
	// ConditionProgressing is True while the step is on its way to Ready without help.
	ConditionProgressing = "Progressing"
	// ConditionReady is True when every desired pod is up to date and Ready.
	ConditionReady = "Ready"
	// ConditionDegraded is True while a pod runs, but does only part of its work or has lately crashed. It has no bearing on Ready.
	ConditionDegraded = "Degraded"
)

// BitflowStepList is a list of steps.
//
// +kubebuilder:object:root=true
type BitflowStepList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []BitflowStep `json:"items"`
}
