package storage

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/analysis/assignments"
	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/operator/worklist"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const (
	// lookAgain is the wait for what no watch of ours would announce: a step upstream that is resumed,
	// or the end of a pod that is no longer ours.
	lookAgain = 30 * time.Second
	// removersPerStep keeps the end of a large step from flooding the cluster with pods.
	removersPerStep = 4
)

var removedCounter = service.Metrics.NewCounter(prometheus.CounterOpts{
	Name: "bitflow_checkpoint_removals_total", Help: "Claims and folders removed at the end of their retention.",
})

// judged is a record and its verdict.
type judged struct {
	*record
	verdict
}

// reconcile brings the records of some of a step's pods up to date.
func (l *leader) reconcile(ctx context.Context, key types.NamespacedName, pods []string) error {
	st := l.step(key)
	var kept, due, underway []judged
	for _, j := range l.observe(st, pods) {
		switch {
		case j.removing:
			underway = append(underway, j)
		case j.fate == expired:
			due = append(due, j)
		default:
			kept = append(kept, j)
		}
	}

	errs := []error{worklist.Parallel(kept, func(j judged) error {
		next := *j.record
		next.retention, next.unassigned = j.verdict.retention, j.verdict.unassigned
		return service.UnlessBehind(l.update(ctx, j.record, next))
	})}
	for _, j := range underway {
		errs = append(errs, l.superviseRemoval(ctx, st, j))
	}
	confirmed, err := l.confirm(ctx, st, l.takeTurns(st, due))
	errs = append(errs, err, worklist.Parallel(confirmed, func(r *record) error { return l.remove(ctx, st, r) }))
	l.tidy(st)
	return errors.Join(errs...)
}

// observe judges the records of the named pods or, if the step has changed, all of them.
func (l *leader) observe(st *step, pods []string) (all []judged) {
	view := l.mirror.Read(st.key, pods...)
	if view.Step != st.spec {
		view = l.mirror.ReadAll(st.key)
		st.spec, pods = view.Step, slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(pods, maps.Keys(st.pods)))))
	}
	now := time.Now()
	for _, pod := range pods {
		st.removing.Delete(pod)
		st.queued.Delete(pod)
		records := append(l.claims.Of(st.key, pod), l.folders.Of(st.key, pod)...)
		if _, known := st.pods[pod]; len(records) == 0 {
			st.pods[pod].Stop()
			delete(st.pods, pod)
		} else if !known {
			st.pods[pod] = nil
		}
		for _, r := range records {
			if r.DeletionTimestamp != nil {
				continue
			}
			v := judge(r, l.sightOf(r, view, l.pods.Get(r.Namespace, pod)), now)
			if all = append(all, judged{r, v}); r.removing {
				st.removing.Insert(pod)
			}
			switch v.fate {
			case retained:
				l.wake(st, pod, v.end())
			case undecided, expired:
				l.wake(st, pod, now.Add(lookAgain))
			default:
			}
		}
	}
	return all
}

func (l *leader) sightOf(r *record, view assignments.View, pod *podstate.Pod) sight {
	seen := sight{step: view.Step, pod: pod, assigned: view.Assignments[r.pod] != nil}
	for _, name := range r.origin.GetLineage() {
		if name != r.step {
			seen.upstream = append(seen.upstream, l.mirror.Read(types.NamespacedName{Namespace: r.Namespace, Name: name}).Step)
		}
	}
	return seen
}

// takeTurns returns as many of the expired records as may be removed now.
func (l *leader) takeTurns(st *step, due []judged) (next []*record) {
	free := removersPerStep - len(st.removing)
	for _, j := range due {
		switch {
		case j.shared && free <= 0:
			st.queued.Insert(j.pod)
			st.pods[j.pod].Stop()
			st.pods[j.pod] = nil
		case len(next) == assignments.ConfirmBatch:
			l.list.Add(st.key, j.pod)
		default:
			next = append(next, j.record)
			if j.shared {
				free--
			}
		}
	}
	for pod := range st.queued {
		free--
		if free < 0 {
			break
		}
		l.list.Add(st.key, pod)
	}
	return next
}

// confirm returns the records that uncached reads show to have expired. The caches may be behind,
// and state that is removed by mistake cannot be had back.
func (l *leader) confirm(ctx context.Context, st *step, due []*record) (confirmed []*record, err error) {
	if len(due) == 0 {
		return nil, nil
	}
	claims := make([]*pb.Claim, len(due))
	for i, r := range due {
		claims[i] = &pb.Claim{Pod: r.pod, Source: r.source, Origin: r.origin}
	}
	fresh, err := l.mirror.Confirm(ctx, st.key, claims)
	if err != nil {
		return nil, err
	}
	for _, r := range due {
		// This also finds a pod that its step has orphaned.
		pod, err := l.service.GetPod(ctx, types.NamespacedName{Namespace: r.Namespace, Name: r.pod})
		if client.IgnoreNotFound(err) != nil {
			return confirmed, fmt.Errorf("read pod %q: %w", r.pod, err)
		}
		if judge(r, l.sightOf(r, fresh, pod), time.Now()).fate == expired {
			confirmed = append(confirmed, r)
		}
	}
	return confirmed, nil
}

// remove deletes a claim, or begins the removal of a folder.
func (l *leader) remove(ctx context.Context, st *step, r *record) error {
	if !r.shared {
		return l.deleteRecord(ctx, st, r)
	}
	next := *r
	next.removing = true
	return service.UnlessBehind(l.update(ctx, r, next))
}

func (l *leader) deleteRecord(ctx context.Context, st *step, r *record) error {
	err := l.service.Client.Delete(ctx, r.handle(), client.Preconditions{UID: &r.UID, ResourceVersion: &r.ResourceVersion})
	if err != nil {
		return service.UnlessBehind(fmt.Errorf("remove %s: %w", describe(r), err))
	}
	removedCounter.Inc()
	l.service.Log.Info("Removed expired checkpoints", zap.Stringer("step", st.key), zap.String("pod", r.pod), zap.String("claim", r.claim))
	if st.spec != nil {
		l.service.Events.Eventf(st.spec.Ref(), corev1.EventTypeNormal, "CheckpointsRemoved", "removed %s, as its retention is over", describe(r))
	}
	return nil
}

func (l *leader) tidy(st *step) {
	if len(st.pods) == 0 {
		l.steps.Delete(st.key)
	}
}
