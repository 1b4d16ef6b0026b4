package steps

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/analysis/assignments"
	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/render"
	"bitflow.com/bitflow/libs/analysis/rollout"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/operator/worklist"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// cause is why a pod is deleted: one of these, or the render.Cause that outdated it.
type cause string

const (
	causeUnassigned    cause = "unassigned"
	causeEnded         cause = "ended"
	causeUnschedulable cause = "unschedulable"
	causeResize        cause = "resize"
	causeLost          cause = "lost-node"
)

// lookAgain is the wait after an uncached read has disagreed with the caches, or a dry run has failed.
const lookAgain = 3 * time.Second

var deletedCounter = service.Metrics.NewCounterVec(prometheus.CounterOpts{
	Name: "bitflow_pods_deleted_total", Help: "Analysis pods deleted, by cause.",
}, []string{"cause"})

// A rate misses the first event of a series that did not start at zero.
func init() {
	for _, why := range []cause{
		causeUnassigned, causeEnded, causeUnschedulable, causeResize, causeLost,
		cause(render.TemplateChanged), cause(render.SourceChanged), cause(render.EnvChanged),
	} {
		deletedCounter.WithLabelValues(string(why))
	}
}

type removal struct {
	*slot
	cause cause
}

// remove deletes pods, or starts their lingering. It is the only place that does either.
func (l *leader) remove(ctx context.Context, st *step, removals []removal) error {
	for _, r := range removals[min(len(removals), assignments.ConfirmBatch):] {
		l.list.Add(st.key, r.name)
	}
	// A pod that is not running has no model to lose, so that need not wait for the matcher.
	var harmless, risky []removal
	for _, r := range removals[:min(len(removals), assignments.ConfirmBatch)] {
		if r.cause == causeEnded || r.cause == causeLost || r.cause == causeUnschedulable {
			harmless = append(harmless, r)
		} else {
			risky = append(risky, r)
		}
	}
	confirmed, err := l.confirm(ctx, st, risky)

	var linger []*slot
	for _, r := range confirmed {
		if r.State == rollout.Unassigned {
			linger = append(linger, r.slot)
		} else {
			harmless = append(harmless, r)
		}
	}
	return errors.Join(err, l.mark(ctx, linger, time.Now()), l.delete(ctx, st, harmless))
}

// confirm returns the removals that uncached reads bear out. The caches are complete but may be
// behind, and a pod deleted by mistake cannot be had back.
func (l *leader) confirm(ctx context.Context, st *step, removals []removal) ([]removal, error) {
	if len(removals) == 0 {
		return nil, nil
	}
	claims := make([]*pb.Claim, len(removals))
	for i, r := range removals {
		claims[i] = r.pod.Claim()
	}
	fresh, err := l.mirror.Confirm(ctx, st.key, claims)
	if err != nil {
		return nil, err
	}
	current, err := l.settings.Fresh(ctx)
	if err != nil {
		return nil, err
	}

	now, by := time.Now(), l.judgeBy(fresh.Step, current)
	var confirmed []removal
	for _, r := range removals {
		if fresh.Unknown.Has(r.name) {
			l.wakeSlot(st, r.slot, now.Add(assignments.UnknownPoll))
			continue
		}
		assignment := fresh.Assignments[r.name]
		agrees := rollout.Judge(by, assignment, r.pod, now).State == r.State
		if agrees && r.State.Desired() {
			// The replacement is made from the caches, so they must be right about it too.
			agrees = by.Renderer.Fingerprint(assignment) == st.Renderer.Fingerprint(r.assignment)
		}
		if agrees {
			confirmed = append(confirmed, r)
		} else {
			l.wakeSlot(st, r.slot, now.Add(lookAgain))
		}
	}
	return l.checkReplaceable(ctx, st, confirmed)
}

