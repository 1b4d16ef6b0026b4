package storage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/analysis/names"
	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/operator/service"
)

// RemoveCommand is the first argument with which a remover runs the pod manager's program. Only a
// pod can reach into a claim, and that image is the one that every installation is sure to have.
const RemoveCommand = "remove-folder"

const (
	removerMount = "/claim"
	// A remover is in no watch of ours. It is polled, ever more slowly as it ages.
	firstPoll = 500 * time.Millisecond
)

// RemoveFolder is what a remover does. Its arguments are where the claim is mounted, and the folder's name.
func RemoveFolder(args []string) error {
	if len(args) != 2 {
		return errors.New("give a claim's mount path and the name of a folder in it")
	}
	// A link that an analysis has left cannot lead out of a root.
	root, err := os.OpenRoot(args[0])
	if err != nil {
		return err
	}
	defer root.Close()
	return root.RemoveAll(args[1])
}

// superviseRemoval takes the removal of a folder one step on, or calls it off.
func (l *leader) superviseRemoval(ctx context.Context, st *step, j judged) error {
	remover := &corev1.Pod{}
	err := l.service.Client.Get(ctx, types.NamespacedName{Namespace: j.Namespace, Name: removerName(j.record)}, remover)
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("read the pod that removes %s: %w", describe(j.record), err)
	}
	exists := err == nil
	claim, err := l.liveClaim(ctx, j.Namespace, j.claim)
	if err != nil {
		return err
	}

	wait := firstPoll
	switch {
	case claim == nil || remover.Status.Phase == corev1.PodSucceeded && remover.DeletionTimestamp == nil:
		// The remover goes with its owner. Until that is gone, it is the proof that the work is done.
		return l.deleteRecord(ctx, st, j.record)
	case exists && (j.fate != expired || remover.Status.Phase == corev1.PodFailed):
		err = client.IgnoreNotFound(l.service.Client.Delete(ctx, remover, client.Preconditions{UID: &remover.UID}))
		if j.fate == expired {
			wait = lookAgain
			l.warn(st, j.record, podstate.Read(remover).Trouble.Message)
		}
	case exists:
		wait = min(max(time.Since(remover.CreationTimestamp.Time)/4, firstPoll), lookAgain)
		if trouble := podstate.Read(remover).Trouble; trouble.Reason != "" {
			l.warn(st, j.record, "pod "+remover.Name+": "+trouble.Message)
		}
	case j.fate != expired:
		next := *j.record
		next.removing = false
		return service.UnlessBehind(l.update(ctx, j.record, next))
	default:
		if err := l.startRemover(ctx, st, j.record); err != nil {
			wait = lookAgain
			l.warn(st, j.record, err.Error())
		}
	}
	l.wake(st, j.pod, time.Now().Add(wait))
	return err
}

// startRemover confirms once more, as the removal may have begun long ago, or under another leader.
func (l *leader) startRemover(ctx context.Context, st *step, r *record) error {
	if l.image == "" {
		return errors.New("the pod manager was started without -own-image")
	}
	if confirmed, err := l.confirm(ctx, st, []*record{r}); len(confirmed) == 0 {
		return err
	}
	err := l.service.Client.Create(ctx, newRemover(r, l.image))
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

// warn makes the record the subject, as the step may be gone.
func (l *leader) warn(st *step, r *record, why string) {
	l.service.Log.Warn("Cannot remove expired checkpoints", zap.Stringer("step", st.key), zap.String("pod", r.pod), zap.String("cause", why))
	subject := &corev1.ObjectReference{APIVersion: "v1", Kind: "ConfigMap", Namespace: r.Namespace, Name: r.Name, UID: r.UID}
	l.service.Events.Eventf(subject, corev1.EventTypeWarning, "CheckpointsNotRemoved", "cannot remove %s: %.600s", describe(r), why)
}

// removerName holds the UID, so that the success of an earlier remover cannot count for a later record.
func removerName(r *record) string { return "checkpoint-remover-" + string(r.UID) }

// newRemover returns a pod that is allowed wherever the analysis pod was, and may remove what that wrote.
func newRemover(r *record, image string) *corev1.Pod {
	var needs access
	_ = json.Unmarshal([]byte(r.access), &needs) // without it, the remover may still get by
	capabilities := &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}
	if !ptr.Deref(needs.NonRoot, false) && ptr.Deref(needs.User, 0) == 0 {
		// The analysis ran as whoever its image names, which may have been root.
		needs.User, capabilities.Add = new(int64(0)), []corev1.Capability{"DAC_OVERRIDE", "FOWNER"}
	}
	size := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("64Mi")}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: r.Namespace, Name: removerName(r),
			Labels:          map[string]string{"app.kubernetes.io/name": "bitflow-checkpoint-remover", names.LabelIstioInject: "false"},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: r.Name, UID: r.UID}},
		},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyOnFailure, AutomountServiceAccountToken: new(false),
			ImagePullSecrets: needs.PullSecrets, NodeSelector: needs.NodeSelector, Tolerations: needs.Tolerations,
			SecurityContext: &corev1.PodSecurityContext{
				RunAsUser: needs.User, RunAsGroup: needs.Group, RunAsNonRoot: needs.NonRoot, SupplementalGroups: needs.Groups,
				FSGroup: needs.FSGroup, FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			Volumes: []corev1.Volume{{Name: "claim", VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: r.claim},
			}}},
			Containers: []corev1.Container{{
				Name: "remove", Image: image, Args: []string{RemoveCommand, removerMount, r.pod},
				VolumeMounts:    []corev1.VolumeMount{{Name: "claim", MountPath: removerMount}},
				Resources:       corev1.ResourceRequirements{Requests: size, Limits: size},
				SecurityContext: &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: capabilities},
			}},
		},
	}
}
