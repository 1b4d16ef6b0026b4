// Package v1beta1 holds the resource of the API group cassandra.datastax.com. Its fields have the names
// that cass-operator gives them.
//
// +kubebuilder:object:generate=true
// +groupName=cassandra.datastax.com
package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of the resource.
var GroupVersion = schema.GroupVersion{Group: "cassandra.datastax.com", Version: "v1beta1"}

// DatacenterKind is the group's one kind.
const DatacenterKind = "CassandraDatacenter"

// The labels of a datacenter's pods.
const (
	LabelCluster    = "cassandra.datastax.com/cluster"
	LabelDatacenter = "cassandra.datastax.com/datacenter"
	LabelRack       = "cassandra.datastax.com/rack"
	LabelSeed       = "cassandra.datastax.com/seed-node"
)

// The condition types.
const (
	// ConditionReady is True when every node serves with the current spec, and nothing is left to do.
	ConditionReady = "Ready"
	// ConditionInitialized is True from the first time that the datacenter is Ready.
	ConditionInitialized = "Initialized"
	// ConditionStalled is True when what Ready waits for has taken longer than it should.
	ConditionStalled = "Stalled"

	ConditionScalingUp       = "ScalingUp"
	ConditionScalingDown     = "ScalingDown"
	ConditionUpdating        = "Updating"
	ConditionStopped         = "Stopped"
	ConditionReplacingNodes  = "ReplacingNodes"
	ConditionResizingVolumes = "ResizingVolumes"
	ConditionDecommissioned  = "Decommissioned"
)

// AddToScheme registers the group's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &CassandraDatacenter{}, &CassandraDatacenterList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
