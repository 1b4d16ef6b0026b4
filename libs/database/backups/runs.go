// Package backups runs the backups and restores of both databases: each takes its turn, runs Jobs, and ends once.
package backups

import (
	"cmp"
	"context"
	"errors"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/api/database"
	"bitflow.com/bitflow/libs/database/control"
	"bitflow.com/bitflow/libs/operator/conditions"
	"bitflow.com/bitflow/libs/operator/controller"
	"bitflow.com/bitflow/libs/operator/service"
)

const (
	reasonFailed = "Failed"
	day          = 24 * time.Hour
)

// Run is a backup or a restore.
type Run struct {
	client.Object
	Kind string
	// Target names what is backed up, or restored into.
	Target         string
	TimeoutSeconds int32
	// Progress is part of the object.
	Progress *database.Progress
	// Purge is a backup's, and Source the name of the backup that a restore reads.
	Purge  bool
	Source string
}

// Ended reports whether it has succeeded or failed.
func (r Run) Ended() bool {
	return r.Progress.Phase == database.PhaseSucceeded || r.Progress.Phase == database.PhaseFailed
}

// Started reports whether it has its target to itself.
func (r Run) Started() bool { return r.Progress.StartTime != nil && !r.Ended() }

// Deadline is when it fails, unless it has ended.
func (r Run) Deadline() time.Time {
	return r.GetCreationTimestamp().Add(cmp.Or(time.Duration(r.TimeoutSeconds)*time.Second, day))
}

// Outcome returns the fault with which it has ended.
func (r Run) Outcome() error {
	if r.Progress.Phase == database.PhaseSucceeded {
		return nil
	}
	return conditions.FaultIn(r.Progress.Conditions, database.ConditionReady).Err()
}

// Restorable is a fault unless a backup has succeeded, and is to stay.
func (r Run) Restorable() error {
	if r.Progress.Phase != database.PhaseSucceeded {
		return Failed("%s %s is %s, and only one that has succeeded is restored", r.Kind, r.GetName(), cmp.Or(r.Progress.Phase, database.PhasePending))
	} else if r.Purge {
		return Failed("%s %s is being purged", r.Kind, r.GetName())
	}
	return nil
}

// Kind is the backups of a database, or its restores.
type Kind struct {
	cached func(namespace string) []Run
	list   client.ObjectList
	asRun  func(runtime.Object) Run
}

// KindOf returns that of the objects in a cache.
func KindOf[T client.Object](cache *service.Cache[T], list client.ObjectList, asRun func(T) Run) Kind {
	return Kind{list: list, asRun: func(object runtime.Object) Run { return asRun(object.(T)) }, cached: func(namespace string) (all []Run) {
		for _, object := range cache.In(namespace) {
			all = append(all, asRun(object))
		}
		return all
	}}
}

// Runner runs those of one database.
type Runner struct {
	*service.Service
	Jobs   *service.Cache[*batchv1.Job]
	jobsOf service.Index[*batchv1.Job]
	kinds  []Kind
}

// NewRunner returns one for these kinds, whose Jobs are in the cache.
func NewRunner(s *service.Service, jobs *service.Cache[*batchv1.Job], kinds ...Kind) *Runner {
	return &Runner{s, jobs, jobs.Index(controller.Owner), kinds}
}

// In returns the runs of a namespace.
func (r *Runner) In(namespace string) (all []Run) {
	for _, kind := range r.kinds {
		all = append(all, kind.cached(namespace)...)
	}
	return all
}

// liveIn is In, past the caches.
func (r *Runner) liveIn(ctx context.Context, namespace string) (all []Run, err error) {
	for _, kind := range r.kinds {
		list := kind.list.DeepCopyObject().(client.ObjectList)
		err = errors.Join(err, r.Client.List(ctx, list, client.InNamespace(namespace)), meta.EachListItem(list, func(object runtime.Object) error {
			all = append(all, kind.asRun(object))
			return nil
		}))
	}
	return all, err
}

// Failed returns a fault that ends a run.
func Failed(format string, args ...any) error {
	return conditions.Faultf(reasonFailed, format, args...).Err()
}

// Advance takes one step of a run, and ends it if that succeeds or fails, or if its time is up.
func (r *Runner) Advance(ctx context.Context, run Run, step func(context.Context) error) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, control.CallTimeout)
	defer cancel()
	progress := run.Progress
	progress.Phase = cmp.Or(progress.Phase, database.PhasePending)
	fault, err := conditions.FaultOf(step(ctx))
	switch {
	case err != nil:
		return 0, err
	case fault.None():
		progress.Phase = database.PhaseSucceeded
		r.Events.Event(run.Object, corev1.EventTypeNormal, string(progress.Phase), "It has succeeded")
	case fault.Reason != reasonFailed && time.Now().Before(run.Deadline()):
		return control.AfterFault, fault.Err()
	default:
		if fault.Reason != reasonFailed {
			fault = conditions.Faultf(reasonFailed, "its time was up while %s", fault.Message)
		}
		progress.Phase = database.PhaseFailed
		r.Events.Event(run.Object, corev1.EventTypeWarning, reasonFailed, fault.Message)
	}
	progress.FinishTime = new(metav1.Now())
	return 0, fault.Err()
}
