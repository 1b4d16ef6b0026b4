package manager

import (
	"cmp"
	"context"
	"errors"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"bitflow.com/bitflow/libs/api/database"
	api "bitflow.com/bitflow/libs/api/ndb/v1alpha1"
	"bitflow.com/bitflow/libs/database/backups"
	"bitflow.com/bitflow/libs/database/control"
	"bitflow.com/bitflow/libs/ndb/names"
	"bitflow.com/bitflow/libs/ndb/node"
	"bitflow.com/bitflow/libs/ndb/render"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
)

func restoreRun(r *api.NdbRestore) backups.Run {
	return backups.Run{Object: r, Kind: api.RestoreKind, Target: r.Spec.Cluster, TimeoutSeconds: r.Spec.TimeoutSeconds, Progress: &r.Status, Source: r.Spec.Backup}
}

// A restore is one Job, which is created once and never tried again.
func (m *manager) reconcileRestore(ctx context.Context, r *api.NdbRestore) (time.Duration, error) {
	run := restoreRun(r)
	if !run.Ended() {
		return m.runner.Advance(ctx, run, func(ctx context.Context) error { return m.restore(ctx, r) })
	}
	return 0, cmp.Or(m.runner.TidyUp(ctx, run, func() {}), run.Outcome())
}

func (m *manager) restore(ctx context.Context, r *api.NdbRestore) error {
	job := &batchv1.Job{}
	err := m.Client.Get(ctx, service.Beside(r, backups.JobName(r, node.JobRestore, "")), job)
	switch {
	case apierrors.IsNotFound(err) && r.Status.Phase == database.PhaseRunning:
		return backups.Failed("its Job was deleted: drop the tables that it has made, and create another NdbRestore")
	case apierrors.IsNotFound(err):
		job, err = m.prepareRestore(ctx, r)
	}
	if err != nil {
		return err
	}
	if job.UID != "" && !m.runner.Jobs.Has(service.KeyOf(job)) {
		return control.Waiting("waiting for ndb_restore") // The cache is behind.
	}
	phase, trouble, err := m.runner.RunJob(ctx, r, job)
	switch {
	case err != nil || phase == database.PhaseSucceeded:
		return err
	case phase == database.PhaseFailed:
		return backups.Failed("its Job failed%s", trouble)
	}
	r.Status.Phase = phase
	return control.Waiting("waiting for ndb_restore%s", trouble)
}

func (m *manager) prepareRestore(ctx context.Context, r *api.NdbRestore) (*batchv1.Job, error) {
	n := m.clusters.Get(service.Beside(r, r.Spec.Cluster))
	if n == nil {
		return nil, control.Waiting("there is no Ndb %s", r.Spec.Cluster)
	}
	storage, err := m.sourceOf(r, n)
	if err == nil {
		err = m.runner.TakeTurn(ctx, restoreRun(r), settled(n))
	}
	if err == nil {
		err = m.checkEmpty(ctx, n)
	}
	if err != nil {
		return nil, err
	}
	return render.Job(r, n, storage, node.Job{Action: node.JobRestore, Backup: r.Spec.Backup, Managers: names.Managers(n).Hosts()}, "", m.options.Image)
}

// sourceOf returns where the backup is.
func (m *manager) sourceOf(r *api.NdbRestore, n *api.Ndb) (*database.Storage, error) {
	switch backup := m.backups.Get(service.Beside(r, r.Spec.Backup)); {
	case backup == nil && n.Spec.Backup == nil:
		return nil, backups.Failed("there is no NdbBackup %s, and Ndb %s has no spec.backup with a bucket to look for it in", r.Spec.Backup, n.Name)
	case backup == nil:
		return storageOf(n), nil
	default:
		return backup.Status.Storage, backupRun(backup).Restorable()
	}
}

func (m *manager) checkEmpty(ctx context.Context, n *api.Ndb) error {
	call, err := m.callerOf(ctx, n)
	if err != nil {
		return err
	}
	err = errors.New("it has none")
	for _, set := range names.Servers(n) {
		for _, pod := range set.PodNames() {
			var reply *pb.CountTablesResponse
			err = call(pod, func(agent pb.AgentServiceClient) (err error) {
				reply, err = agent.CountTables(ctx, &pb.CountTablesRequest{})
				return err
			})
			if tables := reply.GetTables(); tables > 0 {
				return backups.Failed("Ndb %s is not empty, as it has %d NDB tables: drop them, or restore into a new cluster", n.Name, tables)
			} else if err == nil {
				return nil
			}
		}
	}
	return control.Waiting("waiting for an SQL node of Ndb %s to list its tables: %v", n.Name, err)
}