// checkReplaceable holds back the replacements if the API server would refuse the new pods. Only
// it knows all that can be wrong with a template.
func (l *leader) checkReplaceable(ctx context.Context, st *step, removals []removal) ([]removal, error) {
	replaced := func(r removal) bool { return r.State.Desired() }
	i := slices.IndexFunc(removals, replaced)
	if i < 0 {
		return removals, nil
	}
	now := time.Now()
	if st.unreplaceable == "" || !now.Before(st.retryAt) {
		err := l.tryOut(ctx, st, removals[i].slot)
		switch {
		case err == nil:
			st.unreplaceable = ""
			return removals, nil
		case !isRefusal(err):
			return nil, fmt.Errorf("try out pod %q: %w", removals[i].name, err)
		}
		st.refusals++
		st.unreplaceable, st.retryAt = err.Error(), now.Add(rollout.Backoff(st.refusals, firstRefusal, longestRefusal))
	}
	for _, r := range removals {
		if replaced(r) {
			l.wakeSlot(st, r.slot, st.retryAt)
		}
	}
	return slices.DeleteFunc(removals, replaced), nil
}

// tryOut has the API server judge a pod's replacement and its storage, without creating either.
func (l *leader) tryOut(ctx context.Context, st *step, s *slot) error {
	pod, err := st.build(s.assignment, s.pod.Node, s.offer.Sizes)
	if err == nil {
		err = l.storage.Check(ctx, st.Spec, s.assignment, pod)
	}
	if err != nil {
		return err
	}
	// The name and the quota are both the old pod's for now. They are checked last.
	err = l.service.Client.Create(ctx, pod, client.DryRunAll)
	if err == nil || apierrors.IsAlreadyExists(err) || exceedsQuota(err.Error()) {
		return nil
	}
	return err
}

func (l *leader) delete(ctx context.Context, st *step, removals []removal) error {
	err := worklist.Parallel(removals, func(r removal) error {
		// The UID keeps a late request from hitting the replacement, which has the same name.
		options := []client.DeleteOption{client.Preconditions{UID: &r.pod.UID}}
		switch r.cause {
		case causeLost:
			options = append(options, client.GracePeriodSeconds(0))
		case causeResize:
			if r.pod.CheckpointClaim != "" {
				break // it needs its own grace period, to save its state
			}
			// Zero would free the name, and the budget, while the containers still run.
			options = append(options, client.GracePeriodSeconds(max(math.Ceil(st.settings.DeleteGrace.Seconds()), 1)))
		case causeUnassigned:
			if st.Spec != nil && st.Spec.UID == r.pod.StepUID {
				break
			}
			fallthrough // Its step is gone, and may have orphaned it since.
		case causeUnschedulable:
			// It may have been scheduled since.
			options = []client.DeleteOption{client.Preconditions{UID: &r.pod.UID, ResourceVersion: &r.pod.ResourceVersion}}
		}
		err := l.service.Client.Delete(ctx, handle(r.pod), options...)
		if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
			return nil // the watch will bring what has changed
		} else if err != nil {
			return fmt.Errorf("delete pod %q: %w", r.name, err)
		}
		r.deleted = r.pod.UID
		if r.cause == causeLost {
			r.forced = r.pod.UID
		}
		return nil
	})

	deleted := map[cause][]string{}
	for _, r := range removals {
		if r.deleted == r.pod.UID {
			deleted[r.cause] = append(deleted[r.cause], r.name)
		}
	}
	for why, pods := range deleted {
		deletedCounter.WithLabelValues(string(why)).Add(float64(len(pods)))
		l.service.Log.Info("Deleted pods", zap.Stringer("step", st.key), zap.String("cause", string(why)), zap.Strings("pods", pods))
		if st.Spec != nil {
			l.service.Events.Eventf(st.ref, corev1.EventTypeNormal, "Deleted", "deleted %s (cause: %s)", somePods(pods), why)
		}
	}
	return err
}

func handle(pod *podstate.Pod) *corev1.Pod {
	object := &corev1.Pod{}
	object.Namespace, object.Name = pod.Namespace, pod.Name
	return object
}
