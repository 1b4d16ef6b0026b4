package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"bitflow.com/bitflow/libs/api/database"
)

// Ndb is a MySQL NDB Cluster: its management nodes, its data nodes and its SQL nodes.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=ndbs
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=`.spec.version`
// +kubebuilder:printcolumn:name=Data,type=string,JSONPath=`.status.dataNodes`
// +kubebuilder:printcolumn:name=SQL,type=string,JSONPath=`.status.sqlNodes`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z]([-a-z0-9]{0,26}[a-z0-9])?$')",message="the name becomes part of host names, so it starts with a letter, has no dot, and is at most 28 characters long"
// +kubebuilder:validation:XValidation:rule="self.spec.version == oldSelf.spec.version || !oldSelf.?status.version.hasValue() || int(self.spec.version.split('.')[0]) * 1000 + int(self.spec.version.split('.')[1]) >= int(oldSelf.status.version.split('.')[0]) * 1000 + int(oldSelf.status.version.split('.')[1])",message="spec.version: a newer release has run here, and an older one cannot read its files"
type Ndb struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   Spec   `json:"spec"`
	Status Status `json:"status,omitzero"`
}

// NdbList is a list of them.
//
// +kubebuilder:object:root=true
type NdbList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Ndb `json:"items"`
}

// Spec is all of a cluster's configuration.
type Spec struct {
	// Version is a release of NDB Cluster, from 8.4 on. A cluster keeps the default that it was created with.
	//
	// +kubebuilder:default="9.6.0"
	// +kubebuilder:validation:MaxLength=12
	// +kubebuilder:validation:XValidation:rule="self.matches('^(8[.]4|(9|[1-9][0-9])[.][0-9]+)[.][0-9]+$')",message="the supported versions are 8.4.0 and later, written in full, such as 9.6.0"
	Version string `json:"version,omitempty"`
	// Image has the layout of the official one. By default it is container-registry.oracle.com/mysql/community-cluster:VERSION.
	Image string `json:"image,omitempty"`
	// +kubebuilder:validation:Enum=Always;IfNotPresent;Never
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`
	// ImagePullSecrets go to every pod, those of backups and restores too.
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`

	// +kubebuilder:default={}
	Mgmd ManagementNodes `json:"mgmd,omitzero"`
	Ndbd DataNodes       `json:"ndbd"`
	// +kubebuilder:default={}
	Mysqld SQLNodes `json:"mysqld,omitzero"`
	// FreeAPISlots is how many programs that use the NDB API can connect.
	//
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=64
	FreeAPISlots *int32 `json:"freeAPISlots,omitempty"`
	// DeleteClaims has the volumes deleted with the cluster.
	DeleteClaims bool `json:"deleteClaims,omitempty"`

	Backup     *Backups            `json:"backup,omitempty"`
	Monitoring database.Monitoring `json:"monitoring,omitzero"`
}

// Pods says where and how the pods of some nodes run.
type Pods struct {
	Resources    corev1.ResourceRequirements `json:"resources,omitzero"`
	NodeSelector map[string]string           `json:"nodeSelector,omitempty"`
	Tolerations  []corev1.Toleration         `json:"tolerations,omitempty"`
	// PodTemplateSpec is merged into the pods' template, for affinity and all else. The container has the name of the node type.
	//
	// +kubebuilder:pruning:PreserveUnknownFields
	PodTemplateSpec *runtime.RawExtension `json:"podTemplateSpec,omitempty"`
}

// Settings are standard parameters, by their names in MySQL's manual.
//
// +kubebuilder:validation:MaxProperties=200
type Settings map[string]intstr.IntOrString

// ManagementNodes run ndb_mgmd.
type ManagementNodes struct {
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="the number of management nodes cannot change, as every node knows them from its start"
	Nodes int32 `json:"nodes,omitempty"`
	// Config is the section [ndb_mgmd default] of config.ini.
	//
	// +kubebuilder:validation:XValidation:rule="!self.exists(k, k.lowerAscii() in ['nodeid', 'id', 'hostname', 'portnumber', 'executeoncomputer', 'datadir', 'logdestination'])",message="Bitflow sets NodeId, HostName, PortNumber, ExecuteOnComputer, DataDir and LogDestination itself"
	Config Settings `json:"config,omitempty"`
	Pods   `json:",inline"`
}

