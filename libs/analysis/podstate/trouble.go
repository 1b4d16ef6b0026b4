package podstate

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// ReasonOOMKilled is the trouble of a pod that ran out of memory. It is worth showing even after
// the pod has recovered, since the model that it had learned is gone.
const ReasonOOMKilled = "OOMKilled"

// Trouble is something about a pod that its step should show. The zero value is none.
type Trouble struct {
	Reason, Message string
}

// The Kubernetes scheduler counts the nodes that fail a filter ("1 Insufficient cpu"), but gives
// a fault of the pod itself, such as a missing claim, without a count. What it goes on to say about
// preemption has a count either way.
var nodeFault = regexp.MustCompile(`^0/\d+ nodes are available: \d+ |nodeinfo not found|no nodes available`)

func aboutTheNode(schedulerMessage string) bool { return nodeFault.MatchString(schedulerMessage) }

// These are the words of the scheduler's VolumeBinding plugin, in newer and older releases, and of VolumeZone.
var volumeElsewhere = regexp.MustCompile(`PersistentVolume's node affinity|volume node affinity conflict|no available volume zone`)

// troubleOf says the same for as long as the cause is the same, so that a crash loop does not
// keep the step's status changing.
func troubleOf(pod *corev1.Pod) Trouble {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return Trouble{"Unschedulable", cmp.Or(condition.Message, condition.Reason)}
		}
	}
	if pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "" {
		return Trouble{"PodFailed", pod.Status.Reason + ": " + pod.Status.Message}
	}
	if pod.Status.Phase == corev1.PodSucceeded {
		return Trouble{"PodFinished", "its containers have finished; an analysis is meant to keep running"}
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
		return Trouble{ReasonOOMKilled, fmt.Sprintf("container %q ran out of memory; raise spec.minResources.memory", status.Name)}
	default:
		return Trouble{"ContainerExited", fmt.Sprintf("container %q exited with code %d", status.Name, exit.ExitCode)}
	}
}
