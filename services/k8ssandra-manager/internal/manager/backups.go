package manager

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	cassandra "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	api "bitflow.com/bitflow/libs/api/k8ssandra/v1alpha1"
	"bitflow.com/bitflow/libs/cassandra/node"
	"bitflow.com/bitflow/libs/operator/conditions"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/operator/worklist"
	pb "bitflow.com/bitflow/proto/bitflow/cassandra/v1"
	"bitflow.com/bitflow/services/k8ssandra-manager/internal/plan"
)

// clockSkew is how far a node's clock may be behind the API server's, for a backup to be recognised as its object's.
const clockSkew = 2 * time.Second

func (m *manager) reconcileBackup(ctx context.Context, b *api.CassandraBackup) (time.Duration, error) {
	deadline := plan.Deadline(b, b.Spec.TimeoutSeconds)
	if !plan.Ended(b.Status.Phase) {
		return m.advance(ctx, b, &b.Status.Progress, deadline, func(ctx context.Context) error { return m.backUp(ctx, b, deadline) })
	}
	err := m.tidyUp(ctx, b, node.JobUpload, b.Status.Progress, func() {
		if dc, _ := m.datacenterOf(b, b.Spec.CassandraDatacenter); dc != nil {
			// The snapshot expires by itself, and the next backup clears it too.
			if err := m.keepSnapshots(ctx, dc, b.Status.Nodes, &pb.KeepSnapshotRequest{}); err != nil {
				m.Log.Warn("Cannot clear a snapshot", zap.Stringer("backup", service.KeyOf(b)), zap.Error(err))
			}
		}
	})
	if err == nil && b.Spec.Purge {
		return afterFault, m.purge(ctx, b)
	}
	return 0, cmp.Or(err, outcome(b.Status.Progress))
}

func (m *manager) backUp(ctx context.Context, b *api.CassandraBackup, deadline time.Time) error {
	dc, err := m.datacenterOf(b, b.Spec.CassandraDatacenter)
	switch {
	case b.Spec.Purge:
		return failed("it was purged before it had ended")
	case err != nil:
		return err
	case b.Status.Phase == api.PhaseRunning:
		order := orderFor(b, node.JobUpload)
		order.Mode = cmp.Or(b.Spec.BackupType, "differential")
		return m.runOnNodes(ctx, b, dc, b.Status.Medusa, &b.Status.Progress, order)
	}

	medusa, err := m.medusaOf(dc)
	if err := cmp.Or(err, m.takeTurn(ctx, b, &b.Status.Progress, dc.Name, readyDatacenter(dc))); err != nil {
		return err
	}
	nodes, err := m.volumesOf(ctx, dc)
	if err != nil {
		return err
	}
	// All nodes take theirs at once, however long each Job then waits for its pod.
	err = m.keepSnapshots(ctx, dc, nodes, &pb.KeepSnapshotRequest{Name: plan.StoredName(b), TtlMinutes: int32(time.Until(deadline).Minutes()) + 60})
	if err != nil {
		return waiting("taking the snapshots: %v", err)
	}
	medusa.Schedule = ""
	b.Status.Phase, b.Status.Nodes, b.Status.Medusa = api.PhaseRunning, nodes, medusa
	return waiting("waiting for the upload to begin")
}

func orderFor(b *api.CassandraBackup, action string) node.Job {
	return node.Job{Action: action, Backup: plan.StoredName(b), Created: b.CreationTimestamp.Add(-clockSkew).Unix()}
}

func (m *manager) medusaOf(dc *cassandra.CassandraDatacenter) (*api.Medusa, error) {
	owner := metav1.GetControllerOf(dc)
	if owner == nil || owner.Kind != api.ClusterKind || !m.clusters.Has(service.Beside(dc, owner.Name)) {
		return nil, failed("CassandraDatacenter %s belongs to no K8ssandraCluster, whose spec.medusa would say where backups go", dc.Name)
	}
	medusa, err := plan.MedusaOf(m.clusters.Get(service.Beside(dc, owner.Name)))
	if err != nil {
		return nil, failed("%v", err)
	}
	return medusa, nil
}

func (m *manager) keepSnapshots(ctx context.Context, dc *cassandra.CassandraDatacenter, on []api.NodeProgress, request *pb.KeepSnapshotRequest) error {
	return m.callEach(ctx, dc, on, func(ctx context.Context, agent pb.AgentServiceClient) error {
		_, err := agent.KeepSnapshot(ctx, request)
		return err
	})
}

func (m *manager) callEach(ctx context.Context, dc *cassandra.CassandraDatacenter, on []api.NodeProgress, call func(context.Context, pb.AgentServiceClient) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout/2)
	defer cancel()
	nodes, err := m.nodesOf(ctx, dc)
	if err != nil {
		return err
	}
	return worklist.Parallel(on, func(n api.NodeProgress) error {
		err := nodes.Call(nodes.pods[n.Pod], func(agent pb.AgentServiceClient) error { return call(ctx, agent) })
		if err != nil {
			return fmt.Errorf("%s: %w", n.Pod, err)
		}
		return nil
	})
}

const (
	reasonPurging     = "Purging"
	reasonPurgeFailed = "PurgeFailed"
)

func (m *manager) purge(ctx context.Context, b *api.CassandraBackup) error {
	if b.Status.Medusa == nil { // It never began.
		return m.remove(ctx, b)
	}
	dc, gone := m.datacenterOf(b, b.Spec.CassandraDatacenter)
	if gone != nil {
		dc = &cassandra.CassandraDatacenter{}
	}
	job, err := plan.MedusaJob(b, dc, b.Status.Medusa, orderFor(b, node.JobPurge), m.options.Image)
	if err != nil {
		return err
	}
	job.Spec.ActiveDeadlineSeconds, job.Spec.TTLSecondsAfterFinished = new(int64(6*3600)), new(int32(3600)) // A failed one is then tried again.
	if !m.jobs.Has(service.KeyOf(job)) {
		if err := m.awaitPurge(b); err != nil {
			return conditions.Faultf(reasonPurging, "it is to be purged: %v", err).Err()
		}
	}
	phase, trouble, err := m.runJob(ctx, b, job)
	switch {
	case err != nil:
		return err
	case phase == api.PhaseSucceeded:
		return cmp.Or(m.remove(ctx, b), conditions.Faultf(reasonPurging, "it has been purged").Err())
	case phase == api.PhaseFailed:
		return conditions.Faultf(reasonPurgeFailed, "its purge has failed, and will be tried again%s", trouble).Err()
	}
	return conditions.Faultf(reasonPurging, "it is being purged%s", trouble).Err()
}
