package manager

import (
	"cmp"
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "bitflow.com/bitflow/libs/api/k8ssandra/v1alpha1"
	"bitflow.com/bitflow/libs/cassandra/node"
	"bitflow.com/bitflow/libs/operator/conditions"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/services/k8ssandra-manager/internal/plan"
)

// One backup or restore of a datacenter runs at a time: a node keeps one snapshot, and one download.

// contender is one of them.
type contender struct {
	metav1.Object
	kind, datacenter string
	progress         api.Progress
}

func backupAsContender(b *api.CassandraBackup) contender {
	return contender{b, api.BackupKind, b.Spec.CassandraDatacenter, b.Status.Progress}
}

func restoreAsContender(r *api.CassandraRestore) contender {
	return contender{r, api.RestoreKind, r.Spec.CassandraDatacenter.Name, r.Status}
}

func (c contender) started() bool {
	return c.progress.StartTime != nil && !plan.Ended(c.progress.Phase)
}

func (c contender) wait() error { return waiting("waiting for %s %s", c.kind, c.GetName()) }

func (m *manager) contenders(beside metav1.Object, datacenter string) (all []contender) {
	for _, b := range m.backupsOf(service.Beside(beside, datacenter)) {
		all = append(all, backupAsContender(b))
	}
	for _, r := range m.restoresOf(service.Beside(beside, datacenter)) {
		all = append(all, restoreAsContender(r))
	}
	return all
}

// takeTurn returns nil once the object alone has the datacenter. It first writes its start time, and then reads the
// others' past the cache. Of two that do so at once, at least one sees the other and steps back, and the older then goes first.
func (m *manager) takeTurn(ctx context.Context, object client.Object, progress *api.Progress, datacenter string, obstacle error) error {
	claimed := progress.StartTime
	progress.StartTime = nil
	if err := cmp.Or(m.awaitOthers(object, datacenter), obstacle); err != nil {
		return err
	} else if claimed == nil {
		progress.StartTime = new(metav1.Now())
		return waiting("waiting to begin")
	}

	var backups api.CassandraBackupList
	var restores api.CassandraRestoreList
	here := client.InNamespace(object.GetNamespace())
	if err := errors.Join(m.Client.List(ctx, &backups, here), m.Client.List(ctx, &restores, here)); err != nil {
		return err
	}
	var all []contender
	for i := range backups.Items {
		all = append(all, backupAsContender(&backups.Items[i]))
	}
	for i := range restores.Items {
		all = append(all, restoreAsContender(&restores.Items[i]))
	}
	for _, other := range all {
		if other.GetUID() != object.GetUID() && other.datacenter == datacenter && other.started() {
			return other.wait()
		}
	}
	progress.StartTime = claimed
	return nil
}

func (m *manager) awaitOthers(object metav1.Object, datacenter string) error {
	for _, other := range m.contenders(object, datacenter) {
		older := cmp.Or(other.GetCreationTimestamp().Compare(object.GetCreationTimestamp().Time), cmp.Compare(other.GetName(), object.GetName())) < 0
		if other.GetUID() != object.GetUID() && (other.started() || older && !plan.Ended(other.progress.Phase) || m.hasJobs(other)) {
			return other.wait()
		}
	}
	return nil
}

// hasJobs reports whether one that has ended is still to be tidied up after, or is being purged.
func (m *manager) hasJobs(c contender) bool {
	has := func(action, pod string) bool { return m.jobs.Has(service.Beside(c, plan.JobName(c, action, pod))) }
	return has(node.JobPurge, "") && conditions.FaultIn(c.progress.Conditions, api.ConditionReady).Reason != reasonPurgeFailed ||
		slices.ContainsFunc(c.progress.Nodes, func(n api.NodeProgress) bool { return has(node.JobUpload, n.Pod) || has(node.JobDownload, n.Pod) })
}

// awaitPurge lets every backup and restore that has begun go first, and each restore of this backup.
func (m *manager) awaitPurge(b *api.CassandraBackup) error {
	for _, r := range m.restores.In(b.Namespace) {
		if r.Spec.Backup == b.Name && !plan.Ended(r.Status.Phase) {
			return restoreAsContender(r).wait()
		}
	}
	for _, other := range m.contenders(b, b.Spec.CassandraDatacenter) {
		if other.GetUID() != b.UID && (other.started() || m.hasJobs(other)) {
			return other.wait()
		}
	}
	return nil
}
