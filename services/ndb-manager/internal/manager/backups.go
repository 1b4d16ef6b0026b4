package manager

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/api/database"
	api "bitflow.com/bitflow/libs/api/ndb/v1alpha1"
	"bitflow.com/bitflow/libs/database/backups"
	"bitflow.com/bitflow/libs/database/control"
	"bitflow.com/bitflow/libs/ndb/lifecycle"
	"bitflow.com/bitflow/libs/ndb/names"
	"bitflow.com/bitflow/libs/ndb/node"
	"bitflow.com/bitflow/libs/ndb/render"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/operator/worklist"
	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
)

func backupRun(b *api.NdbBackup) backups.Run {
	return backups.Run{Object: b, Kind: api.BackupKind, Target: b.Spec.Cluster, TimeoutSeconds: b.Spec.TimeoutSeconds, Progress: &b.Status.Progress, Purge: b.Spec.Purge}
}

// A backup is made by NDB on the data nodes' volumes, and then a Job beside each node uploads its part.
func (m *manager) reconcileBackup(ctx context.Context, b *api.NdbBackup) (time.Duration, error) {
	run, n := backupRun(b), m.clusters.Get(service.Beside(b, b.Spec.Cluster))
	if !run.Ended() {
		return m.runner.Advance(ctx, run, func(ctx context.Context) error { return m.backUp(ctx, b, n) })
	}
	err := m.runner.TidyUp(ctx, run, func() {
		if err := m.dropBackups(ctx, n); err != nil {
			m.Log.Warn("Cannot delete a backup from the volumes; the next backup will", zap.Stringer("backup", service.KeyOf(b)), zap.Error(err))
		}
	})
	switch {
	case err != nil || !b.Spec.Purge:
		return 0, cmp.Or(err, run.Outcome())
	case b.Status.Storage == nil: // It never began.
		return 0, control.Remove(ctx, m.Client, b)
	}
	job, err := render.Job(b, n, b.Status.Storage, node.Job{Action: node.JobPurge, Backup: b.Name, ID: uint32(b.Status.BackupID)}, "", m.options.Image)
	if err != nil {
		return 0, err
	}
	return control.AfterFault, m.runner.Purge(ctx, run, job)
}

func (m *manager) backUp(ctx context.Context, b *api.NdbBackup, n *api.Ndb) error {
	switch {
	case b.Spec.Purge:
		return backups.Failed("it was purged before it had ended")
	case n == nil && b.Status.Phase == database.PhaseRunning:
		return backups.Failed("Ndb %s has been deleted", b.Spec.Cluster)
	case n == nil:
		return control.Waiting("there is no Ndb %s", b.Spec.Cluster)
	case b.Status.Phase == database.PhasePending:
		return m.beginBackup(ctx, b, n)
	}
	// The status has the id before NDB does, so that a manager that starts anew asks for the same backup.
	if b.Status.Nodes[0].Phase == database.PhasePending {
		err := m.awaitNativeBackup(ctx, n, uint32(b.Status.BackupID))
		if err != nil {
			return err
		}
	}
	data := names.Data(n)
	ids := data.IDs()[:len(b.Status.Nodes)]
	return m.runner.RunOnNodes(ctx, backupRun(b), node.JobUpload, func(pod string) (*batchv1.Job, error) {
		ordinal := slices.IndexFunc(b.Status.Nodes, func(n database.NodeProgress) bool { return n.Pod == pod })
		return render.Job(b, n, b.Status.Storage, node.Job{Action: node.JobUpload, Backup: b.Name, ID: uint32(b.Status.BackupID), Node: ids[ordinal], Nodes: ids}, pod, m.options.Image)
	})
}

func (m *manager) beginBackup(ctx context.Context, b *api.NdbBackup, n *api.Ndb) error {
	run, data, storage := backupRun(b), names.Data(n), storageOf(n)
	if storage == nil {
		return backups.Failed("Ndb %s has no spec.backup, which would say where backups go", n.Name)
	}
	err := m.runner.TakeTurn(ctx, run, settled(n))
	if err != nil {
		return err
	}
	volumes, err := m.runner.Volumes(ctx, run, backups.Nodes{Pods: data.PodNames(), Selector: data.Meta().Labels, ClaimOf: data.ClaimOf})
	if err != nil {
		return err
	}
	err = m.dropBackups(ctx, n)
	if err != nil {
		return control.Waiting("clearing the last backup from the volumes: %v", err)
	}
	b.Status.Phase, b.Status.Nodes, b.Status.Storage, b.Status.BackupID = database.PhaseRunning, volumes, storage, time.Now().Unix()
	return control.Waiting("waiting for NDB to begin the backup")
}

