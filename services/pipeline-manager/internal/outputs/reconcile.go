package outputs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/analysis/assignments"
	"bitflow.com/bitflow/libs/analysis/lineage"
	"bitflow.com/bitflow/libs/analysis/rollout"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/operator/worklist"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// lookAgain is the wait for something of which no watch may tell us.
const lookAgain = 3 * time.Second

var writesCounter = service.Metrics.NewCounterVec(prometheus.CounterOpts{
	Name: "bitflow_output_writes_total", Help: "Outputs created, updated and deleted.",
}, []string{"verb"})

// A rate misses the first event of a series that did not start at zero.
func init() {
	for _, verb := range []string{"create", "update", "delete"} {
		writesCounter.WithLabelValues(verb)
	}
}

func (l *leader) reconcile(ctx context.Context, key types.NamespacedName, pods []string) error {
	view := l.mirror.Read(key, pods...)
	l.noteVersion(key, view.Step)

	// Outputs may have been orphaned a moment ago, by a deletion of the step that the cache has yet to show.
	stepIsThere := sync.OnceValue(func() bool {
		fresh, err := l.mirror.Confirm(ctx, key, nil)
		return err == nil && spec.SameVersion(fresh.Step, view.Step)
	})

	var writes []*apiv1.BitflowSource
	var orphaned []string
	for _, pod := range pods {
		seen := l.observe(view, key, pod)
		changed, orphans := seen.Decide()
		if len(changed) > 0 && slices.ContainsFunc(seen.Stored, lineage.IsOrphanedOutput) && !stepIsThere() {
			l.list.AddAfter(lookAgain, key, pod)
			continue
		}
		writes = append(writes, changed...)
		if len(orphans) > 0 {
			orphaned = append(orphaned, pod)
		}
	}

	err := worklist.Parallel(writes, func(source *apiv1.BitflowSource) error { return l.write(ctx, view.Step, source) })
	for batch := range slices.Chunk(orphaned, assignments.ConfirmBatch) {
		err = errors.Join(err, l.deleteOrphans(ctx, key, batch))
	}
	return err
}

// noteVersion has the outputs without an assignment looked at again when their step changes.
func (l *leader) noteVersion(key types.NamespacedName, step *spec.Step) {
	if previous, known := l.versions.Swap(key, step); known && previous != step {
		l.list.Add(key, l.outputs.Parts(key)...)
	}
	if step == nil && len(l.outputs.Parts(key)) == 0 {
		l.versions.Delete(key)
	}
}

func (l *leader) observe(view assignments.View, key types.NamespacedName, pod string) rollout.Outputs {
	return rollout.Outputs{
		Step:       view.Step,
		Assignment: view.Assignments[pod],
		Pod:        l.pods.Get(key.Namespace, pod),
		Stored:     l.outputs.Of(key, pod),
		OwnedByPod: l.service.OwnedByPod && key.Namespace == l.service.Namespace,
	}
}

func (l *leader) write(ctx context.Context, step *spec.Step, source *apiv1.BitflowSource) error {
	_, taken := l.taken.Load(client.ObjectKeyFromObject(source))
	verb, err := "update", error(nil)
	switch {
	case taken:
		return l.readInTheWay(ctx, step, source)
	case source.ResourceVersion == "":
		verb, err = "create", l.service.Client.Create(ctx, source)
	default:
		err = l.service.Client.Update(ctx, source)
	}
	switch {
	case err == nil:
		writesCounter.WithLabelValues(verb).Inc()
		source.ManagedFields = nil
		l.outputs.Saw(source)
		return nil
	case apierrors.IsAlreadyExists(err):
		return l.readInTheWay(ctx, step, source)
	case verb == "update" && (apierrors.IsConflict(err) || apierrors.IsNotFound(err)):
		return nil // the watch will bring what has changed
	case service.IsRefusal(err):
		l.service.Events.Eventf(step.Ref(), corev1.EventTypeWarning, "OutputRefused", "%v", err)
	}
	return fmt.Errorf("%s output %q: %w", verb, source.Name, err)
}

// readInTheWay finds out what has the name of an output that the store does not know.
func (l *leader) readInTheWay(ctx context.Context, step *spec.Step, wanted *apiv1.BitflowSource) error {
	key, owner := client.ObjectKeyFromObject(wanted), ownerOf(wanted)
	found, err := l.getSource(ctx, key)
	switch {
	case apierrors.IsNotFound(err):
		l.taken.Delete(key)
		l.list.Add(owner.Subject, owner.Part)
	case err != nil:
		return fmt.Errorf("read source %q: %w", key.Name, err)
	case ownerOf(found).Part != "":
		l.taken.Delete(key)
		l.outputs.Saw(found)
	default:
		if _, reported := l.taken.Swap(key, true); !reported {
			l.service.Events.Eventf(step.Ref(), corev1.EventTypeWarning, rollout.ReasonNameTaken,
				"source %s is not Bitflow's, and has the name of an output; it is left alone", key.Name)
		}
		l.list.AddAfter(lookAgain, owner.Subject, owner.Part)
	}
	return nil
}

func (l *leader) deleteOrphans(ctx context.Context, key types.NamespacedName, pods []string) error {
	var claims []*pb.Claim
	for _, pod := range pods {
		for _, stored := range l.outputs.Of(key, pod) {
			claims = append(claims, &pb.Claim{Pod: pod, Origin: lineage.OriginOf(stored)})
			break
		}
	}
	fresh, err := l.mirror.Confirm(ctx, key, claims)
	if err != nil {
		return err
	}
	var confirmed []*apiv1.BitflowSource
	for _, pod := range pods {
		seen := l.observe(fresh, key, pod)
		if fresh.Unknown.Has(pod) && seen.Pod != nil {
			l.list.AddAfter(assignments.UnknownPoll, key, pod)
			continue
		}
		_, orphans := seen.Decide()
		confirmed = append(confirmed, orphans...)
		if len(orphans) == 0 {
			l.list.AddAfter(lookAgain, key, pod)
		}
	}
	return worklist.Parallel(confirmed, func(source *apiv1.BitflowSource) error {
		err := l.service.Client.Delete(ctx, source.DeepCopy(), client.Preconditions{UID: &source.UID, ResourceVersion: &source.ResourceVersion})
		if apierrors.IsConflict(err) {
			return nil // It may have been orphaned. The watch will bring what has changed.
		} else if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete output %q: %w", source.Name, err)
		}
		writesCounter.WithLabelValues("delete").Inc()
		l.outputs.Watched(source, true)
		return nil
	})
}
