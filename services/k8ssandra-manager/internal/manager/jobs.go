package manager

import (
	"context"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	cassandra "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	api "bitflow.com/bitflow/libs/api/k8ssandra/v1alpha1"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/cassandra/node"
	"bitflow.com/bitflow/libs/database/backups"
	"bitflow.com/bitflow/libs/database/control"
	"bitflow.com/bitflow/libs/operator/controller"
	"bitflow.com/bitflow/services/k8ssandra-manager/internal/plan"
)

// What backups and restores share: each runs a Job on every node's volume, and ends once.

func (m *manager) watchBackupsAndRestores() {
	control.Add(m.Service, "backups", m.backups, func(b *api.CassandraBackup) *[]metav1.Condition { return &b.Status.Conditions }, m.reconcileBackup,
		controller.Owns(m.runner.Jobs), controller.Follows(m.datacenters.Cache, control.NamesIn[*cassandra.CassandraDatacenter](m.backupsOf)))
	control.Add(m.Service, "restores", m.restores, func(r *api.CassandraRestore) *[]metav1.Condition { return &r.Status.Conditions }, m.reconcileRestore,
		controller.Owns(m.runner.Jobs), controller.Follows(m.datacenters.Cache, control.NamesIn[*cassandra.CassandraDatacenter](m.restoresOf)))
}

func backupRun(b *api.CassandraBackup) backups.Run {
	return backups.Run{Object: b, Kind: api.BackupKind, Target: b.Spec.CassandraDatacenter, TimeoutSeconds: b.Spec.TimeoutSeconds, Progress: &b.Status.Progress, Purge: b.Spec.Purge}
}

func restoreRun(r *api.CassandraRestore) backups.Run {
	return backups.Run{Object: r, Kind: api.RestoreKind, Target: r.Spec.CassandraDatacenter.Name, TimeoutSeconds: r.Spec.TimeoutSeconds, Progress: &r.Status, Source: r.Spec.Backup}
}

func volumesOf(dc *cassandra.CassandraDatacenter) backups.Nodes {
	return backups.Nodes{Pods: names.Pods(dc), Selector: names.Of(dc).Selector(), ClaimOf: names.Claim}
}

// runOnNodes returns nil once the order has been carried out on every volume.
func (m *manager) runOnNodes(ctx context.Context, run backups.Run, dc *cassandra.CassandraDatacenter, medusa *api.Medusa, order node.Job) error {
	err := m.runner.RunOnNodes(ctx, run, order.Action, func(pod string) (*batchv1.Job, error) {
		order.Pod = pod
		return plan.MedusaJob(run, dc, medusa, order, m.options.Image)
	})
	if err != nil {
		return err
	}
	return m.runner.CheckSameVolumes(ctx, run, volumesOf(dc))
}