// Memory is a size such as 2GB, 2G or 2Gi. All three mean the same, as NDB counts in powers of two.
//
// +kubebuilder:validation:MaxLength=16
// +kubebuilder:validation:XValidation:rule="self.matches('^[0-9]{1,7}([.][0-9]{1,3})? ?[KMGT]i?B?$')",message="write a size with its unit, such as 200MB or 2GB"
type Memory string

// DataNodes run ndbmtd.
//
// +kubebuilder:validation:XValidation:rule="self.nodes % self.redundancy == 0",message="redundancy has to divide nodes, as each node group has that many nodes"
// +kubebuilder:validation:XValidation:rule="self.nodes >= oldSelf.nodes",message="NDB cannot take data off a node: to scale down, restore a backup into a smaller cluster"
// +kubebuilder:validation:XValidation:rule="self.redundancy == oldSelf.redundancy",message="redundancy cannot change without wiping every data node: restore a backup into a new cluster"
// +kubebuilder:validation:XValidation:rule="self.redundancy > 1 || (!has(self.config) || self.config.all(k, !(k.lowerAscii() in ['nooffragmentlogparts', 'nooffragmentlogfiles', 'fragmentlogfilesize', 'initfragmentlogfiles', 'compressedlcp']) || has(oldSelf.config) && k in oldSelf.config && [self.config[k]] == [oldSelf.config[k]])) && (!has(oldSelf.config) || oldSelf.config.all(k, !(k.lowerAscii() in ['nooffragmentlogparts', 'nooffragmentlogfiles', 'fragmentlogfilesize', 'initfragmentlogfiles', 'compressedlcp']) || has(self.config) && k in self.config))",message="this setting wipes each data node in turn, and with a redundancy of 1 no other has its data: restore a backup into a new cluster"
type DataNodes struct {
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=142
	Nodes int32 `json:"nodes"`
	// Redundancy is NoOfReplicas: how many nodes hold each row.
	//
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=4
	Redundancy int32 `json:"redundancy,omitempty"`
	// DataMemory holds the rows. By default it is what the memory limit leaves, or 98MB if there is no limit.
	DataMemory         Memory `json:"datamemory,omitempty"`
	TransactionMemory  Memory `json:"transactionmemory,omitempty"`
	SharedGlobalMemory Memory `json:"sharedglobalmemory,omitempty"`
	// Config is the section [ndbd default] of config.ini.
	//
	// +kubebuilder:validation:XValidation:rule="!self.exists(k, k.lowerAscii() in ['noofreplicas', 'nodeid', 'id', 'hostname', 'serverport', 'nodegroup', 'executeoncomputer', 'datadir', 'filesystempath', 'backupdatadir', 'diskless', 'stoponerror', 'encryptedfilesystem'])",message="Bitflow sets NoOfReplicas, NodeId, HostName, ServerPort, NodeGroup, ExecuteOnComputer, DataDir, FileSystemPath, BackupDataDir, Diskless, StopOnError and EncryptedFileSystem itself"
	// +kubebuilder:validation:XValidation:rule="!self.exists(k, k.lowerAscii() in ['datamemory', 'transactionmemory', 'sharedglobalmemory'])",message="use the fields datamemory, transactionmemory and sharedglobalmemory, beside config"
	Config Settings `json:"config,omitempty"`
	// AllowFullRestart lets a change stop the whole cluster. With a redundancy of 1 there is no other way, and a change waits for it.
	AllowFullRestart bool `json:"allowFullRestart,omitempty"`
	// StartTimeoutSeconds is how long a node may stay in one start phase before it is started again. It doubles with each attempt. By default it is 900.
	//
	// +kubebuilder:validation:Minimum=1
	StartTimeoutSeconds int32 `json:"startTimeoutSeconds,omitempty"`
	// +kubebuilder:default={spec: {resources: {requests: {storage: "10Gi"}}}}
	VolumeClaimTemplate ClaimTemplate `json:"volumeClaimTemplate,omitzero"`
	Pods                `json:",inline"`
}

