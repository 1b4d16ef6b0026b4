package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"bitflow.com/bitflow/libs/api/database"
)

// CassandraDatacenter is one datacenter of a Cassandra cluster. Those with the same clusterName in a namespace form the cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=cassdc
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=`.spec.serverVersion`
// +kubebuilder:printcolumn:name=Size,type=integer,JSONPath=`.spec.size`
// +kubebuilder:printcolumn:name=Up,type=integer,JSONPath=`.status.nodesUp`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.spec.serverVersion == oldSelf.spec.serverVersion || !oldSelf.?status.serverVersion.hasValue() || self.spec.serverVersion.substring(0, 3) >= oldSelf.status.serverVersion.substring(0, 3)",message="spec.serverVersion: a newer release has run here, and an older one cannot read its files"
// +kubebuilder:validation:XValidation:rule="!oldSelf.?status.storage.hasValue() || self.spec.storageConfig == oldSelf.spec.storageConfig || !quantity(self.spec.storageConfig.cassandraDataVolumeClaimSpec.resources.requests.storage).isLessThan(quantity(oldSelf.status.storage))",message="spec.storageConfig: a volume cannot shrink"
type CassandraDatacenter struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   DatacenterSpec   `json:"spec"`
	Status DatacenterStatus `json:"status,omitzero"`
}

// CassandraDatacenterList is a list of them.
//
// +kubebuilder:object:root=true
type CassandraDatacenterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []CassandraDatacenter `json:"items"`
}

