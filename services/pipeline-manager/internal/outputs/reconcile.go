package outputs

import (
	"context"
	"errors"
	"fmt"
	"slices"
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

func (t *term) reconcile(ctx context.Context, key types.NamespacedName, pods []string) error {
	view := t.mirror.Read(key, pods...)
	t.noteVersion(key, view.Step)

	var writes []*apiv1.BitflowSource
	var orphaned []string
	for _, pod := range pods {
		changed, orphans := t.observe(view, key, pod).Decide()
		if writes = append(writes, changed...); len(orphans) > 0 {
			orphaned = append(orphaned, pod)
		}
	}

	err := worklist.Parallel(writes, func(source *apiv1.BitflowSource) error { return t.write(ctx, view.Step, source) })
	for batch := range slices.Chunk(orphaned, assignments.ConfirmBatch) {
		err = errors.Join(err, t.deleteOrphans(ctx, key, batch))
	}
	return err
}

// noteVersion has the outputs without an assignment looked at again when their step changes.
func (t *term) noteVersion(key types.NamespacedName, step *spec.Step) {
	if previous, known := t.versions.Swap(key, step); known && previous != step {
		t.list.Add(key, t.outputs.Parts(key)...)
	}
	if step == nil && len(t.outputs.Parts(key)) == 0 {
		t.versions.Delete(key)
	}
}

func (t *term) observe(view assignments.View, key types.NamespacedName, pod string) rollout.Outputs {
	return rollout.Outputs{
		Step:       view.Step,
		Assignment: view.Assignments[pod],
		Pod:        t.pods.Get(key.Namespace, pod),
		Stored:     t.outputs.Of(key, pod),
		OwnedByPod: t.service.OwnedByPod && key.Namespace == t.service.Namespace,
	}
}

func (t *term) write(ctx context.Context, step *spec.Step, source *apiv1.BitflowSource) error {
	_, taken := t.taken.Load(client.ObjectKeyFromObject(source))
	verb, err := "update", error(nil)
	switch {
	case taken:
		return t.readInTheWay(ctx, step, source)
	case source.ResourceVersion == "":
		verb, err = "create", t.service.Client.Create(ctx, source)
	default:
		err = t.service.Client.Update(ctx, source)
	}
	switch {
	case err == nil:
		writesCounter.WithLabelValues(verb).Inc()
		source.ManagedFields = nil
		t.outputs.Saw(source)
		return nil
	case apierrors.IsAlreadyExists(err):
		return t.readInTheWay(ctx, step, source)
	case verb == "update" && (apierrors.IsConflict(err) || apierrors.IsNotFound(err)):
		return nil // the watch will bring what has changed
	case service.IsRefusal(err):
		t.service.Events.Eventf(step.Ref(), corev1.EventTypeWarning, "OutputRefused", "%v", err)
	}
	return fmt.Errorf("%s output %q: %w", verb, source.Name, err)
}

// readInTheWay finds out what has the name of an output that the store does not know.
func (t *term) readInTheWay(ctx context.Context, step *spec.Step, wanted *apiv1.BitflowSource) error {
	key, owner := client.ObjectKeyFromObject(wanted), ownerOf(wanted)
	found, err := t.getSource(ctx, key)
	switch {
	case apierrors.IsNotFound(err):
		t.taken.Delete(key)
		t.list.Add(owner.Subject, owner.Part)
	case err != nil:
		return fmt.Errorf("read source %q: %w", key.Name, err)
	case lineage.IsOutput(found):
		t.taken.Delete(key)
		t.outputs.Saw(found)
	default:
		if _, reported := t.taken.Swap(key, true); !reported {
			t.service.Events.Eventf(step.Ref(), corev1.EventTypeWarning, rollout.ReasonNameTaken,
				"source %s is not Bitflow's, and has the name of an output; it is left alone", key.Name)
		}
		t.list.AddAfter(lookAgain, owner.Subject, owner.Part)
	}
	return nil
}

func (t *term) deleteOrphans(ctx context.Context, key types.NamespacedName, pods []string) error {
	var claims []*pb.Claim
	for _, pod := range pods {
		for _, stored := range t.outputs.Of(key, pod) {
			claims = append(claims, &pb.Claim{Pod: pod, Origin: lineage.OriginOf(stored)})
			break
		}
	}
	fresh, err := t.mirror.Confirm(ctx, key, claims)
	if err != nil {
		return err
	}
	var confirmed []*apiv1.BitflowSource
	for _, pod := range pods {
		_, orphans := t.observe(fresh, key, pod).Decide()
		if confirmed = append(confirmed, orphans...); len(orphans) == 0 {
			t.list.AddAfter(lookAgain, key, pod)
		}
	}
	return worklist.Parallel(confirmed, func(source *apiv1.BitflowSource) error {
		err := t.service.Client.Delete(ctx, source.DeepCopy(), client.Preconditions{UID: &source.UID})
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			return fmt.Errorf("delete output %q: %w", source.Name, err)
		}
		writesCounter.WithLabelValues("delete").Inc()
		t.outputs.Watched(source, true)
		return nil
	})
}
