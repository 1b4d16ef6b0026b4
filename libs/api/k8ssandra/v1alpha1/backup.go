package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/libs/api/database"
)

// Medusa says where backups go, and when they are made.
type Medusa struct {
	Enabled           *bool                       `json:"enabled,omitempty"`
	Image             string                      `json:"image,omitempty"`
	Resources         corev1.ResourceRequirements `json:"resources,omitzero"`
	StorageProperties *database.Storage           `json:"storageProperties,omitempty"`
	// Schedule is a cron expression in UTC, such as "0 3 * * *".
	Schedule string `json:"schedule,omitempty"`
}

// CassandraBackup is one backup of a datacenter. Deleting it leaves the data in the bucket.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Datacenter,type=string,JSONPath=`.spec.cassandraDatacenter`
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type CassandraBackup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   BackupSpec   `json:"spec"`
	Status BackupStatus `json:"status,omitzero"`
}

// CassandraBackupList is a list of them.
//
// +kubebuilder:object:root=true
type CassandraBackupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []CassandraBackup `json:"items"`
}

// BackupSpec says what to back up.
//
// +kubebuilder:validation:XValidation:rule="(has(self.name) ? has(oldSelf.name) && self.name == oldSelf.name : !has(oldSelf.name)) && self.cassandraDatacenter == oldSelf.cassandraDatacenter && (self.?backupType.orValue('differential') == 'full') == (oldSelf.?backupType.orValue('differential') == 'full')",message="a backup is made once: for another, create another CassandraBackup"
type BackupSpec struct {
	// CassandraDatacenter is the name of one that belongs to a K8ssandraCluster with Medusa.
	//
	// +kubebuilder:validation:MaxLength=253
	CassandraDatacenter string `json:"cassandraDatacenter"`
	// Name is the backup's in the bucket. By default it is the object's.
	//
	// +kubebuilder:validation:MaxLength=200
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-._A-Za-z0-9]*$`
	Name string `json:"name,omitempty"`
	// BackupType is by default differential, which uploads only the files that the bucket lacks.
	//
	// +kubebuilder:validation:Enum=differential;full
	BackupType string `json:"backupType,omitempty"`
	// TimeoutSeconds is counted from the object's creation. By default it is a day.
	//
	// +kubebuilder:validation:Minimum=1
	TimeoutSeconds int32 `json:"timeoutSeconds,omitempty"`
	// Purge deletes the backup from the bucket, and then this object.
	Purge bool `json:"purge,omitempty"`
}

// BackupStatus is how far a backup has got, and where it is.
type BackupStatus struct {
	database.Progress `json:",inline"`
	// Medusa is the settings that it was made with, so that it can be restored when its cluster is gone.
	Medusa *Medusa `json:"medusa,omitempty"`
}

// CassandraRestore replaces the data of a datacenter with that of a backup, once.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Backup,type=string,JSONPath=`.spec.backup`
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type CassandraRestore struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   RestoreSpec       `json:"spec"`
	Status database.Progress `json:"status,omitzero"`
}

// CassandraRestoreList is a list of them.
//
// +kubebuilder:object:root=true
type CassandraRestoreList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []CassandraRestore `json:"items"`
}

// RestoreSpec says what to restore, and where.
//
// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a restore is made once: for another, create another CassandraRestore"
type RestoreSpec struct {
	// Backup is the name of a CassandraBackup. If there is none, it is that of a backup in the datacenter's own bucket and prefix.
	//
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-._A-Za-z0-9]*$`
	Backup              string        `json:"backup"`
	CassandraDatacenter RestoreTarget `json:"cassandraDatacenter"`
	// InPlace allows the restore to replace data. Without it, the cluster must have no keyspace of a user's.
	InPlace bool `json:"inPlace,omitempty"`
	// Shutdown has no effect, as every restore stops all nodes.
	Shutdown bool `json:"shutdown,omitempty"`
	// TimeoutSeconds is counted from the object's creation. By default it is a day.
	//
	// +kubebuilder:validation:Minimum=1
	TimeoutSeconds int32 `json:"timeoutSeconds,omitempty"`
}

// RestoreTarget names a CassandraDatacenter.
type RestoreTarget struct {
	database.Reference `json:",inline"`
	// ClusterName, if given, has to be the datacenter's. It guards against restoring into the wrong cluster.
	//
	// +kubebuilder:validation:MaxLength=100
	ClusterName string `json:"clusterName,omitempty"`
}
