// Package podhealth reads from a pod's status whether it works, and if not, why.
package podhealth

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

const (
	// ReasonOOMKilled is the trouble of a pod that ran out of memory. It is worth showing even after
	// the pod has recovered, since all that it held in memory is gone.
	ReasonOOMKilled = "OOMKilled"
	// ReasonFinished is the trouble of a pod whose containers have all succeeded.
	ReasonFinished = "PodFinished"
)

// Trouble is something about a pod that its owner should show. The zero value is none.
type Trouble struct {
	Reason, Message string
}

// Ended reports whether a pod in this phase has failed or finished, and so will not run again.
func Ended(phase corev1.PodPhase) bool {
	return phase == corev1.PodFailed || phase == corev1.PodSucceeded
}

// Ready reports whether the pod is Ready. One that has ended is not, whatever its condition still says.
func Ready(pod *corev1.Pod) bool {
	return !Ended(pod.Status.Phase) && slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
	})
}

// TroubleOf says the same for as long as the cause is the same, so that a crash loop does not
// keep its owner's status changing.
func TroubleOf(pod *corev1.Pod) Trouble {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return Trouble{"Unschedulable", cmp.Or(condition.Message, condition.Reason)}
		}
	}
	if pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "" {
		return Trouble{"PodFailed", pod.Status.Reason + ": " + pod.Status.Message}
	}
	if pod.Status.Phase == corev1.PodSucceeded {
		return Trouble{ReasonFinished, "its containers have finished"}
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if trouble := containerTrouble(status); trouble.Reason != "" {
			return trouble
		}
	}
	if pod.Status.Phase == corev1.PodFailed {
		return Trouble{"PodFailed", "the pod has failed"}
	}
	return Trouble{}
}

func containerTrouble(status corev1.ContainerStatus) Trouble {
	if waiting := status.State.Waiting; waiting != nil {
		switch waiting.Reason {
		case "", "ContainerCreating", "PodInitializing", "CrashLoopBackOff":
		case "ErrImagePull", "ImagePullBackOff":
			return Trouble{"ImagePullFailed", fmt.Sprintf("container %q cannot pull its image %q", status.Name, status.Image)}
		default:
			return Trouble{"ContainerNotStarted", fmt.Sprintf("container %q: %s: %s", status.Name, waiting.Reason, waiting.Message)}
		}
	}
	exit := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
	switch {
	case exit == nil, exit == status.State.Terminated && exit.ExitCode == 0 && status.Ready:
		return Trouble{} // the latter is an init container that has done its work
	case exit.Reason == ReasonOOMKilled:
		return Trouble{ReasonOOMKilled, fmt.Sprintf("container %q ran out of memory", status.Name)}
	default:
		return Trouble{"ContainerExited", fmt.Sprintf("container %q exited with code %d", status.Name, exit.ExitCode)}
	}
}
