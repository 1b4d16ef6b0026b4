// Package inventory describes the databases in a cluster from their resources, for the gateway and for bitflowctl.
package inventory

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	cassandra "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	"bitflow.com/bitflow/libs/api/database"
	k8ssandra "bitflow.com/bitflow/libs/api/k8ssandra/v1alpha1"
	ndb "bitflow.com/bitflow/libs/api/ndb/v1alpha1"
	"bitflow.com/bitflow/libs/operator/conditions"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// Kind is a kind of resource that has a part in the inventory.
type Kind struct {
	Resource schema.GroupVersionResource
	// Describe takes objects of the kind, in any order, and gives those worth showing, in a fixed one.
	Describe func([]*unstructured.Unstructured) []*pb.Database
}

// Kinds has them all, in the order to show them in. A cluster need not have any of their CRDs.
var Kinds = []Kind{
	{k8ssandra.GroupVersion.WithResource("k8ssandraclusters"), clusters(describeK8ssandra)},
	{cassandra.GroupVersion.WithResource("cassandradatacenters"), clusters(describeDatacenter)},
	{k8ssandra.GroupVersion.WithResource("cassandrabackups"), runs(func(b *k8ssandra.CassandraBackup) run {
		return run{b, k8ssandra.BackupKind, b.Spec.CassandraDatacenter, b.Status.Progress}
	})},
	{k8ssandra.GroupVersion.WithResource("cassandrarestores"), runs(func(r *k8ssandra.CassandraRestore) run {
		return run{r, k8ssandra.RestoreKind, r.Spec.CassandraDatacenter.Name, r.Status}
	})},
	{ndb.GroupVersion.WithResource("ndbs"), clusters(describeNDB)},
	{ndb.GroupVersion.WithResource("ndbbackups"), runs(func(b *ndb.NdbBackup) run {
		return run{b, ndb.BackupKind, b.Spec.Cluster, b.Status.Progress}
	})},
	{ndb.GroupVersion.WithResource("ndbrestores"), runs(func(r *ndb.NdbRestore) run {
		return run{r, ndb.RestoreKind, r.Spec.Cluster, r.Status}
	})},
}

// reasonReady stands for the reason of a condition Ready that is True.
const reasonReady = "Ready"

// readEach leaves out objects that are another operator's, and have fields of other types.
func readEach[T, R any](objects []*unstructured.Unstructured, read func(*T) R) (all []R) {
	for _, object := range objects {
		if typed := new(T); runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed) == nil {
			all = append(all, read(typed))
		}
	}
	return all
}

// clusters takes a function that returns nil for an object that is only a part of another.
func clusters[T any](describe func(*T) *pb.Database) func([]*unstructured.Unstructured) []*pb.Database {
	return func(objects []*unstructured.Unstructured) []*pb.Database {
		found := slices.DeleteFunc(readEach(objects, describe), func(d *pb.Database) bool { return d == nil })
		slices.SortFunc(found, func(a, b *pb.Database) int {
			return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
		})
		return found
	}
}

// describe takes the wait that the object is in, or nil.
func describe(kind string, object metav1.Object, status []metav1.Condition, wait *database.Wait) *pb.Database {
	fault := conditions.FaultIn(status, database.ConditionReady)
	d := &pb.Database{
		Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName(), Reason: cmp.Or(fault.Reason, reasonReady), Message: fault.Message,
		Health: pb.Health_HEALTH_WAITING, Conditions: conditionsOf("", status),
	}
	if fault.None() {
		d.Health = pb.Health_HEALTH_OK
	}
	if wait != nil {
		d.Since = timestamppb.New(wait.Since.Time)
	} else if ready := meta.FindStatusCondition(status, database.ConditionReady); ready != nil && !ready.LastTransitionTime.IsZero() {
		d.Since = timestamppb.New(ready.LastTransitionTime.Time)
	}
	return d
}

func failIf(d *pb.Database, failing bool) {
	if failing {
		d.Failing, d.Health = true, pb.Health_HEALTH_FAILING
	}
}

func conditionsOf(part string, status []metav1.Condition) (all []*pb.DatabaseCondition) {
	for _, c := range status {
		all = append(all, &pb.DatabaseCondition{Part: part, Type: c.Type, Status: string(c.Status), Reason: c.Reason, Message: c.Message})
	}
	return all
}
