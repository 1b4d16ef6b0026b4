//go:build linux

package testbed

import (
	"context"
	"errors"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"
)

// defaultClass is the local cluster's.
const defaultClass = "local"

// ProvideVolumes stands in for a CSI driver until the context ends. It gives each claim of the default class a
// folder that only root can write, grows it in name, and deletes it with the claim.
func (b *Bed) ProvideVolumes(ctx context.Context) error {
	client, err := kubernetes.NewForConfig(b.RESTConfig())
	if err != nil {
		return err
	}
	_, err = client.StorageV1().StorageClasses().Patch(ctx, defaultClass, types.MergePatchType, []byte(`{"allowVolumeExpansion": true}`), metav1.PatchOptions{})
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		_ = provide(ctx, client) // A write that loses to another is made again in the next turn.
	}, 500*time.Millisecond)
	return err
}

func provide(ctx context.Context, client kubernetes.Interface) error {
	claims, claimsErr := client.CoreV1().PersistentVolumeClaims("").List(ctx, metav1.ListOptions{})
	volumes, err := client.CoreV1().PersistentVolumes().List(ctx, metav1.ListOptions{})
	if err := errors.Join(claimsErr, err); err != nil {
		return err
	}
	for _, claim := range claims.Items {
		var failure error
		if claim.Spec.VolumeName == "" && ptr.Deref(claim.Spec.StorageClassName, "") == defaultClass {
			volume := volumeFor(&claim)
			failure = os.MkdirAll(volume.Spec.Local.Path, 0o755)
			if failure == nil {
				_, failure = client.CoreV1().PersistentVolumes().Create(ctx, volume, metav1.CreateOptions{})
			}
		} else if claim.Status.Phase == corev1.ClaimBound && claim.Status.Capacity.Storage().Cmp(*claim.Spec.Resources.Requests.Storage()) < 0 {
			claim.Status.Capacity = claim.Spec.Resources.Requests
			_, failure = client.CoreV1().PersistentVolumeClaims(claim.Namespace).UpdateStatus(ctx, &claim, metav1.UpdateOptions{})
		}
		err = errors.Join(err, failure)
	}
	for _, volume := range volumes.Items {
		if volume.Spec.Local != nil && volume.Status.Phase == corev1.VolumeReleased {
			err = errors.Join(err, os.RemoveAll(volume.Spec.Local.Path), client.CoreV1().PersistentVolumes().Delete(ctx, volume.Name, metav1.DeleteOptions{}))
		}
	}
	return err
}

func volumeFor(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	name := "pvc-" + string(claim.UID)
	return &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
		Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, StorageClassName: defaultClass,
		ClaimRef:               &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
		PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: state("volumes", name)}},
		NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{NodeName}}},
		}}}},
	}}
}
