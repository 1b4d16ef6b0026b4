package inspect

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	cassandra "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	k8ssandra "bitflow.com/bitflow/libs/api/k8ssandra/v1alpha1"
	"bitflow.com/bitflow/libs/cassandra/lifecycle"
	"bitflow.com/bitflow/libs/operator/conditions"
)

func listCassandra(ctx context.Context, client dynamic.Interface, namespace string) (found []database, _ error) {
	var clusters k8ssandra.K8ssandraClusterList
	var datacenters cassandra.CassandraDatacenterList
	err := errors.Join(listIfKnown(ctx, client, k8ssandra.GroupVersion.WithResource("k8ssandraclusters"), namespace, &clusters),
		listIfKnown(ctx, client, cassandra.GroupVersion.WithResource("cassandradatacenters"), namespace, &datacenters))
	for _, k := range clusters.Items {
		d := describe(k8ssandra.ClusterKind, &k, k.Status.Conditions)
		d.Version, d.Warnings = k.Status.Version, k.Status.Warnings
		d.Failing = d.Reason == conditions.ReasonRefused || d.Reason == conditions.ReasonNameTaken
		for _, dc := range k.Spec.Cassandra.Datacenters {
			d.Nodes += dc.Size
		}
		for _, dc := range k.Status.Datacenters {
			d.NodesUp, d.Failing = d.NodesUp+dc.NodesUp, d.Failing || dc.Cassandra != nil && inTrouble(dc.Cassandra.Conditions)
		}
		found = append(found, d)
	}
	for _, dc := range datacenters.Items {
		if metav1.GetControllerOf(&dc) == nil {
			d := describe(cassandra.DatacenterKind, &dc, dc.Status.Conditions)
			d.Version, d.Nodes, d.NodesUp, d.Failing = string(dc.Spec.ServerVersion), dc.Spec.Size, dc.Status.NodesUp, inTrouble(dc.Status.Conditions)
			found = append(found, d)
		}
	}
	return found, err
}

func inTrouble(datacenter []metav1.Condition) bool {
	return meta.IsStatusConditionTrue(datacenter, cassandra.ConditionStalled) || conditions.FaultIn(datacenter, cassandra.ConditionReady).Reason == lifecycle.ReasonNodeDown
}
