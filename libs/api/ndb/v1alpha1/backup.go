package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/libs/api/database"
)

// NdbBackup is one native backup of a cluster. Deleting it leaves the data in the bucket.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Cluster,type=string,JSONPath=`.spec.cluster`
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type NdbBackup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   BackupSpec   `json:"spec"`
	Status BackupStatus `json:"status,omitzero"`
}

// NdbBackupList is a list of them.
//
// +kubebuilder:object:root=true
type NdbBackupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []NdbBackup `json:"items"`
}

// BackupSpec says what to back up.
type BackupSpec struct {
	// Cluster is the name of an Ndb that has spec.backup.
	//
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a backup is made once: for another, create another NdbBackup"
	Cluster string `json:"cluster"`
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
	// BackupID is NDB's own.
	BackupID int64 `json:"backupID,omitempty"`
	// Storage is the bucket that it went to, so that it can be restored when its cluster is gone.
	Storage *database.Storage `json:"storage,omitempty"`
}

// NdbRestore fills a cluster that has no NDB table from a backup, once.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Backup,type=string,JSONPath=`.spec.backup`
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type NdbRestore struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   RestoreSpec       `json:"spec"`
	Status database.Progress `json:"status,omitzero"`
}

// NdbRestoreList is a list of them.
//
// +kubebuilder:object:root=true
type NdbRestoreList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []NdbRestore `json:"items"`
}

// RestoreSpec says what to restore, and where.
//
// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a restore is made once: for another, create another NdbRestore"
type RestoreSpec struct {
	// Backup is the name of an NdbBackup. If there is none, it is that of a backup in the cluster's own bucket and prefix.
	//
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-._A-Za-z0-9]*$`
	Backup string `json:"backup"`
	// Cluster is the name of an Ndb.
	//
	// +kubebuilder:validation:MaxLength=253
	Cluster string `json:"cluster"`
	// TimeoutSeconds is counted from the object's creation. By default it is a day.
	//
	// +kubebuilder:validation:Minimum=1
	TimeoutSeconds int32 `json:"timeoutSeconds,omitempty"`
}
