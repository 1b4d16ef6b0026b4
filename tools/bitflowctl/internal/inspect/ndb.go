package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	databaseapi "bitflow.com/bitflow/libs/api/database"
	ndb "bitflow.com/bitflow/libs/api/ndb/v1alpha1"
	"bitflow.com/bitflow/libs/ndb/lifecycle"
)

func listNDB(ctx context.Context, client dynamic.Interface, namespace string) (found []database, _ error) {
	var clusters ndb.NdbList
	var backups ndb.NdbBackupList
	var restores ndb.NdbRestoreList
	err := errors.Join(listIfKnown(ctx, client, ndb.GroupVersion.WithResource("ndbs"), namespace, &clusters),
		listIfKnown(ctx, client, ndb.GroupVersion.WithResource("ndbbackups"), namespace, &backups),
		listIfKnown(ctx, client, ndb.GroupVersion.WithResource("ndbrestores"), namespace, &restores))
	for _, cluster := range clusters.Items {
		found = append(found, describeNDB(&cluster))
	}
	var runs []run
	for _, backup := range backups.Items {
		runs = append(runs, run{&backup, ndb.BackupKind, backup.Spec.Cluster, backup.Status.Progress})
	}
	for _, restore := range restores.Items {
		runs = append(runs, run{&restore, ndb.RestoreKind, restore.Spec.Cluster, restore.Status})
	}
	return append(found, describeRuns(runs)...), err
}

func describeNDB(cluster *ndb.Ndb) database {
	status := cluster.Status
	d := describe(ndb.ClusterKind, cluster, status.Conditions)
	d.Version, d.Warnings = cmp.Or(status.Version, cluster.Spec.Version), status.Warnings
	for _, counted := range []string{status.ManagementNodes, status.DataNodes, status.SQLNodes} {
		var up, all int32
		_, _ = fmt.Sscanf(counted, "%d/%d", &up, &all) // it is empty until the manager has seen the cluster
		d.NodesUp, d.Nodes = d.NodesUp+up, d.Nodes+all
	}
	// A cluster that is still being created has never been available.
	lost := status.Fingerprint != "" && d.Reason != "Ready" && meta.IsStatusConditionFalse(status.Conditions, ndb.ConditionAvailable)
	d.Failing = lost || meta.IsStatusConditionTrue(status.Conditions, ndb.ConditionStalled) ||
		d.Reason == lifecycle.ReasonNodeDown || d.Reason == lifecycle.ReasonReorganizeFailed
	// A roll stops the channel for a while, so only a settled cluster is judged by it.
	if channel := status.Replication; d.Reason == "Ready" && channel != nil && !channel.Running && channel.Error != "" {
		d.Failing, d.Message = true, "replication has stopped: "+channel.Error
	}
	return d
}

// run is a backup or a restore.
type run struct {
	metav1.Object
	kind, cluster string
	progress      databaseapi.Progress
}

// describeRuns lists those in progress, and of each cluster the last backup and the last restore that have ended.
// A schedule leaves many behind, and a failure needs no attention once a later attempt has succeeded.
func describeRuns(runs []run) (found []database) {
	slices.SortFunc(runs, func(a, b run) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), b.GetCreationTimestamp().Compare(a.GetCreationTimestamp().Time), cmp.Compare(b.GetName(), a.GetName()))
	})
	shown := map[[3]string]bool{}
	for _, r := range runs {
		if phase := r.progress.Phase; phase == databaseapi.PhaseSucceeded || phase == databaseapi.PhaseFailed {
			series := [3]string{r.kind, r.GetNamespace(), r.cluster}
			if shown[series] {
				continue
			}
			shown[series] = true
		}
		d := describe(r.kind, r, r.progress.Conditions)
		d.Cluster, d.Failing = r.cluster, r.progress.Phase == databaseapi.PhaseFailed
		for _, node := range r.progress.Nodes {
			d.Nodes++
			if node.Phase == databaseapi.PhaseSucceeded {
				d.NodesUp++
			}
		}
		found = append(found, d)
	}
	return found
}
