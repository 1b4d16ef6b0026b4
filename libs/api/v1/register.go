// Package v1 holds the resources of the API group bitflow.com: sources, steps and regions.
//
// +kubebuilder:object:generate=true
// +groupName=bitflow.com
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of these resources.
var GroupVersion = schema.GroupVersion{Group: "bitflow.com", Version: "v1"}

// The kinds of the group.
const (
	SourceKind = "BitflowSource"
	StepKind   = "BitflowStep"
	RegionKind = "BitflowRegion"
)

// AddToScheme registers the group's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &BitflowSource{}, &BitflowSourceList{}, &BitflowStep{}, &BitflowStepList{}, &BitflowRegion{}, &BitflowRegionList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
