package inventory

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"

	ndb "bitflow.com/bitflow/libs/api/ndb/v1alpha1"
	"bitflow.com/bitflow/libs/ndb/lifecycle"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

func describeNDB(cluster *ndb.Ndb) *pb.Database {
	status := cluster.Status
	d := describe(ndb.ClusterKind, cluster, status.Conditions, status.Waiting)
	d.Version, d.Warnings = cmp.Or(status.Version, cluster.Spec.Version), status.Warnings
	for _, counted := range []string{status.ManagementNodes, status.DataNodes, status.SQLNodes} {
		var up, all int32
		_, _ = fmt.Sscanf(counted, "%d/%d", &up, &all) // it is empty until the manager has seen the cluster
		d.NodesUp, d.Nodes = d.GetNodesUp()+up, d.GetNodes()+all
	}
	// A cluster that is still being created has never been available.
	lost := status.Fingerprint != "" && d.GetReason() != reasonReady && meta.IsStatusConditionFalse(status.Conditions, ndb.ConditionAvailable)
	failIf(d, lost || meta.IsStatusConditionTrue(status.Conditions, ndb.ConditionStalled) ||
		d.GetReason() == lifecycle.ReasonNodeDown || d.GetReason() == lifecycle.ReasonReorganizeFailed)
	// A roll stops the channel for a while, so only a settled cluster is judged by it.
	if channel := status.Replication; d.GetReason() == reasonReady && channel != nil && !channel.Running && channel.Error != "" {
		d.Message = "replication has stopped: " + channel.Error
		failIf(d, true)
	}
	return d
}
