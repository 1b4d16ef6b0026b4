// Package v1alpha1 holds the resources of the API group mysql.oracle.com: a MySQL NDB Cluster, and its backups.
//
// +kubebuilder:object:generate=true
// +groupName=mysql.oracle.com
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of these resources.
var GroupVersion = schema.GroupVersion{Group: "mysql.oracle.com", Version: "v1alpha1"}

// The kinds of the group.
const (
	ClusterKind = "Ndb"
	BackupKind  = "NdbBackup"
	RestoreKind = "NdbRestore"
)

// The labels of a cluster's objects.
const (
	LabelCluster = "mysql.oracle.com/cluster"
	// LabelNodeType is mgmd, ndbd or mysqld.
	LabelNodeType = "mysql.oracle.com/node-type"
	// LabelServerGroup is on SQL nodes.
	LabelServerGroup = "mysql.oracle.com/server-group"
)

// AnnotationFingerprint on an Ndb is that of its spec. It equals status.fingerprint once every node runs as the spec says.
const AnnotationFingerprint = "bitflow.com/fingerprint"

// The conditions of an Ndb, besides Ready.
const (
	// ConditionAvailable is True while every node group has a started node and an SQL node takes clients, even during a change.
	ConditionAvailable = "Available"
	// ConditionStalled is True once a wait has passed its deadline.
	ConditionStalled = "Stalled"
)

// AddToScheme registers the group's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &Ndb{}, &NdbList{}, &NdbBackup{}, &NdbBackupList{}, &NdbRestore{}, &NdbRestoreList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