// DatacenterSpec is what a datacenter should be.
//
// +kubebuilder:validation:XValidation:rule="has(self.datacenterName) == has(oldSelf.datacenterName)",message="datacenterName cannot change: every node has it on its disk"
// +kubebuilder:validation:XValidation:rule="has(oldSelf.racks) ? has(self.racks) && oldSelf.racks.all(old, self.racks.exists(r, r.name == old.name)) : !has(self.racks) || self.racks.exists(r, r.name == 'default')",message="racks: a rack cannot be renamed or removed, and without any the nodes are in the rack named default"
// +kubebuilder:validation:XValidation:rule="!has(self.racks) || self.size >= size(self.racks)",message="size: every rack needs a node"
// +kubebuilder:validation:XValidation:rule="!has(self.racks) || size(self.racks) == (has(oldSelf.racks) ? size(oldSelf.racks) : 1) || self.size > oldSelf.size",message="racks: a new rack needs new nodes, so raise size too"
// +kubebuilder:validation:XValidation:rule="self.?tls.nodes.orValue(false) == oldSelf.?tls.nodes.orValue(false)",message="tls.nodes cannot change: nodes with and without it could not reach each other"
// +kubebuilder:validation:XValidation:rule="!(self.?stopped.orValue(false) && self.?decommission.orValue(false))",message="a stopped datacenter cannot be decommissioned: resume it first"
type DatacenterSpec struct {
	// ClusterName is Cassandra's name for the cluster.
	ClusterName Name `json:"clusterName"`
	// DatacenterName is Cassandra's name for the datacenter. By default it is the object's.
	DatacenterName Name `json:"datacenterName,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == 'cassandra'",message="only Apache Cassandra is supported"
	ServerType    string  `json:"serverType,omitempty"`
	ServerVersion Version `json:"serverVersion"`
	// ServerImage has the layout of the official image. By default it is cassandra:VERSION.
	ServerImage string `json:"serverImage,omitempty"`

	// Size is the number of nodes, which the racks share.
	//
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	Size  int32 `json:"size"`
	Racks Racks `json:"racks,omitempty"`
	// Stopped removes the pods, and keeps the volumes.
	Stopped bool `json:"stopped,omitempty"`
	// Decommission repairs the datacenter's data into the others, and takes its nodes out of the cluster.
	Decommission bool `json:"decommission,omitempty"`

	StorageConfig StorageConfig               `json:"storageConfig"`
	Config        Config                      `json:"config,omitzero"`
	Resources     corev1.ResourceRequirements `json:"resources,omitzero"`
	TLS           TLS                         `json:"tls,omitzero"`

	// SuperuserSecretName names a Secret with the keys username and password. By default one is generated.
	SuperuserSecretName string `json:"superuserSecretName,omitempty"`
	Users               []User `json:"users,omitempty"`

	// AdditionalSeeds are addresses or DNS names of nodes that run elsewhere, whose cluster this datacenter joins.
	AdditionalSeeds []string `json:"additionalSeeds,omitempty"`
	// RebuildKeyspaces are those that get replicas here when the datacenter joins a cluster. By default all do.
	RebuildKeyspaces *[]string `json:"rebuildKeyspaces,omitempty"`
	// ManagedKeyspaces have their replicas here kept at that number, or at the number of nodes if that is lower.
	ManagedKeyspaces map[string]int32 `json:"managedKeyspaces,omitempty"`

	// AllowMultipleNodesPerWorker lets nodes of the cluster share a Kubernetes node when no other has room.
	AllowMultipleNodesPerWorker bool                `json:"allowMultipleNodesPerWorker,omitempty"`
	NodeAffinityLabels          map[string]string   `json:"nodeAffinityLabels,omitempty"`
	Tolerations                 []corev1.Toleration `json:"tolerations,omitempty"`
	// PodTemplateSpec is merged into the pods' template, in which the database's container is named cassandra.
	//
	// +kubebuilder:pruning:PreserveUnknownFields
	PodTemplateSpec *runtime.RawExtension `json:"podTemplateSpec,omitempty"`

	Unsupported `json:",inline"`
}

// Name is a name that Cassandra keeps on disk. The names of objects are derived from it.
//
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=100
// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="this name cannot change: every node has it on its disk"
// +kubebuilder:validation:XValidation:rule="self == self.trim() && self.matches('^[^[:cntrl:]]*$')",message="a name has no control characters, and no space at either end"
type Name string

// Version is a release of Cassandra.
//
// +kubebuilder:validation:MaxLength=12
// +kubebuilder:validation:XValidation:rule="self.matches('^(4[.][01]|5[.]0)[.][0-9]+$')",message="the supported versions are 4.0.x, 4.1.x and 5.0.x, written in full, such as 5.0.9"
type Version string

// Racks are the failure zones of a datacenter. Without any, it has one named default.
//
// +kubebuilder:validation:MinItems=1
// +kubebuilder:validation:MaxItems=16
// +listType=map
// +listMapKey=name
type Racks []Rack

// Rack is one failure zone.
type Rack struct {
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9]([-_. A-Za-z0-9]*[A-Za-z0-9])?$`
	Name string `json:"name"`
	// NodeAffinityLabels are those that a Kubernetes node needs to run the rack's pods.
	NodeAffinityLabels map[string]string `json:"nodeAffinityLabels,omitempty"`
}

// StorageConfig describes each node's volume.
type StorageConfig struct {
	CassandraDataVolumeClaimSpec ClaimSpec `json:"cassandraDataVolumeClaimSpec"`
	// DeleteClaims has the claims, and so the data, deleted with the datacenter.
	DeleteClaims bool `json:"deleteClaims,omitempty"`
}

// ClaimSpec is the part of a PersistentVolumeClaim's spec that can be chosen.
//
// +kubebuilder:validation:XValidation:rule="(has(self.storageClassName) ? has(oldSelf.storageClassName) && self.storageClassName == oldSelf.storageClassName : !has(oldSelf.storageClassName)) && (has(self.accessModes) && 'ReadWriteMany' in self.accessModes) == (has(oldSelf.accessModes) && 'ReadWriteMany' in oldSelf.accessModes)",message="only the size of a volume can change; for another class, add a datacenter that has it"
type ClaimSpec struct {
	// +kubebuilder:validation:MaxLength=253
	StorageClassName *string `json:"storageClassName,omitempty"`
	// +kubebuilder:validation:MaxItems=1
	// +kubebuilder:validation:items:Enum=ReadWriteOnce;ReadWriteMany
	AccessModes []corev1.PersistentVolumeAccessMode `json:"accessModes,omitempty"`
	Resources   ClaimResources                      `json:"resources"`
}

