package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	cassandra "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	"bitflow.com/bitflow/libs/api/database"
)

// K8ssandraCluster is a Cassandra cluster, with its repairs, APIs, backups and monitoring.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=k8c
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="!has(self.spec.cassandra.version) || self.spec == oldSelf.spec || !oldSelf.?status.datacenters.hasValue() || oldSelf.status.datacenters.all(d, !has(d.serverVersion) || self.spec.cassandra.version.substring(0, 3) >= d.serverVersion.substring(0, 3))",message="spec.cassandra.version: a newer release has run here, and an older one cannot read its files"
// +kubebuilder:validation:XValidation:rule="!oldSelf.?status.datacenters.hasValue() || self.spec == oldSelf.spec || oldSelf.status.datacenters.all(old, !has(old.storage) || self.spec.cassandra.datacenters.all(d, d.name != old.name || !quantity(has(d.storageConfig) ? d.storageConfig.cassandraDataVolumeClaimSpec.resources.requests.storage : has(self.spec.cassandra.storageConfig) ? self.spec.cassandra.storageConfig.cassandraDataVolumeClaimSpec.resources.requests.storage : '5Gi').isLessThan(quantity(old.storage))))",message="storageConfig: a volume cannot shrink"
// +kubebuilder:validation:XValidation:rule="self.spec == oldSelf.spec || !self.spec.cassandra.?version.orValue(oldSelf.?status.version.orValue('4')).startsWith('5') || self.spec.cassandra.datacenters.all(d, !d.?stargate.enabled.orValue(self.spec.?stargate.enabled.orValue(has(d.stargate) || has(self.spec.stargate))))",message="Stargate does not work with Cassandra 5"
type K8ssandraCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   ClusterSpec   `json:"spec"`
	Status ClusterStatus `json:"status,omitzero"`
}

// K8ssandraClusterList is a list of them.
//
// +kubebuilder:object:root=true
type K8ssandraClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []K8ssandraCluster `json:"items"`
}

// ClusterSpec is what a cluster should be. Reaper, Stargate and Medusa are on if their block is there, unless it says enabled: false.
//
// +kubebuilder:validation:XValidation:rule="!self.cassandra.?version.orValue('4').startsWith('5') || self.cassandra.datacenters.all(d, !d.?stargate.enabled.orValue(self.?stargate.enabled.orValue(has(d.stargate) || has(self.stargate))))",message="Stargate does not work with Cassandra 5"
// +kubebuilder:validation:XValidation:rule="!(self.cassandra.?tls.nodes.orValue(false) || self.cassandra.?tls.clients.orValue(false)) || self.cassandra.datacenters.all(d, !d.?stargate.enabled.orValue(self.?stargate.enabled.orValue(has(d.stargate) || has(self.stargate))))",message="Stargate is not supported together with cassandra.tls"
// +kubebuilder:validation:XValidation:rule="!self.cassandra.?tls.clients.orValue(false) || self.cassandra.datacenters.all(d, !d.?reaper.enabled.orValue(self.?reaper.enabled.orValue(has(d.reaper) || has(self.reaper))))",message="Reaper is not supported together with cassandra.tls.clients"
type ClusterSpec struct {
	Cassandra  Cassandra           `json:"cassandra"`
	Reaper     *ReaperTemplate     `json:"reaper,omitempty"`
	Stargate   *StargateTemplate   `json:"stargate,omitempty"`
	Medusa     *Medusa             `json:"medusa,omitempty"`
	Monitoring database.Monitoring `json:"monitoring,omitzero"`
}

// Cassandra is the database itself.
//
// +kubebuilder:validation:XValidation:rule="has(self.clusterName) == has(oldSelf.clusterName)",message="clusterName cannot change: every node has it on its disk"
// +kubebuilder:validation:XValidation:rule="self.?auth.enabled.orValue(true) == oldSelf.?auth.enabled.orValue(true)",message="auth.enabled cannot change: while it rolled, each client would be refused by some of the nodes"
// +kubebuilder:validation:XValidation:rule="self.?tls.nodes.orValue(false) == oldSelf.?tls.nodes.orValue(false)",message="tls.nodes cannot change: nodes with and without it could not reach each other"
// +kubebuilder:validation:XValidation:rule="oldSelf.datacenters.all(old, self.datacenters.exists(d, d.name == old.name)) || self.datacenters.all(d, oldSelf.datacenters.exists(old, d.name == old.name))",message="a datacenter cannot be renamed: add the new one, and remove the old one when that is Ready"
// +kubebuilder:validation:XValidation:rule="oldSelf.datacenters.all(old, !old.?stopped.orValue(false) || self.datacenters.exists(d, d.name == old.name))",message="a stopped datacenter cannot be removed: resume it first"
// +kubebuilder:validation:XValidation:rule="self.datacenters.all(d, d.size >= (has(d.racks) ? size(d.racks) : has(self.racks) ? size(self.racks) : 1))",message="size: every rack needs a node"
// +kubebuilder:validation:XValidation:rule="self.datacenters.all(d, oldSelf.datacenters.all(old, d.name != old.name || d.size > old.size || (has(d.racks) ? size(d.racks) : has(self.racks) ? size(self.racks) : 1) <= (has(old.racks) ? size(old.racks) : has(oldSelf.racks) ? size(oldSelf.racks) : 1)))",message="racks: a new rack needs new nodes, so raise size too"
// +kubebuilder:validation:XValidation:rule="has(oldSelf.racks) || self.datacenters.all(d, !oldSelf.datacenters.exists(old, d.name == old.name && !has(old.racks)) || (has(d.racks) ? d.racks.exists(r, r.name == 'default') : !has(self.racks) || self.racks.exists(r, r.name == 'default')))",message="racks: a datacenter without racks has one named default, which cannot be renamed or removed"
type Cassandra struct {
	// ClusterName is Cassandra's name for the cluster. By default it is the object's.
	ClusterName cassandra.Name `json:"clusterName,omitempty"`
	// Version is by default the newest that the cluster's parts support when it is created. It then stays.
	Version cassandra.Version `json:"version,omitempty"`
	Auth    Auth              `json:"auth,omitzero"`
	// SuperuserSecretRef names a Secret with the keys username and password. By default one is generated.
	SuperuserSecretRef *database.Reference `json:"superuserSecretRef,omitempty"`
	Users              []cassandra.User    `json:"users,omitempty"`
	TLS                cassandra.TLS       `json:"tls,omitzero"`
	// AdditionalSeeds are addresses or DNS names of nodes that run elsewhere, whose cluster these datacenters join.
	AdditionalSeeds []string `json:"additionalSeeds,omitempty"`

	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=name
	Datacenters []DatacenterTemplate `json:"datacenters"`

	DatacenterOptions `json:",inline"`
}

