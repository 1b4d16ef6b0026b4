package steps

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/analysis/placement"
)

// placeholderPoll is how often it is checked that a placeholder is still there. It is not in our watch.
const placeholderPoll = time.Minute

// unschedulable is what a scheduler would say of a placeholder, and what an autoscaler looks for.
const unschedulable = `{"status": {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable",
	"message": "a pod of its step fits on no node"}]}}`

// placeholder is what is known of the Pending pod with which a step asks a node autoscaler for a node.
type placeholder struct {
	// version is that of the step for which it was last kept, or "" if there is none. It is checked again at due.
	version string
	due     time.Time
	// known is unset until this leader has looked for one that the last has left.
	known bool
}

// askForNode keeps a placeholder for as long as some pod of the step fits nowhere.
func (l *leader) askForNode(ctx context.Context, st *step) error {
	p, wanted := &st.placeholder, ""
	asks := st.Renderer != nil && st.Spec.Spec.NodeAutoscaling.RequestNodes
	if asks && st.lacksNode() {
		wanted = st.Spec.Version()
	}
	if wanted != p.version || asks && !p.known || wanted != "" && !time.Now().Before(p.due) {
		err := l.keepPlaceholder(ctx, st, wanted)
		if isRefusal(err) && wanted != "" {
			l.service.Events.Eventf(st.ref, corev1.EventTypeWarning, "NodeNotRequested", "cannot create the pod that asks for a node: %.600v", err)
		} else if err != nil {
			return fmt.Errorf("keep the placeholder: %w", err)
		}
		*p = placeholder{wanted, time.Now().Add(placeholderPoll), true}
	}
	if wanted != "" {
		l.wakeStep(st, p.due)
	}
	return nil
}

// keepPlaceholder leaves one for that version of the step or, given "", none.
func (l *leader) keepPlaceholder(ctx context.Context, st *step, version string) error {
	c, pod := l.service.Client, &corev1.Pod{}
	err := c.Get(ctx, client.ObjectKey{Namespace: st.key.Namespace, Name: placement.PlaceholderName(st.key.Name)}, pod)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	exists := !apierrors.IsNotFound(err)
	if stored := pod.Annotations[placement.AnnotationPlaceholder]; exists && stored == "" {
		return nil // It is someone else's.
	} else if exists && stored != version {
		if err := c.Delete(ctx, pod, client.Preconditions{UID: &pod.UID}); client.IgnoreNotFound(err) != nil {
			return err
		}
		exists = false
	}
	if version == "" || exists && len(pod.Status.Conditions) > 0 {
		return nil
	}
	if !exists {
		pod, err = placement.Placeholder(st.Spec, st.demand, l.installation.Labels)
		if err == nil {
			err = c.Create(ctx, pod)
		}
		if err != nil {
			return err
		}
	}
	return c.Status().Patch(ctx, pod, client.RawPatch(types.StrategicMergePatchType, []byte(unschedulable)))
}

// lacksNode reports whether a pod does not exist because no node can take it.
func (st *step) lacksNode() bool {
	for name, trouble := range st.troubles {
		if st.slots[name].counted.Waiting > 0 && (trouble.Reason == placement.ReasonNoRoom || trouble.Reason == placement.ReasonNoNode) {
			return true
		}
	}
	return false
}
