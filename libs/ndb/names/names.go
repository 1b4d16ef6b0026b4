// Package names derives the names of a cluster's objects from that of its Ndb. Users' claims have them, so they can never change.
package names

import (
	"cmp"
	"fmt"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	api "bitflow.com/bitflow/libs/api/ndb/v1alpha1"
	"bitflow.com/bitflow/libs/ndb/node"
)

const (
	// LabelPart is on all that the manager makes, and says which part of a cluster it belongs to.
	LabelPart = "bitflow.com/ndb"
	// PartDatabase is its value for the nodes.
	PartDatabase = "database"
	// PartScheduled is its value for the backups that retention may delete.
	PartScheduled = "scheduled-backup"
	// Lease says which installation runs NDB in its namespace.
	Lease = "bitflow-ndb"

	defaultGroup = "default"
)

// Labels are those of one part of a cluster.
func Labels(cluster, part string) map[string]string {
	return map[string]string{LabelPart: part, api.LabelCluster: cluster}
}

// Meta is that of an object of which a cluster has one.
func Meta(n *api.Ndb, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: n.Namespace, Name: name, Labels: Labels(n.Name, PartDatabase)}
}

// NodesService gives each pod its DNS name.
func NodesService(n *api.Ndb) string { return n.Name + "-nodes" }

// Domain follows a pod's name in its DNS name.
func Domain(n *api.Ndb) string { return NodesService(n) + "." + n.Namespace + ".svc" }

// ConfigMap has config.ini.
func ConfigMap(n *api.Ndb) string { return n.Name + "-config" }

// OperatorSecret has the certificates of the agents and of the manager.
func OperatorSecret(n *api.Ndb) string { return n.Name + "-ndb-operator" }

// RootSecret has root's password.
func RootSecret(n *api.Ndb) string {
	if given := n.Spec.Mysqld.RootPasswordSecret; given != nil {
		return given.Name
	}
	return n.Name + "-root"
}

// TLSSecret has the SQL nodes' certificate.
func TLSSecret(n *api.Ndb) string {
	if given := n.Spec.Mysqld.SSLSecret; given != nil {
		return given.Name
	}
	return n.Name + "-tls"
}

// Set is nodes that are alike, and that one StatefulSet runs.
type Set struct {
	// Name is also that of its PodDisruptionBudget, and of the Service of SQL nodes.
	Name string
	Type node.Type
	// Group is the server group of SQL nodes.
	Group string
	// Claim is nil for management nodes.
	Claim *api.ClaimTemplate
	// Servers is what the spec says of them. Nodes of the other types have just its Replicas and Pods.
	api.Servers

	cluster *api.Ndb
}

// Managers returns a cluster's management nodes.
func Managers(n *api.Ndb) Set {
	return Set{Name: n.Name + "-mgmd", Type: node.Management, Servers: api.Servers{Replicas: &n.Spec.Mgmd.Nodes, Pods: n.Spec.Mgmd.Pods}, cluster: n}
}

// Data returns its data nodes.
func Data(n *api.Ndb) Set {
	spec := &n.Spec.Ndbd
	return Set{Name: n.Name + "-ndbd", Type: node.Data, Claim: &spec.VolumeClaimTemplate, Servers: api.Servers{Replicas: &spec.Nodes, Pods: spec.Pods}, cluster: n}
}

// Servers returns its SQL nodes: first those that are in no group.
func Servers(n *api.Ndb) []Set {
	spec := &n.Spec.Mysqld
	sets := []Set{{Name: n.Name + "-mysqld", Type: node.SQL, Group: defaultGroup, Claim: &spec.VolumeClaimTemplate, Servers: spec.Servers, cluster: n}}
	for _, group := range spec.Groups {
		set := sets[0]
		set.Name, set.Group, set.Servers = set.Name+"-"+group.Name, group.Name, inherit(group.Servers, spec.Servers)
		sets = append(sets, set)
	}
	return sets
}

func inherit(own, common api.Servers) api.Servers {
	config := api.Settings{}
	maps.Copy(config, common.Config)
	maps.Copy(config, own.Config)
	own.Config, own.PodTemplateSpec = config, cmp.Or(own.PodTemplateSpec, common.PodTemplateSpec)
	if own.Resources.Requests == nil && own.Resources.Limits == nil {
		own.Resources = common.Resources
	}
	if own.NodeSelector == nil {
		own.NodeSelector = common.NodeSelector
	}
	if own.Tolerations == nil {
		own.Tolerations = common.Tolerations
	}
	return own
}

// Sets returns all of a cluster's, in the order in which they restart.
func Sets(n *api.Ndb) []Set { return append([]Set{Managers(n), Data(n)}, Servers(n)...) }

// Size is how many nodes the spec asks for.
func (s Set) Size() int { return int(ptr.Deref(s.Replicas, 1)) }

// Pod names one of them.
func (s Set) Pod(ordinal int) string { return fmt.Sprint(s.Name, "-", ordinal) }

// PodNames are those of all that the spec asks for.
func (s Set) PodNames() (pods []string) {
	for ordinal := range s.Size() {
		pods = append(pods, s.Pod(ordinal))
	}
	return pods
}

// Host is its DNS name.
func (s Set) Host(ordinal int) string { return s.Pod(ordinal) + "." + Domain(s.cluster) }

// Hosts are those of all that the spec asks for.
func (s Set) Hosts() (hosts []string) {
	for ordinal := range s.Size() {
		hosts = append(hosts, s.Host(ordinal))
	}
	return hosts
}

// IDs are the node ids, by ordinal. SQL nodes have some to spare.
func (s Set) IDs() (ids []int32) {
	first, fixed := map[node.Type]int32{node.Management: node.FirstManagementID, node.Data: node.FirstDataID}[s.Type]
	if !fixed {
		return s.cluster.Status.Config.Slots[s.Name]
	}
	for ordinal := range int32(s.Size()) {
		ids = append(ids, first+ordinal)
	}
	return ids
}

// Volume starts the name of each claim.
func (s Set) Volume() string { return cmp.Or(s.Claim.Metadata.Name, "data") }

// ClaimOf names a pod's claim.
func (s Set) ClaimOf(pod string) string { return s.Volume() + "-" + pod }

// Meta is that of its objects. Their labels select its pods.
func (s Set) Meta() metav1.ObjectMeta {
	meta := Meta(s.cluster, s.Name)
	meta.Labels[api.LabelNodeType] = string(s.Type)
	if s.Group != "" {
		meta.Labels[api.LabelServerGroup] = s.Group
	}
	return meta
}