// Auth says whether clients have to log in.
type Auth struct {
	// Enabled is true by default.
	Enabled *bool `json:"enabled,omitempty"`
}

// DatacenterTemplate is one datacenter.
type DatacenterTemplate struct {
	Name cassandra.Name `json:"name"`
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	Size int32 `json:"size"`
	// Stopped removes the pods, and keeps the volumes.
	Stopped bool `json:"stopped,omitempty"`
	// RebuildKeyspaces are those that get replicas here when the datacenter is added. By default all do.
	RebuildKeyspaces *[]string `json:"rebuildKeyspaces,omitempty"`

	Reaper   *ReaperTemplate   `json:"reaper,omitempty"`
	Stargate *StargateTemplate `json:"stargate,omitempty"`

	DatacenterOptions `json:",inline"`
}

// DatacenterOptions hold for every datacenter if they are given for the cluster. A datacenter's own are merged over those.
//
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.racks) || has(self.racks) && oldSelf.racks.all(old, self.racks.exists(r, r.name == old.name))",message="racks: a rack cannot be renamed or removed"
type DatacenterOptions struct {
	// ServerImage has the layout of the official image. By default it is cassandra:VERSION.
	ServerImage string          `json:"serverImage,omitempty"`
	Racks       cassandra.Racks `json:"racks,omitempty"`
	// StorageConfig is by default 5Gi of the default storage class.
	StorageConfig *cassandra.StorageConfig    `json:"storageConfig,omitempty"`
	Config        Config                      `json:"config,omitzero"`
	Resources     corev1.ResourceRequirements `json:"resources,omitzero"`
	// SoftPodAntiAffinity lets nodes share a Kubernetes node when no other has room. It is true by default.
	SoftPodAntiAffinity *bool               `json:"softPodAntiAffinity,omitempty"`
	Tolerations         []corev1.Toleration `json:"tolerations,omitempty"`
	// PodTemplateSpec is merged into the pods' template, in which the database's container is named cassandra.
	//
	// +kubebuilder:pruning:PreserveUnknownFields
	PodTemplateSpec *runtime.RawExtension `json:"podTemplateSpec,omitempty"`
}

// Config is what goes into Cassandra's files.
type Config struct {
	// CassandraYaml has settings of cassandra.yaml.
	CassandraYaml map[string]apiextensionsv1.JSON `json:"cassandraYaml,omitempty"`
	JVMOptions    JVMOptions                      `json:"jvmOptions,omitzero"`
}

// JVMOptions are the options of Cassandra's Java process.
type JVMOptions struct {
	// HeapSize is bytes, or a size such as 512M or 8Gi. By default it is half the container's memory, and at most 31 GiB.
	//
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0-9]+(\.[0-9]+)?([kKmMgG]i?)?$`
	HeapSize          *intstr.IntOrString `json:"heapSize,omitempty"`
	AdditionalOptions []string            `json:"additionalOptions,omitempty"`
}

// ClusterStatus gathers the status of the cluster's parts.
type ClusterStatus struct {
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Version is the one that the datacenters are given.
	//
	// +kubebuilder:validation:MaxLength=12
	Version string `json:"version,omitempty"`
	// +kubebuilder:validation:MaxItems=32
	Datacenters []DatacenterStatus `json:"datacenters,omitempty"`
	// Warnings are about what is not done as the spec says, while the cluster can still be Ready.
	Warnings []string `json:"warnings,omitempty"`
	// LastScheduleTime is when backups were last due.
	LastScheduleTime *metav1.Time `json:"lastScheduleTime,omitempty"`
}

// DatacenterStatus is the status of a datacenter, and of what runs beside it.
type DatacenterStatus struct {
	// +kubebuilder:validation:MaxLength=100
	Name string `json:"name"`
	// Object is the name of its CassandraDatacenter.
	Object  string `json:"object,omitempty"`
	NodesUp int32  `json:"nodesUp"`
	// ServerVersion is the newest release that a node has run.
	//
	// +kubebuilder:validation:MaxLength=12
	ServerVersion string `json:"serverVersion,omitempty"`
	// Storage is the largest size that a claim has been given.
	//
	// +kubebuilder:validation:MaxLength=30
	Storage string `json:"storage,omitempty"`

	Cassandra *PartStatus `json:"cassandra,omitempty"`
	Reaper    *PartStatus `json:"reaper,omitempty"`
	Stargate  *PartStatus `json:"stargate,omitempty"`
}

// PartStatus is the status of a part that has only conditions.
type PartStatus struct {
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
