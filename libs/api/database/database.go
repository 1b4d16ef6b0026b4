// Package database holds the types that the resources of Cassandra and of NDB have in common.
//
// +kubebuilder:object:generate=true
package database

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ConditionReady is True when a resource is as its spec says, or a backup or a restore has succeeded.
const ConditionReady = "Ready"

// Reference names an object in the same namespace.
type Reference struct {
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// Monitoring says which objects are made for Prometheus and Grafana. The nodes always serve their metrics.
type Monitoring struct {
	// Prometheus is a ServiceMonitor and a PrometheusRule, where those kinds exist.
	Prometheus MonitoringPart `json:"prometheus,omitzero"`
	// Grafana is a ConfigMap with the dashboard.
	Grafana MonitoringPart `json:"grafana,omitzero"`
}

// MonitoringPart is the objects for one program.
type MonitoringPart struct {
	Enabled *bool `json:"enabled,omitempty"`
	// CommonLabels are those by which the program selects the objects.
	CommonLabels map[string]string `json:"commonLabels,omitempty"`
}

// Storage is a bucket.
//
// +kubebuilder:validation:XValidation:rule="(self.storageProvider == 's3_compatible') == has(self.host)",message="host goes with storageProvider: s3_compatible, which needs it"
type Storage struct {
	// +kubebuilder:validation:Enum=s3;s3_compatible
	StorageProvider string `json:"storageProvider"`
	// +kubebuilder:validation:Pattern=`^[-._A-Za-z0-9]+$`
	BucketName string `json:"bucketName"`
	// Prefix is the folder of the cluster's backups. By default it is NAMESPACE.CLUSTER.
	//
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-._A-Za-z0-9]+$`
	Prefix string `json:"prefix,omitempty"`
	// StorageSecretRef names a Secret whose key credentials is an AWS credentials file. Without one, the pods' own identity is used.
	StorageSecretRef *Reference `json:"storageSecretRef,omitempty"`
	// +kubebuilder:validation:Pattern=`^[-._A-Za-z0-9]+$`
	Host string `json:"host,omitempty"`
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`
	// +kubebuilder:validation:Pattern=`^[-_A-Za-z0-9]+$`
	Region string `json:"region,omitempty"`
	// Secure is true by default. False sends the data over plain HTTP.
	Secure *bool `json:"secure,omitempty"`
	// MaxBackupCount is how many scheduled backups are kept, of each datacenter if there are several. By default all are.
	//
	// +kubebuilder:validation:Minimum=0
	MaxBackupCount int32 `json:"maxBackupCount,omitempty"`
	// MaxBackupAge is for how many days a scheduled backup is kept. The newest good one always stays.
	//
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=36500
	MaxBackupAge int32 `json:"maxBackupAge,omitempty"`
}

// Phase is how far a backup or a restore has got.
type Phase string

// The phases. Only a restore of Cassandra has Restarting.
const (
	PhasePending    Phase = "Pending"
	PhaseRunning    Phase = "Running"
	PhaseRestarting Phase = "Restarting"
	PhaseSucceeded  Phase = "Succeeded"
	PhaseFailed     Phase = "Failed"
)

// Progress is the status of a backup or a restore.
type Progress struct {
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	Phase      Phase              `json:"phase,omitempty"`
	StartTime  *metav1.Time       `json:"startTime,omitempty"`
	FinishTime *metav1.Time       `json:"finishTime,omitempty"`
	Nodes      []NodeProgress     `json:"nodes,omitempty"`
}

// NodeProgress is how far one node has got.
type NodeProgress struct {
	Pod string `json:"pod"`
	// ClaimUID shows whether the node still has the volume that it began with.
	ClaimUID string `json:"claimUID"`
	Phase    Phase  `json:"phase"`
}

// Wait is one step of an operation.
type Wait struct {
	Reason string      `json:"reason"`
	Pod    string      `json:"pod,omitempty"`
	Since  metav1.Time `json:"since"`
	// Deadline is when the condition Stalled turns True. The manager keeps trying after that.
	Deadline metav1.Time `json:"deadline"`
}
