package manager

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	cassandra "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	"bitflow.com/bitflow/libs/api/database"
	api "bitflow.com/bitflow/libs/api/k8ssandra/v1alpha1"
	"bitflow.com/bitflow/libs/cassandra/node"
	"bitflow.com/bitflow/libs/database/backups"
	"bitflow.com/bitflow/libs/database/control"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/operator/worklist"
	pb "bitflow.com/bitflow/proto/bitflow/cassandra/v1"
	"bitflow.com/bitflow/services/k8ssandra-manager/internal/plan"
)

// clockSkew is how far a node's clock may be behind the API server's, for a backup to be recognised as its object's.
const clockSkew = 2 * time.Second

func (m *manager) reconcileBackup(ctx context.Context, b *api.CassandraBackup) (time.Duration, error) {
	run := backupRun(b)
	if !run.Ended() {
		return m.runner.Advance(ctx, run, func(ctx context.Context) error { return m.backUp(ctx, b) })
	}
	err := m.runner.TidyUp(ctx, run, func() {
		if dc, _ := m.datacenterOf(b, b.Spec.CassandraDatacenter); dc != nil {
			// The snapshot expires by itself, and the next backup clears it too.
			if err := m.keepSnapshots(ctx, dc, b.Status.Nodes, &pb.KeepSnapshotRequest{}); err != nil {
				m.Log.Warn("Cannot clear a snapshot", zap.Stringer("backup", service.KeyOf(b)), zap.Error(err))
			}
		}
	})
	if err == nil && b.Spec.Purge {
		return control.AfterFault, m.purge(ctx, b)
	}
	return 0, cmp.Or(err, run.Outcome())
}

func (m *manager) backUp(ctx context.Context, b *api.CassandraBackup) error {
	run := backupRun(b)
	dc, err := m.datacenterOf(b, b.Spec.CassandraDatacenter)
	switch {
	case b.Spec.Purge:
		return backups.Failed("it was purged before it had ended")
	case err != nil:
		return err
	case b.Status.Phase == database.PhaseRunning:
		order := orderFor(b, node.JobUpload)
		order.Mode = cmp.Or(b.Spec.BackupType, "differential")
		return m.runOnNodes(ctx, run, dc, b.Status.Medusa, order)
	}

	medusa, err := m.medusaOf(dc)
	if err := cmp.Or(err, m.runner.TakeTurn(ctx, run, readyDatacenter(dc))); err != nil {
		return err
	}
	nodes, err := m.runner.Volumes(ctx, run, volumesOf(dc))
	if err != nil {
		return err
	}
	// All nodes take theirs at once, however long each Job then waits for its pod.
	err = m.keepSnapshots(ctx, dc, nodes, &pb.KeepSnapshotRequest{Name: plan.StoredName(b), Owner: string(b.UID), TtlMinutes: int32(time.Until(run.Deadline()).Minutes()) + 60})
	if err != nil {
		return control.Waiting("taking the snapshots: %v", err)
	}
	medusa.Schedule = ""
	b.Status.Phase, b.Status.Nodes, b.Status.Medusa = database.PhaseRunning, nodes, medusa
	return control.Waiting("waiting for the upload to begin")
}

func orderFor(b *api.CassandraBackup, action string) node.Job {
	return node.Job{Action: action, Backup: plan.StoredName(b), Created: b.CreationTimestamp.Add(-clockSkew).Unix()}
}

func (m *manager) medusaOf(dc *cassandra.CassandraDatacenter) (*api.Medusa, error) {
	owner := metav1.GetControllerOf(dc)
	if owner == nil || owner.Kind != api.ClusterKind || !m.clusters.Has(service.Beside(dc, owner.Name)) {
		return nil, backups.Failed("CassandraDatacenter %s belongs to no K8ssandraCluster, whose spec.medusa would say where backups go", dc.Name)
	}
	medusa, err := plan.MedusaOf(m.clusters.Get(service.Beside(dc, owner.Name)))
	if err != nil {
		return nil, backups.Failed("%v", err)
	}
	return medusa, nil
}

func (m *manager) keepSnapshots(ctx context.Context, dc *cassandra.CassandraDatacenter, on []database.NodeProgress, request *pb.KeepSnapshotRequest) error {
	return m.callEach(ctx, dc, on, func(ctx context.Context, agent pb.AgentServiceClient) error {
		_, err := agent.KeepSnapshot(ctx, request)
		return err
	})
}

func (m *manager) callEach(ctx context.Context, dc *cassandra.CassandraDatacenter, on []database.NodeProgress, call func(context.Context, pb.AgentServiceClient) error) error {
	ctx, cancel := context.WithTimeout(ctx, control.CallTimeout/2)
	defer cancel()
	nodes, err := m.nodesOf(ctx, dc)
	if err != nil {
		return err
	}
	return worklist.Parallel(on, func(n database.NodeProgress) error {
		err := nodes.Call(nodes.pods[n.Pod], func(agent pb.AgentServiceClient) error { return call(ctx, agent) })
		if err != nil {
			return fmt.Errorf("%s: %w", n.Pod, err)
		}
		return nil
	})
}

func (m *manager) purge(ctx context.Context, b *api.CassandraBackup) error {
	if b.Status.Medusa == nil { // It never began.
		return control.Remove(ctx, m.Client, b)
	}
	dc, gone := m.datacenterOf(b, b.Spec.CassandraDatacenter)
	if gone != nil {
		dc = &cassandra.CassandraDatacenter{}
	}
	job, err := plan.MedusaJob(b, dc, b.Status.Medusa, orderFor(b, node.JobPurge), m.options.Image)
	if err != nil {
		return err
	}
	return m.runner.Purge(ctx, backupRun(b), job)
}
