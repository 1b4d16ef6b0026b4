package storage

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/analysis/names"
	"bitflow.com/bitflow/libs/analysis/spec"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// Provide makes sure that a pod which is about to be created has its storage, and that this is not
// removed under it. If the pod has to wait, the error is a refusal in the API server's terms.
func (k *Keeper) Provide(ctx context.Context, step *spec.Step, assignment *pb.Assignment, pod *corev1.Pod) error {
	if step.Spec.Checkpoint == nil {
		return nil
	}
	wanted := newRecord(step, assignment, pod, k.service.Labels)
	found, err := k.find(ctx, step, wanted)
	switch {
	case err != nil:
		return err
	case found == nil:
		err := k.service.Client.Create(ctx, wanted)
		if err != nil {
			return fmt.Errorf("create %s for its checkpoints: %w", describe(readRecord(wanted)), err)
		}
		k.saw(wanted)
		return nil
	case found.DeletionTimestamp != nil || found.removing:
		return apierrors.NewBadRequest(describe(found) + " is still being removed")
	case found.step == "":
		return nil // someone has provided it by hand, so it is theirs to remove too
	}
	next := *found
	next.retention, next.unassigned, next.access = step.Retention, time.Time{}, readRecord(wanted).access
	return k.update(ctx, found, next)
}

// Check reports, without changing anything, whether Provide would be refused for a reason that lasts.
func (k *Keeper) Check(ctx context.Context, step *spec.Step, assignment *pb.Assignment, pod *corev1.Pod) error {
	if step.Spec.Checkpoint == nil {
		return nil
	}
	wanted := newRecord(step, assignment, pod, k.service.Labels)
	if found, err := k.find(ctx, step, wanted); err != nil || found != nil {
		return err
	}
	err := k.service.Client.Create(ctx, wanted, client.DryRunAll)
	if err != nil {
		return fmt.Errorf("create %s for its checkpoints: %w", describe(readRecord(wanted)), err)
	}
	return nil
}

// find returns the stored version of a record, or nil, provided that the step's shared claim is usable.
func (k *Keeper) find(ctx context.Context, step *spec.Step, wanted client.Object) (*record, error) {
	if name := step.Spec.Checkpoint.ClaimName; name != "" {
		claim, err := k.liveClaim(ctx, step.Namespace, name)
		switch {
		case err != nil:
			return nil, err
		case claim == nil:
			return nil, apierrors.NewBadRequest(fmt.Sprintf("spec.checkpoint.claimName: there is no claim %q", name))
		case !slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteMany):
			return nil, apierrors.NewBadRequest(fmt.Sprintf(
				"spec.checkpoint.claimName: claim %q is not ReadWriteMany, so pods on two nodes could not share it; use claimTemplate", name))
		}
	}
	stored := readRecord(wanted).handle()
	if err := k.service.Client.Get(ctx, client.ObjectKeyFromObject(stored), stored); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read %s: %w", describe(readRecord(wanted)), err)
	}
	return k.read(stored), nil
}

// liveClaim returns a claim that a new pod could mount, or nil.
func (k *Keeper) liveClaim(ctx context.Context, namespace, name string) (*corev1.PersistentVolumeClaim, error) {
	claim := &corev1.PersistentVolumeClaim{}
	err := k.service.Client.Get(ctx, types.NamespacedName{Namespace: namespace, Name: name}, claim)
	if apierrors.IsNotFound(err) || claim.DeletionTimestamp != nil {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read claim %q: %w", name, err)
	}
	return claim, nil
}

// update makes a record say what next does, unless it has changed since it was read.
func (k *Keeper) update(ctx context.Context, r *record, next record) error {
	if next.retention == r.retention && next.unassigned.Equal(r.unassigned) && next.removing == r.removing && next.access == r.access {
		return nil
	}
	annotations := map[string]any{names.AnnotationRetention: next.retention.String(), names.AnnotationUnassigned: nil, names.AnnotationRemoving: nil}
	if !next.unassigned.IsZero() {
		annotations[names.AnnotationUnassigned] = next.unassigned.UTC().Format(time.RFC3339Nano)
	}
	if next.removing {
		annotations[names.AnnotationRemoving] = "true"
	}
	changes := map[string]any{"metadata": map[string]any{"resourceVersion": r.ResourceVersion, "annotations": annotations}}
	if r.shared {
		changes["data"] = map[string]string{keyAccess: next.access}
	}
	patch, _ := json.Marshal(changes) // strings only
	object := r.handle()
	err := k.service.Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch))
	if err != nil {
		return fmt.Errorf("mark %s: %w", describe(r), err)
	}
	k.saw(object)
	return nil
}

// read is readRecord for what has not come through the watch. Without the installation's labels it is not ours.
func (k *Keeper) read(object client.Object) *record {
	r := readRecord(object)
	if !k.selector().Matches(labels.Set(object.GetLabels())) {
		r.step = ""
	}
	return r
}

func (k *Keeper) saw(object client.Object) {
	if r := k.read(object); r.shared {
		k.folders.Saw(r)
	} else {
		k.claims.Saw(r)
	}
}

func describe(r *record) string {
	if r.shared {
		return fmt.Sprintf("folder %q of claim %q", r.pod, r.claim)
	}
	return fmt.Sprintf("claim %q", r.claim)
}
