// Package podhealth reads from a pod's status whether it works, and if not, why.
package podhealth

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	corev1 "k8s.io/api/core/v1"
)

const (
	// ReasonOOMKilled is the trouble of a pod that ran out of memory. It is worth showing even after
	// the pod has recovered, since all that it held in memory is gone.
	ReasonOOMKilled = "OOMKilled"
	// ReasonNodeLost is the trouble of a pod whose node no longer reports.
	ReasonNodeLost = "NodeLost"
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

// TroubleOf says the same while a container waits for its restart and after it, so that a crash loop
// changes its owner's status only with each crash.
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
	if nodeLost(pod) {
		return NodeLost(pod.Spec.NodeName)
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
	if exit := status.State.Terminated; exit != nil && exit.ExitCode == 0 && status.Ready {
		return Trouble{} // an init container that has done its work
	}
	crash, _ := LastCrash(status)
	return crash
}

// NodeLost is the trouble of a pod on that node.
func NodeLost(node string) Trouble {
	return Trouble{ReasonNodeLost, fmt.Sprintf("its node %s is not Ready, so it is unknown whether it runs", node)}
}

// nodeLost goes by what Kubernetes does to the pods of such a node: it takes back Ready, and leaves the kubelet's last word on the containers.
func nodeLost(pod *corev1.Pod) bool {
	holds := func(kind corev1.PodConditionType) bool {
		return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind && c.Status == corev1.ConditionTrue })
	}
	return holds(corev1.ContainersReady) && !holds(corev1.PodReady) && pod.DeletionTimestamp == nil && !Ended(pod.Status.Phase) &&
		!slices.ContainsFunc(pod.Spec.ReadinessGates, func(gate corev1.PodReadinessGate) bool { return !holds(gate.ConditionType) })
}

// LastCrash returns how and when a container last ended, or nothing if it never has.
func LastCrash(status corev1.ContainerStatus) (Trouble, time.Time) {
	exit := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
	if exit == nil {
		return Trouble{}, time.Time{}
	}
	crash := Trouble{"ContainerExited", fmt.Sprintf("container %q exited with code %d", status.Name, exit.ExitCode)}
	if exit.Reason == ReasonOOMKilled {
		crash = Trouble{ReasonOOMKilled, fmt.Sprintf("container %q ran out of memory", status.Name)}
	} else if exit.Reason != "" {
		crash.Message += fmt.Sprintf(" (%.60s)", exit.Reason)
	}
	restarts := status.RestartCount
	if status.State.Running != nil {
		restarts-- // The kubelet has counted the one that followed.
	}
	if restarts > 0 {
		crash.Message += fmt.Sprintf(" after restart %d", restarts)
	}
	if end := endOf(exit.Message); end != "" && exit.Reason != ReasonOOMKilled {
		crash.Message += ", and its log ends with: " + end
	}
	return crash, exit.FinishedAt.Time
}

// maxLogEnd is how many characters of a log fit in a condition beside those of other pods.
const maxLogEnd = 350

// endOf returns the last of a text as one line, without what a terminal would act on.
func endOf(log string) string {
	end := []rune(strings.Join(strings.FieldsFunc(log, func(r rune) bool { return unicode.IsControl(r) || unicode.IsSpace(r) }), " "))
	if len(end) > maxLogEnd {
		return "…" + string(end[len(end)-maxLogEnd:])
	}
	return string(end)
}
