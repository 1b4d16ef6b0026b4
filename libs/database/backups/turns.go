package backups

import (
	"cmp"
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/libs/api/database"
	"bitflow.com/bitflow/libs/database/control"
	"bitflow.com/bitflow/libs/operator/conditions"
)

// One run of a target goes at a time, as a node keeps the files of one.

func (r Run) await() error { return control.Waiting("waiting for %s %s", r.Kind, r.GetName()) }

func (r Run) contendsWith(other Run) bool {
	return other.GetUID() != r.GetUID() && other.Target == r.Target
}

// TakeTurn returns nil once the run alone has its target. It first writes its start time, and then reads the others'
// past the cache. Of two that do so at once, at least one sees the other and steps back, and the older then goes first.
func (r *Runner) TakeTurn(ctx context.Context, run Run, obstacle error) error {
	claimed := run.Progress.StartTime
	run.Progress.StartTime = nil
	if err := cmp.Or(r.awaitOthers(run), obstacle); err != nil {
		return err
	} else if claimed == nil {
		run.Progress.StartTime = new(metav1.Now())
		return control.Waiting("waiting to begin")
	}
	all, err := r.liveIn(ctx, run.GetNamespace())
	if err != nil {
		return err
	}
	for _, other := range all {
		if run.contendsWith(other) && other.Started() {
			return other.await()
		}
	}
	run.Progress.StartTime = claimed
	return nil
}

func (r *Runner) awaitOthers(run Run) error {
	for _, other := range r.In(run.GetNamespace()) {
		older := cmp.Or(other.GetCreationTimestamp().Compare(run.GetCreationTimestamp().Time), cmp.Compare(other.GetName(), run.GetName())) < 0
		if run.Source != "" && other.Source == "" {
			older = false // A backup may be waiting for the very repair that this restore is.
		}
		if run.contendsWith(other) && (other.Started() || older && !other.Ended() || r.hasJobs(other)) {
			return other.await()
		}
	}
	return nil
}

// hasJobs reports whether one that has ended is still to be tidied up after, or is being purged.
func (r *Runner) hasJobs(run Run) bool {
	purgeFailed := conditions.FaultIn(run.Progress.Conditions, database.ConditionReady).Reason == reasonPurgeFailed
	return slices.ContainsFunc(r.JobsOf(run), func(job *batchv1.Job) bool { return !isPurge(run, job) || !purgeFailed })
}

// awaitPurge lets every run that has begun go first, and each restore of this backup.
func (r *Runner) awaitPurge(backup Run) error {
	for _, other := range r.In(backup.GetNamespace()) {
		if other.Source == backup.GetName() && !other.Ended() || backup.contendsWith(other) && (other.Started() || r.hasJobs(other)) {
			return other.await()
		}
	}
	return nil
}
