package control

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/operator/conditions"
	"bitflow.com/bitflow/libs/operator/podhealth"
	"bitflow.com/bitflow/libs/operator/service"
)

// Remove deletes that very object, and what it owns.
func Remove(ctx context.Context, c client.Client, object client.Object) error {
	if object.GetDeletionTimestamp() != nil {
		return nil
	}
	return service.UnlessBehind(c.Delete(ctx, object.DeepCopyObject().(client.Object),
		client.Preconditions{UID: new(object.GetUID())}, client.PropagationPolicy(metav1.DeletePropagationBackground)))
}

// RemoveOwned deletes the cached object of that name, if it is the owner's.
func RemoveOwned[T client.Object](ctx context.Context, c client.Client, owner client.Object, kind *service.Cache[T], name string) error {
	if key := service.Beside(owner, name); kind.Has(key) && metav1.IsControlledBy(kind.Get(key), owner) {
		return Remove(ctx, c, kind.Get(key))
	}
	return nil
}

// Patch merges JSON into an object, and leaves the cached one as it is.
func Patch(ctx context.Context, c client.Client, cached client.Object, format string, args ...any) error {
	return c.Patch(ctx, cached.DeepCopyObject().(client.Object), client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...)))
}

// GrowClaim returns the size that a bound claim has been given, which is at least the wanted one. A refusal is a fault.
func GrowClaim(ctx context.Context, c client.Client, claim *corev1.PersistentVolumeClaim, wanted resource.Quantity) (resource.Quantity, error) {
	if size := *claim.Spec.Resources.Requests.Storage(); size.Cmp(wanted) >= 0 {
		return size, nil
	}
	err := Patch(ctx, c, claim, `{"spec": {"resources": {"requests": {"storage": %q}}}}`, wanted.String())
	if service.IsRefusal(err) {
		err = conditions.Faultf(conditions.ReasonRefused, "claim %s cannot grow: %v", claim.Name, err).Err()
	}
	return wanted, err
}

// CheckStaying reads past the cache, and fails if one of these pods is gone or going. A node whose pod
// has just been deleted, by us or by a drain, still says that it is up.
func CheckStaying(ctx context.Context, c client.Client, namespace string, selector map[string]string, pods []*corev1.Pod) error {
	var live corev1.PodList
	if err := c.List(ctx, &live, client.InNamespace(namespace), client.MatchingLabels(selector)); err != nil {
		return err
	}
	staying := map[types.UID]bool{}
	for _, pod := range live.Items {
		staying[pod.UID] = pod.DeletionTimestamp == nil
	}
	for _, pod := range pods {
		if !staying[pod.UID] {
			return fmt.Errorf("%s is stopping", pod.Name)
		}
	}
	return nil
}

// Silence says why a pod's agent has not answered, unless it is simply yet to start.
func Silence(pod *corev1.Pod, running bool, err error) string {
	if trouble := podhealth.TroubleOf(pod); err != nil && trouble.Reason != "" {
		return trouble.Message
	} else if err != nil && running {
		return fmt.Sprintf("its agent does not answer: %v", err)
	}
	return ""
}

// PodsOf returns one that is Ready, if any, and the trouble of the newest that has some, as the end of a sentence.
func PodsOf(ctx context.Context, c client.Client, namespace string, selector map[string]string) (ready *corev1.Pod, trouble string, _ error) {
	var pods corev1.PodList
	err := c.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabels(selector))
	var newest metav1.Time
	for i := range pods.Items {
		pod := &pods.Items[i]
		if podhealth.Ready(pod) && pod.DeletionTimestamp == nil {
			ready = pod
		} else if message := podhealth.TroubleOf(pod).Message; message != "" && !succeeded(pod) && !pod.CreationTimestamp.Before(&newest) {
			trouble, newest = ": "+message, pod.CreationTimestamp
		}
	}
	return ready, trouble, err
}

// succeeded goes by the container, as the pod's phase follows a moment later.
func succeeded(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool {
		return s.State.Terminated != nil && s.State.Terminated.ExitCode == 0
	})
}
