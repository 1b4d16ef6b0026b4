// Package names derives the names of a cluster's objects from Cassandra's own, as cass-operator does. Users' claims
// have these names, so they can never change.
package names

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	api "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	"bitflow.com/bitflow/libs/operator/naming"
)

const (
	// LabelPart is on all that the managers make, and says which part of a cluster it belongs to.
	LabelPart = "bitflow.com/cassandra"
	// PartDatabase is its value for the nodes.
	PartDatabase = "database"
	// AnnotationRestore on a datacenter asks for a start with the download of that name, and on its pods says which they had.
	AnnotationRestore = "bitflow.com/restore"
	// Lease says which installation runs Cassandra in its namespace. Another may run the analysis there.
	Lease = "bitflow-cassandra"

	// DataVolume starts the name of each claim.
	DataVolume = "server-data"
	// maxStatefulSet leaves room for the hash that Kubernetes adds, in a label of each pod.
	maxStatefulSet = 52
)

var unfit = regexp.MustCompile(`[^-a-z0-9]`)

// Clean makes a name of Cassandra's fit for a Service.
func Clean(name string) string {
	clean := strings.Trim(unfit.ReplaceAllString(strings.ReplaceAll(strings.ToLower(name), "_", "-"), ""), "-")
	if clean == "" {
		clean = naming.Hash(name)
	}
	if clean[0] <= '9' {
		clean = "c" + clean
	}
	return naming.LabelValue(clean)
}

// Join makes one such name of several parts.
func Join(parts ...string) string { return naming.LabelValue(strings.Join(parts, "-")) }

// Cluster is the cleaned name of a cluster.
type Cluster string

// ClusterOf returns the cluster that a datacenter is in.
func ClusterOf(dc *api.CassandraDatacenter) Cluster {
	return Cluster(Clean(string(dc.Spec.ClusterName)))
}

// SeedService has a few nodes that are up.
func (c Cluster) SeedService() string { return Join(string(c), "seed-service") }

// OperatorSecret has the cluster's authority and the managers' login.
func (c Cluster) OperatorSecret() string { return Join(string(c), "operator") }

// SuperuserSecret is the one that is generated.
func (c Cluster) SuperuserSecret() string { return Join(string(c), "superuser") }

// JMXSecret has the logins that the nodes accept on their JMX port.
func (c Cluster) JMXSecret() string { return Join(string(c), "jmx") }

// SecretLabels are those of the Secrets that are generated.
func (c Cluster) SecretLabels() map[string]string {
	return map[string]string{LabelPart: "secret", api.LabelCluster: string(c)}
}

// Datacenter names the objects of one.
type Datacenter struct {
	Cluster Cluster
	// Name is Cassandra's.
	Name string
}

// Of returns the names of a datacenter.
func Of(dc *api.CassandraDatacenter) Datacenter {
	return Datacenter{ClusterOf(dc), cmp.Or(string(dc.Spec.DatacenterName), dc.Name)}
}

// With names something that there is one of in the datacenter.
func (d Datacenter) With(suffix string) string { return Join(string(d.Cluster), Clean(d.Name), suffix) }

// Service has the pods that are Ready.
func (d Datacenter) Service() string { return d.With("service") }

// AllPodsService gives each pod its DNS name.
func (d Datacenter) AllPodsService() string { return d.With("all-pods-service") }

// StatefulSet runs a rack.
func (d Datacenter) StatefulSet(rack string) string {
	return naming.Fit(strings.Join([]string{string(d.Cluster), Clean(d.Name), Clean(rack), "sts"}, "-"), maxStatefulSet)
}

// Pod is one node of a rack.
func (d Datacenter) Pod(rack string, ordinal int) string {
	return fmt.Sprint(d.StatefulSet(rack), "-", ordinal)
}

// Selector picks the datacenter's nodes.
func (d Datacenter) Selector() map[string]string {
	return map[string]string{LabelPart: PartDatabase, api.LabelCluster: string(d.Cluster), api.LabelDatacenter: Clean(d.Name)}
}

// Claim is a pod's volume.
func Claim(pod string) string { return DataVolume + "-" + pod }

// Racks returns a datacenter's racks, of which it has at least one.
func Racks(dc *api.CassandraDatacenter) api.Racks {
	if len(dc.Spec.Racks) == 0 {
		return api.Racks{{Name: "default"}}
	}
	return dc.Spec.Racks
}

// RackSize is the share of a datacenter's nodes that one of its racks gets. It goes by the order of their names,
// so that rearranging the list moves no node.
func RackSize(dc *api.CassandraDatacenter, rack string) int {
	racks, before := Racks(dc), 0
	for _, other := range racks {
		if other.Name < rack {
			before++
		}
	}
	return (int(dc.Spec.Size) + len(racks) - 1 - before) / len(racks)
}

// Pods returns those that a datacenter's spec asks for.
func Pods(dc *api.CassandraDatacenter) (pods []string) {
	for _, rack := range Racks(dc) {
		for ordinal := range RackSize(dc, rack.Name) {
			pods = append(pods, Of(dc).Pod(rack.Name, ordinal))
		}
	}
	return pods
}
