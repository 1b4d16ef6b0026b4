package inventory

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	cassandra "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	k8ssandra "bitflow.com/bitflow/libs/api/k8ssandra/v1alpha1"
	"bitflow.com/bitflow/libs/cassandra/lifecycle"
	"bitflow.com/bitflow/libs/operator/conditions"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

func describeK8ssandra(cluster *k8ssandra.K8ssandraCluster) *pb.Database {
	d := idleIfStopped(describe(k8ssandra.ClusterKind, cluster, cluster.Status.Conditions, nil))
	d.Version, d.Warnings = cluster.Status.Version, cluster.Status.Warnings
	failIf(d, d.GetReason() == conditions.ReasonRefused || d.GetReason() == conditions.ReasonNameTaken)
	for _, dc := range cluster.Spec.Cassandra.Datacenters {
		d.Nodes += dc.Size
	}
	addPart := func(name string, part *k8ssandra.PartStatus) {
		if part != nil {
			d.Conditions = append(d.Conditions, conditionsOf(name, part.Conditions)...)
		}
	}
	for _, dc := range cluster.Status.Datacenters {
		d.NodesUp += dc.NodesUp
		failIf(d, dc.Cassandra != nil && inTrouble(dc.Cassandra.Conditions))
		addPart(dc.Name, dc.Cassandra)
		addPart(dc.Name+" Reaper", dc.Reaper)
		addPart(dc.Name+" Stargate", dc.Stargate)
	}
	return d
}

func describeDatacenter(dc *cassandra.CassandraDatacenter) *pb.Database {
	if metav1.GetControllerOf(dc) != nil {
		return nil
	}
	d := idleIfStopped(describe(cassandra.DatacenterKind, dc, dc.Status.Conditions, dc.Status.Waiting))
	d.Version, d.Nodes, d.NodesUp = string(dc.Spec.ServerVersion), dc.Spec.Size, dc.Status.NodesUp
	failIf(d, inTrouble(dc.Status.Conditions))
	return d
}

// idleIfStopped tells one that has been stopped from one that is on its way.
func idleIfStopped(d *pb.Database) *pb.Database {
	if d.GetReason() == lifecycle.ReasonStopped {
		d.Health = pb.Health_HEALTH_IDLE
	}
	return d
}

func inTrouble(datacenter []metav1.Condition) bool {
	return meta.IsStatusConditionTrue(datacenter, cassandra.ConditionStalled) || conditions.FaultIn(datacenter, cassandra.ConditionReady).Reason == lifecycle.ReasonNodeDown
}
