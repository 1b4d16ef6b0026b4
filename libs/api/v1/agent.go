package v1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Connectivity is how many of a pod's connections are up. It has no bearing on liveness or readiness.
type Connectivity string

// The degrees of connectivity.
const (
	ConnectivityFull    Connectivity = "Full"
	ConnectivityPartial Connectivity = "Partial"
	ConnectivityNone    Connectivity = "None"
)

// Valid reports whether c is one of the three.
func (c Connectivity) Valid() bool {
	return c == ConnectivityFull || c == ConnectivityPartial || c == ConnectivityNone
}

// ConnectivityCounts counts pods by what their agents report. A pod that has not reported is in none.
type ConnectivityCounts struct {
	// Full counts the pods that have all their connections.
	Full int32 `json:"full"`
	// Partial counts the pods that have some.
	Partial int32 `json:"partial"`
	// None counts the pods that have none.
	None int32 `json:"none"`
}

// Checkpoint says where a step's state is stored, and for how long.
//
// +kubebuilder:validation:XValidation:rule="(has(self.claimName) && size(self.claimName) > 0) != has(self.claimTemplate)",message="give either claimName or claimTemplate"
type Checkpoint struct {
	// ClaimName names a ReadWriteMany claim, in which each assignment gets a folder.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ClaimName string `json:"claimName,omitempty"`

	// ClaimTemplate gives each assignment a claim of its own. An edit applies to new claims only.
	// +optional
	ClaimTemplate *ClaimTemplate `json:"claimTemplate,omitempty"`

	// Retention is how long state is kept once its assignment has ended, in seconds or as a duration
	// such as 72h. The default is 24h.
	// +optional
	Retention *intstr.IntOrString `json:"retention,omitempty"`

	// Interval is the time between two checkpoints, in seconds or as a duration. The default is 1m.
	// +optional
	Interval *intstr.IntOrString `json:"interval,omitempty"`
}

// ClaimTemplate is a PersistentVolumeClaim without a name.
type ClaimTemplate struct {
	// +optional
	Metadata ClaimMetadata `json:"metadata,omitzero"`
	// Spec is that of each claim. Its accessModes default to ReadWriteOnce.
	Spec corev1.PersistentVolumeClaimSpec `json:"spec"`
}

// ClaimMetadata is added to each claim.
type ClaimMetadata struct {
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}
