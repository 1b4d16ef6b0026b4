package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/libs/api/database"
)

// Reaper runs Cassandra Reaper, which repairs a cluster. It is alpha.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type Reaper struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   ReaperSpec `json:"spec"`
	Status PartStatus `json:"status,omitzero"`
}

// ReaperList is a list of them.
//
// +kubebuilder:object:root=true
type ReaperList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Reaper `json:"items"`
}

// ReaperTemplate is a Reaper in a K8ssandraCluster.
type ReaperTemplate struct {
	Enabled    *bool `json:"enabled,omitempty"`
	ReaperSpec `json:",inline"`
}

// ReaperSpec is what a Reaper should be.
type ReaperSpec struct {
	ServerConfig ReaperServerConfig `json:"serverConfig,omitzero"`
	JavaProgram  `json:",inline"`
}

// JavaProgram is what Reaper's and Stargate's pods have in common.
type JavaProgram struct {
	Image       string                      `json:"image,omitempty"`
	HeapSize    *resource.Quantity          `json:"heapSize,omitempty"`
	Resources   corev1.ResourceRequirements `json:"resources,omitzero"`
	Tolerations []corev1.Toleration         `json:"tolerations,omitempty"`
}

// ReaperServerConfig is Reaper's own configuration.
type ReaperServerConfig struct {
	// +kubebuilder:validation:Enum=cassandra
	StorageType string `json:"storageType,omitempty"`
	// JMXUserSecretName names a Secret with the username and password that the nodes are to accept from Reaper. By default one is generated.
	JMXUserSecretName string               `json:"jmxUserSecretName,omitempty"`
	CassandraBackend  ReaperBackend        `json:"cassandraBackend,omitzero"`
	AutoScheduling    ReaperAutoScheduling `json:"autoScheduling,omitzero"`
}

// ReaperBackend is where Reaper keeps its state.
type ReaperBackend struct {
	// CassandraDatacenter is filled in by a K8ssandraCluster.
	CassandraDatacenter *database.Reference `json:"cassandraDatacenter,omitempty"`
	// Keyspace is reaper_db by default.
	//
	// +kubebuilder:validation:Pattern=`^[a-z][a-z0-9_]{0,47}$`
	Keyspace    string      `json:"keyspace,omitempty"`
	Replication Replication `json:"replication,omitzero"`
}

// Replication is that of a keyspace.
type Replication struct {
	// NetworkTopology has the number of replicas for each datacenter. It is 3 by default, and never more than there are nodes.
	NetworkTopology map[string]Replicas `json:"networkTopology,omitempty"`
}

// Replicas is a replication factor.
//
// +kubebuilder:validation:Minimum=1
type Replicas int32

// ReaperAutoScheduling has Reaper schedule repairs of every keyspace by itself.
type ReaperAutoScheduling struct {
	Enabled *bool `json:"enabled,omitempty"`
}

// Stargate runs the Stargate data APIs beside a datacenter of Cassandra 4. It is alpha.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type Stargate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   StargateSpec `json:"spec"`
	Status PartStatus   `json:"status,omitzero"`
}

// StargateList is a list of them.
//
// +kubebuilder:object:root=true
type StargateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Stargate `json:"items"`
}

// StargateTemplate is a Stargate in a K8ssandraCluster.
type StargateTemplate struct {
	Enabled         *bool `json:"enabled,omitempty"`
	StargateOptions `json:",inline"`
}

// StargateSpec is what a Stargate should be.
type StargateSpec struct {
	CassandraDatacenter database.Reference `json:"cassandraDatacenter"`
	StargateOptions     `json:",inline"`
}

// StargateOptions is the part of that which a K8ssandraCluster does not fill in.
type StargateOptions struct {
	// Replicas is 1 by default.
	//
	// +kubebuilder:validation:Minimum=0
	Replicas    *int32 `json:"replicas,omitempty"`
	JavaProgram `json:",inline"`
}
