package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// AnnotationReset asks for a reset of its region each time that it gets a new value.
const AnnotationReset = "bitflow.com/reset"

// BitflowRegion is a part of a pipeline whose pods checkpoint together, and roll back together.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=bitflow-regions,singular=bitflow-region,shortName=bre;bfre,categories=bitflow
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Start",type=string,JSONPath=`.spec.startStep`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name="Checkpoint",type=integer,JSONPath=`.status.completeCheckpoints[0]`
// +kubebuilder:printcolumn:name="Last reset",type=date,JSONPath=`.status.lastReset.time`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type BitflowRegion struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec RegionSpec `json:"spec"`
	// +optional
	Status RegionStatus `json:"status,omitzero"`
}

// Trigger is what starts a region's checkpoints.
// +kubebuilder:validation:Enum=periodic;step
type Trigger string

// The triggers.
const (
	// TriggerPeriodic takes a checkpoint after each period, and whenever a member asks.
	TriggerPeriodic Trigger = "periodic"
	// TriggerStep takes one only when a member asks.
	TriggerStep Trigger = "step"
)

// RegionSpec is what the user declares about a region. Times are seconds, or durations such as 2m.
type RegionSpec struct {
	// StartStep names the first step. The members are its pods, and all pods with an agent downstream of them.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	StartStep string `json:"startStep"`

	// Trigger is periodic, or step if only the members' own requests start a checkpoint.
	// +kubebuilder:default=periodic
	// +optional
	Trigger Trigger `json:"trigger,omitempty"`

	// Period is the time from the end of one checkpoint to the start of the next. The default is 30s.
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 86400 : duration(self) >= duration('1s') && duration(self) <= duration('24h')",message="must be from 1s to 24h"
	// +optional
	Period *intstr.IntOrString `json:"period,omitempty"`

	// DrainTimeout is how long a checkpoint may take before the region is reset. The default is 180s.
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 86400 : duration(self) >= duration('1s') && duration(self) <= duration('24h')",message="must be from 1s to 24h"
	// +optional
	DrainTimeout *intstr.IntOrString `json:"drainTimeout,omitempty"`

	// ResetTimeout is how long one attempt at a reset may take. The default is 180s.
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 86400 : duration(self) >= duration('1s') && duration(self) <= duration('24h')",message="must be from 1s to 24h"
	// +optional
	ResetTimeout *intstr.IntOrString `json:"resetTimeout,omitempty"`

	// MaxResetAttempts is how many resets in a row may fail before the region is Failed. The default is 5.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	// +optional
	MaxResetAttempts *int32 `json:"maxResetAttempts,omitempty"`
}

// RegionState is where a region stands.
type RegionState string

// The states of a region.
const (
	// RegionStarted waits for the members to run and connect for the first time.
	RegionStarted RegionState = "Started"
	// RegionProcessing is the state between checkpoints.
	RegionProcessing RegionState = "Processing"
	// RegionDraining takes a checkpoint. Samples go on flowing behind its markers.
	RegionDraining RegionState = "Draining"
	// RegionUnhealthy has lost a member, and waits for all to be back.
	RegionUnhealthy RegionState = "Unhealthy"
	// RegionResetting has the members load the last complete checkpoint.
	RegionResetting RegionState = "Resetting"
	// RegionFailed has used up its attempts, and waits for a request to reset.
	RegionFailed RegionState = "Failed"
)

// RegionStatus is all that the coordinator remembers about a region.
type RegionStatus struct {
	// ObservedGeneration is the generation of the region that this status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// State is Started, Processing, Draining, Unhealthy, Resetting or Failed.
	// +optional
	State RegionState `json:"state,omitempty"`

	// Since is when the region entered that state.
	// +optional
	Since metav1.MicroTime `json:"since,omitzero"`

	// Sequence counts the changes that members have to hear of.
	// +optional
	Sequence int64 `json:"sequence,omitempty"`

	// Epoch counts the times that the members were told to load a checkpoint and connect.
	// +optional
	Epoch int64 `json:"epoch,omitempty"`

	// LastCheckpoint is the id of the last checkpoint that was begun. No id is used twice.
	// +optional
	LastCheckpoint int64 `json:"lastCheckpoint,omitempty"`

	// CompleteCheckpoints are the checkpoint that a reset returns to, and the one before it.
	// Checkpoint 0 is what the members held when they joined.
	// +optional
	CompleteCheckpoints []int64 `json:"completeCheckpoints,omitempty"`

	// ResetAttempts counts the resets since the region was last Processing.
	// +optional
	ResetAttempts int32 `json:"resetAttempts,omitempty"`

	// ResetCause is why the region last left its work.
	// +optional
	ResetCause string `json:"resetCause,omitempty"`

	// LastReset stays after the region has recovered, which often takes less than a second.
	// +optional
	LastReset *RegionReset `json:"lastReset,omitempty"`

	// HandledReset is the last value of the annotation bitflow.com/reset that was acted on.
	// +optional
	HandledReset string `json:"handledReset,omitempty"`

	// Members are the pods of this epoch.
	// +listType=map
	// +listMapKey=pod
	// +optional
	Members []RegionMember `json:"members,omitempty"`

	// Conditions are Valid and Ready.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// RegionReset is one return of a region's members to a checkpoint, however many attempts that took.
type RegionReset struct {
	// Number is 1 for the region's first reset.
	Number int64 `json:"number"`
	// Cause is what led to the first attempt.
	Cause string `json:"cause"`
	// Time and Checkpoint are those of the last attempt.
	Time       metav1.Time `json:"time"`
	Checkpoint int64       `json:"checkpoint"`
}

// RegionMember is a pod of a region.
type RegionMember struct {
	Pod  string `json:"pod"`
	Step string `json:"step"`
	// Address is the pod's.
	Address string `json:"address"`
	// Instance tells the pod's process from those before and after it.
	Instance int64 `json:"instance"`
	// Joined is the last checkpoint that was begun without it. Under that id it keeps the state that it came with.
	// +optional
	Joined int64 `json:"joined,omitempty"`
	// Inputs are its sources that other members serve.
	// +optional
	Inputs []RegionInput `json:"inputs,omitempty"`
}

// RegionInput is a stream from one member to another.
type RegionInput struct {
	// Source names the output.
	Source string `json:"source"`
	// Pod names the member that serves it.
	Pod string `json:"pod"`
}

// BitflowRegionList is a list of regions.
//
// +kubebuilder:object:root=true
type BitflowRegionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []BitflowRegion `json:"items"`
}