// settled is a fault unless every node runs as the spec says. What else keeps a cluster from being Ready, such as a user's missing Secret, must not stop its backups.
func settled(n *api.Ndb) error {
	fault := control.NotReady(n, n.Status.Conditions)
	all := fmt.Sprintf("%d/%[1]d", n.Spec.Ndbd.Nodes)
	if fault.None() || n.Status.DataNodes == all && !slices.Contains(changing, fault.Reason) {
		return nil
	}
	return control.Waiting("waiting for Ndb %s: %s", n.Name, fault.Message)
}

// changing are the reasons with which a cluster may stop a node, or move rows, at any moment.
var changing = []string{control.ReasonWaiting, lifecycle.ReasonStarting, lifecycle.ReasonUpdating, lifecycle.ReasonScalingUp, lifecycle.ReasonReorganizing}

// storageOf returns nil for a cluster that has no bucket.
func storageOf(n *api.Ndb) *database.Storage {
	if n.Spec.Backup == nil {
		return nil
	}
	storage := n.Spec.Backup.Storage.DeepCopy()
	storage.Prefix = cmp.Or(storage.Prefix, n.Namespace+"."+n.Name)
	return storage
}

func (m *manager) awaitNativeBackup(ctx context.Context, n *api.Ndb, id uint32) error {
	call, err := m.callerOf(ctx, n)
	if err != nil {
		return err
	}
	var reply *pb.BackUpResponse
	// Always the same one, as only its agent knows of the backup.
	err = call(names.Managers(n).Pod(0), func(agent pb.AgentServiceClient) (err error) {
		reply, err = agent.BackUp(ctx, &pb.BackUpRequest{Id: id})
		return err
	})
	switch {
	case err != nil:
		return control.Waiting("waiting for %s: %v", names.Managers(n).Pod(0), err)
	case reply.GetError() != "":
		return backups.Failed("NDB's backup has failed: %s", reply.GetError())
	case reply.GetRunning():
		return control.Waiting("waiting for NDB to finish the backup")
	}
	return nil
}

func (m *manager) dropBackups(ctx context.Context, n *api.Ndb) error {
	if n == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, control.CallTimeout/2)
	defer cancel()
	call, err := m.callerOf(ctx, n)
	if err != nil {
		return err
	}
	return worklist.Parallel(names.Data(n).PodNames(), func(pod string) error {
		return call(pod, func(agent pb.AgentServiceClient) error {
			_, err := agent.DropBackups(ctx, &pb.DropBackupsRequest{})
			return err
		})
	})
}

// schedule creates the backup that is due, and has the expired ones purged. It returns when to look again.
func (m *manager) schedule(ctx context.Context, n *api.Ndb, now time.Time) (time.Duration, error) {
	series := backups.Series{New: func(suffix string) client.Object {
		meta := metav1.ObjectMeta{Namespace: n.Namespace, Name: n.Name + "-" + suffix, Labels: names.Labels(n.Name, names.PartScheduled)}
		return &api.NdbBackup{ObjectMeta: meta, Spec: api.BackupSpec{Cluster: n.Name}}
	}}
	for _, b := range m.backupsOf(service.KeyOf(n)) {
		if b.Labels[names.LabelPart] == names.PartScheduled {
			series.Backups = append(series.Backups, backupRun(b))
		}
	}
	schedule := backups.Schedule{Field: "spec.backup.schedule", Storage: storageOf(n), Series: []backups.Series{series}, Last: &n.Status.LastScheduleTime, Warnings: &n.Status.Warnings}
	if n.Spec.Backup != nil {
		schedule.Cron = n.Spec.Backup.Schedule
	}
	return m.runner.KeepSchedule(ctx, n, schedule, now)
}
