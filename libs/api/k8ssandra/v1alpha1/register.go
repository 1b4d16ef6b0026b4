// Package v1alpha1 holds the resources of the API group k8ssandra.io: a Cassandra cluster, what runs beside it, and its backups.
//
// +kubebuilder:object:generate=true
// +groupName=k8ssandra.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of these resources.
var GroupVersion = schema.GroupVersion{Group: "k8ssandra.io", Version: "v1alpha1"}

// The kinds of the group.
const (
	ClusterKind  = "K8ssandraCluster"
	ReaperKind   = "Reaper"
	StargateKind = "Stargate"
	BackupKind   = "CassandraBackup"
	RestoreKind  = "CassandraRestore"
)

// AddToScheme registers the group's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &K8ssandraCluster{}, &K8ssandraClusterList{}, &Reaper{}, &ReaperList{}, &Stargate{}, &StargateList{},
		&CassandraBackup{}, &CassandraBackupList{}, &CassandraRestore{}, &CassandraRestoreList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
