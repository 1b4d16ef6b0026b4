package manager

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	cassandra "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	"bitflow.com/bitflow/libs/api/database"
	api "bitflow.com/bitflow/libs/api/k8ssandra/v1alpha1"
	"bitflow.com/bitflow/libs/cassandra/lifecycle"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/cassandra/node"
	"bitflow.com/bitflow/libs/database/backups"
	"bitflow.com/bitflow/libs/database/control"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/cassandra/v1"
	"bitflow.com/bitflow/services/k8ssandra-manager/internal/plan"
)

// A restore downloads every node's files while the datacenter serves. Only when all have theirs does it ask for the restart that swaps them in.
func (m *manager) reconcileRestore(ctx context.Context, r *api.CassandraRestore) (time.Duration, error) {
	run := restoreRun(r)
	if !run.Ended() {
		return m.runner.Advance(ctx, run, func(ctx context.Context) error { return m.restore(ctx, r) })
	}
	err := m.runner.TidyUp(ctx, run, func() {
		dc, _ := m.datacenterOf(r, r.Spec.CassandraDatacenter.Name)
		if dc == nil || dc.Annotations[names.AnnotationRestore] == string(r.UID) {
			return // Some nodes may have swapped theirs in, and the others have to follow.
		}
		err := m.callEach(ctx, dc, r.Status.Nodes, func(ctx context.Context, agent pb.AgentServiceClient) error {
			_, err := agent.DropDownload(ctx, &pb.DropDownloadRequest{Restore: string(r.UID)})
			return err
		})
		if err != nil {
			m.Log.Warn("Cannot delete a download; the next restore will", zap.Stringer("restore", service.KeyOf(r)), zap.Error(err))
		}
	})
	return 0, cmp.Or(err, run.Outcome())
}

func (m *manager) restore(ctx context.Context, r *api.CassandraRestore) error {
	dc, err := m.datacenterOf(r, r.Spec.CassandraDatacenter.Name)
	if err != nil {
		return err
	}
	if r.Status.Phase == database.PhaseRestarting {
		return m.restart(ctx, r, dc)
	}
	if err := m.checkTarget(r, dc); err != nil {
		return err
	}
	medusa, backup, err := m.sourceOf(r, dc)
	if err != nil {
		return err
	}
	if r.Status.Phase == database.PhasePending {
		return m.beginRestore(ctx, r, dc)
	}
	err = m.runOnNodes(ctx, restoreRun(r), dc, medusa, node.Job{
		Action: node.JobDownload, Backup: backup, Restore: string(r.UID),
		Pods: names.Pods(dc), Datacenter: names.Of(dc).Name, Version: string(dc.Spec.ServerVersion),
	})
	if err != nil {
		return err
	}
	// The status says so first. A manager that took this for a restore that can still fail would delete the downloads.
	r.Status.Phase = database.PhaseRestarting
	return control.Waiting("waiting for the nodes to restart")
}

func (m *manager) checkTarget(r *api.CassandraRestore, dc *cassandra.CassandraDatacenter) error {
	if named := r.Spec.CassandraDatacenter.ClusterName; named != "" && named != string(dc.Spec.ClusterName) {
		return backups.Failed("CassandraDatacenter %s is in cluster %q, and not in %q", dc.Name, dc.Spec.ClusterName, named)
	}
	others := len(dc.Spec.AdditionalSeeds) > 0
	for _, other := range m.datacenters.In(dc.Namespace) {
		others = others || other.UID != dc.UID && names.ClusterOf(other) == names.ClusterOf(dc)
	}
	if others {
		return backups.Failed("cluster %q has other datacenters, which would bring back what was written since: remove them, restore, and add them again", dc.Spec.ClusterName)
	} else if dc.Spec.Stopped {
		return control.Waiting("waiting for CassandraDatacenter %s to be resumed, as the download runs beside its pods", dc.Name)
	}
	return nil
}

// sourceOf returns where the backup is, and its name there.
func (m *manager) sourceOf(r *api.CassandraRestore, dc *cassandra.CassandraDatacenter) (*api.Medusa, string, error) {
	backup := m.backups.Get(service.Beside(r, r.Spec.Backup))
	switch {
	case backup == nil:
		medusa, err := m.medusaOf(dc)
		if err != nil {
			err = backups.Failed("there is no CassandraBackup %s, and no bucket to look for it in: %v", r.Spec.Backup, err)
		}
		return medusa, r.Spec.Backup, err
	case r.Status.Phase == database.PhasePending || backup.Status.Medusa == nil: // A purge waits for one that has begun.
		return backup.Status.Medusa, plan.StoredName(backup), backupRun(backup).Restorable()
	}
	return backup.Status.Medusa, plan.StoredName(backup), nil
}

func (m *manager) beginRestore(ctx context.Context, r *api.CassandraRestore, dc *cassandra.CassandraDatacenter) error {
	// In place, the datacenter need not be Ready: it may be its damage that the restore is to mend.
	var obstacle error
	if !r.Spec.InPlace {
		obstacle = readyDatacenter(dc)
	}
	if err := m.runner.TakeTurn(ctx, restoreRun(r), obstacle); err != nil {
		return err
	}
	if !r.Spec.InPlace {
		if err := m.checkEmpty(ctx, dc); err != nil {
			return err
		}
	}
	nodes, err := m.runner.Volumes(ctx, restoreRun(r), volumesOf(dc))
	if err != nil {
		return err
	} else if len(dc.Status.NodeStatuses) > len(nodes) {
		return control.Waiting("waiting for CassandraDatacenter %s to scale down", dc.Name)
	}
	r.Status.Phase, r.Status.Nodes = database.PhaseRunning, nodes
	return control.Waiting("waiting for the download to begin")
}

func (m *manager) checkEmpty(ctx context.Context, dc *cassandra.CassandraDatacenter) error {
	nodes, err := m.nodesOf(ctx, dc)
	if err != nil {
		return err
	}
	n, err := nodes.Node(ctx, nodes.pods[names.Pods(dc)[0]])
	if n.GetState() != pb.State_STATE_UP {
		return control.Waiting("waiting for a node to list the keyspaces: %v", err)
	}
	for _, keyspace := range n.GetKeyspaces() {
		if !lifecycle.IsSystem(keyspace.GetName()) && dc.Spec.ManagedKeyspaces[keyspace.GetName()] == 0 {
			return backups.Failed("CassandraDatacenter %s has the keyspace %s: to replace its data, restore with inPlace: true", dc.Name, keyspace.GetName())
		}
	}
	return nil
}

func (m *manager) restart(ctx context.Context, r *api.CassandraRestore, dc *cassandra.CassandraDatacenter) error {
	if dc.Annotations[names.AnnotationRestore] != string(r.UID) {
		if err := m.runner.CheckSameVolumes(ctx, restoreRun(r), volumesOf(dc)); err != nil {
			return err
		}
		patch := fmt.Appendf(nil, `{"metadata": {"resourceVersion": %q, "annotations": {%q: %q}}}`, dc.ResourceVersion, names.AnnotationRestore, r.UID)
		err := m.Client.Patch(ctx, dc.DeepCopy(), client.RawPatch(types.MergePatchType, patch), client.FieldOwner(m.Component()+"-restore"))
		if err != nil {
			return err
		}
	}
	if dc.Status.Restored != string(r.UID) {
		return control.Waiting("waiting for the nodes to stop")
	}
	return readyDatacenter(dc)
}