// ClaimResources is as in a PersistentVolumeClaim.
type ClaimResources struct {
	Requests ClaimRequests `json:"requests"`
}

// ClaimRequests is as in a PersistentVolumeClaim.
type ClaimRequests struct {
	Storage Size `json:"storage"`
}

// Size is a quantity of bytes, such as 100Gi.
//
// +kubebuilder:validation:MaxLength=20
// +kubebuilder:validation:Pattern=`^[1-9][0-9]*(\.[0-9]+)?([MGTP]i?)?$`
type Size string

// Config is what goes into Cassandra's files.
type Config struct {
	// CassandraYaml has settings of cassandra.yaml.
	CassandraYaml    map[string]apiextensionsv1.JSON `json:"cassandra-yaml,omitempty"`
	JVMServerOptions JVMServerOptions                `json:"jvm-server-options,omitzero"`
}

// JVMServerOptions are the options of Cassandra's Java process.
type JVMServerOptions struct {
	// MaxHeapSize is bytes, or a size such as 512M or 8Gi. By default it is half the container's memory, and at most 31 GiB.
	//
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0-9]+(\.[0-9]+)?([kKmMgG]i?)?$`
	MaxHeapSize *intstr.IntOrString `json:"max_heap_size,omitempty"`
	// InitialHeapSize is the same as the maximum by default.
	//
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0-9]+(\.[0-9]+)?([kKmMgG]i?)?$`
	InitialHeapSize   *intstr.IntOrString `json:"initial_heap_size,omitempty"`
	AdditionalJVMOpts []string            `json:"additional-jvm-opts,omitempty"`
}

// TLS says which connections are encrypted.
type TLS struct {
	// Nodes has the nodes show each other certificates.
	Nodes bool `json:"nodes,omitempty"`
	// Clients has the CQL port refuse plain connections.
	Clients bool `json:"clients,omitempty"`
	// SecretName names a Secret with tls.crt, tls.key and ca.crt. By default the cluster's own authority signs a certificate.
	SecretName string `json:"secretName,omitempty"`
}

// User is a role that can log in.
type User struct {
	// SecretName names a Secret with the keys username and password.
	SecretName string `json:"secretName"`
	Superuser  bool   `json:"superuser,omitempty"`
}

// DatacenterStatus is what a datacenter is.
type DatacenterStatus struct {
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// NodesUp is how many nodes are in the ring and running.
	//
	// +optional
	NodesUp int32 `json:"nodesUp"`
	// NodeStatuses has the nodes that have joined, by the names of their pods.
	NodeStatuses map[string]NodeStatus `json:"nodeStatuses,omitempty"`
	// ServerVersion is the newest release that a node has run.
	//
	// +kubebuilder:validation:MaxLength=12
	ServerVersion string `json:"serverVersion,omitempty"`
	// Storage is the largest size that a claim has been given.
	//
	// +kubebuilder:validation:MaxLength=30
	Storage string `json:"storage,omitempty"`
	// Waiting is what the datacenter is waiting for, unless it is Ready.
	Waiting *database.Wait `json:"waiting,omitempty"`
	// Restored is the UID of the last CassandraRestore whose data the pods have been started with.
	Restored string `json:"restored,omitempty"`
}

// NodeStatus is what is remembered of a node while its pod cannot be asked.
type NodeStatus struct {
	HostID string `json:"hostID"`
	// IP is the address that the other nodes know it by.
	IP string `json:"ip,omitempty"`
	// Left is set once it is decommissioned, until its claim is deleted.
	Left bool `json:"left,omitempty"`
}
