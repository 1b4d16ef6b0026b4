package steps

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/analysis/names"
	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/spec"
	"bitflow.com/bitflow/libs/operator/worklist"
)

// amendment is the metadata that one pod was last given.
type amendment struct {
	pod         types.UID
	annotations names.AutoscalerValues
}

// needsAmending reports whether a pod lacks its owner, or the annotations that its step now asks for.
func (st *step) needsAmending(s *slot) bool {
	if s.pod == nil || s.pod.Terminating() || st.Renderer == nil {
		return false
	}
	wanted := st.Renderer.AutoscalerAnnotations()
	// A webhook may have its own opinion, so each is written once.
	return s.pod.Orphan || s.pod.Autoscaler != wanted && s.amended != amendment{s.pod.UID, wanted}
}

// amend changes the metadata of pods that go on running.
func (l *leader) amend(ctx context.Context, st *step, slots []*slot) error {
	if slices.ContainsFunc(slots, func(s *slot) bool { return s.pod.Orphan }) {
		// The pods may have been orphaned a moment ago, by a deletion of the step that the cache has yet to show.
		fresh, err := l.mirror.Confirm(ctx, st.key, nil)
		if err != nil {
			return err
		}
		if !spec.SameVersion(fresh.Step, st.Spec) {
			for _, s := range slots {
				l.wakeSlot(st, s, time.Now().Add(lookAgain))
			}
			return nil
		}
	}
	return worklist.Parallel(slots, func(s *slot) error {
		wanted, annotations := st.Renderer.AutoscalerAnnotations(), map[string]any{}
		for i, key := range names.AutoscalerAnnotations {
			annotations[key] = nil
			if wanted[i] != "" {
				annotations[key] = wanted[i]
			}
		}
		metadata := map[string]any{"annotations": annotations}
		if s.pod.Orphan {
			metadata["ownerReferences"] = []metav1.OwnerReference{st.Renderer.Owner()}
		}
		err := l.patchMetadata(ctx, s.pod, metadata)
		if err == nil {
			s.amended = amendment{s.pod.UID, wanted}
		}
		if err == nil && s.pod.Orphan {
			l.service.Events.Event(st.ref, corev1.EventTypeNormal, "Adopted", "adopted pod "+s.name)
		}
		return err
	})
}

// mark records on pods since when they linger or, given the zero time, that they no longer do.
// Being on the pod, the time outlasts any restart of the operator.
func (l *leader) mark(ctx context.Context, slots []*slot, since time.Time) error {
	var value *string
	if !since.IsZero() {
		value = new(since.UTC().Format(time.RFC3339Nano))
	}
	return worklist.Parallel(slots, func(s *slot) error {
		return l.patchMetadata(ctx, s.pod, map[string]any{"annotations": map[string]*string{names.AnnotationUnassigned: value}})
	})
}

func (l *leader) patchMetadata(ctx context.Context, pod *podstate.Pod, metadata map[string]any) error {
	metadata["uid"] = pod.UID
	patch, _ := json.Marshal(map[string]any{"metadata": metadata}) // our own types
	object := handle(pod)
	err := l.service.Client.Patch(ctx, object, client.RawPatch(types.StrategicMergePatchType, patch))
	if err != nil {
		return client.IgnoreNotFound(fmt.Errorf("patch pod %q: %w", pod.Name, err))
	}
	l.pods.Saw(podstate.Read(object))
	return nil
}