// ClaimTemplate describes each node's claim.
//
// +kubebuilder:validation:XValidation:rule="[self.?metadata.name.orValue('data')] == [oldSelf.?metadata.name.orValue('data')] && [self.spec.?storageClassName] == [oldSelf.spec.?storageClassName] && [self.spec.?accessModes] == [oldSelf.spec.?accessModes]",message="of a claim, only the size can change"
type ClaimTemplate struct {
	Metadata ClaimMetadata `json:"metadata,omitzero"`
	Spec     ClaimSpec     `json:"spec"`
}

// ClaimMetadata names a claim.
type ClaimMetadata struct {
	// Name starts that of each claim. By default it is data.
	//
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="!(self in ['agent', 'scratch', 'identity', 'tls'] || self.startsWith('init-'))",message="the pods have another volume of that name"
	Name string `json:"name,omitempty"`
}

// ClaimSpec is the part of a PersistentVolumeClaim's spec that can be given.
type ClaimSpec struct {
	// +kubebuilder:validation:MaxLength=253
	StorageClassName *string `json:"storageClassName,omitempty"`
	// +kubebuilder:validation:MaxItems=4
	// +kubebuilder:validation:items:Enum=ReadWriteOnce;ReadWriteMany
	AccessModes []corev1.PersistentVolumeAccessMode `json:"accessModes,omitempty"`
	Resources   ClaimResources                      `json:"resources"`
}

// ClaimResources holds a claim's size.
type ClaimResources struct {
	Requests ClaimRequests `json:"requests"`
}

// ClaimRequests holds a claim's size.
type ClaimRequests struct {
	// +kubebuilder:validation:MaxLength=24
	// +kubebuilder:validation:XValidation:rule="isQuantity(self) && quantity(self).isGreaterThan(quantity('0'))",message="write a size such as 10Gi"
	Storage string `json:"storage"`
}

// Backups says where a cluster's backups go, and when they are made.
type Backups struct {
	Storage database.Storage `json:"storage"`
	// Schedule is a cron expression in UTC, such as "0 3 * * *".
	Schedule string `json:"schedule,omitempty"`
}

// Status is what the manager has seen, and what it has to remember.
type Status struct {
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Waiting is set while the cluster is not as its spec says.
	Waiting *database.Wait `json:"waiting,omitempty"`
	// Fingerprint is that of the last spec that every node has run.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Version is the newest release that a data node or an SQL node has run.
	//
	// +kubebuilder:validation:MaxLength=12
	Version string `json:"version,omitempty"`
	// These say how many nodes are up, of how many, such as 3/4.
	ManagementNodes string `json:"managementNodes,omitempty"`
	DataNodes       string `json:"dataNodes,omitempty"`
	SQLNodes        string `json:"sqlNodes,omitempty"`
	// ReorganizedFor is over how many data nodes the tables have been spread.
	ReorganizedFor int32 `json:"reorganizedFor,omitempty"`

	Config      ConfigStatus       `json:"config,omitzero"`
	Replication *ReplicationStatus `json:"replication,omitempty"`
	// Warnings are about what is not done as the spec says, while the cluster can still be Ready.
	Warnings []string `json:"warnings,omitempty"`
	// LastScheduleTime is when a backup was last due.
	LastScheduleTime *metav1.Time `json:"lastScheduleTime,omitempty"`
}

// ConfigGeneration is one version of config.ini.
type ConfigGeneration struct {
	// Generation is the ConfigGenerationNumber. It rises with each change.
	Generation int64 `json:"generation,omitempty"`
	// Hash is of its settings and its nodes.
	Hash string `json:"hash,omitempty"`
}

// ConfigStatus is what config.ini is made from, besides the spec.
type ConfigStatus struct {
	ConfigGeneration `json:",inline"`
	// Earlier are the last few before it. When an edit is taken back, the nodes that it had not reached need no restart.
	Earlier []ConfigGeneration `json:"earlier,omitempty"`
	// GroupedNodes is how many data nodes were in a node group when this generation was made.
	GroupedNodes int32 `json:"groupedNodes,omitempty"`
	// Slots has the node ids of each StatefulSet of SQL nodes, in the order of its pods, and under "api" the free ones.
	Slots map[string][]int32 `json:"slots,omitempty"`
}
