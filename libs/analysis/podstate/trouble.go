package podstate

import (
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"bitflow.com/bitflow/libs/operator/podhealth"
)

// Trouble is something about a pod that its step should show.
type Trouble = podhealth.Trouble

// ReasonCrashed is why a pod is degraded for a while after a crash, even if it is Ready again.
const ReasonCrashed = "ContainerCrashed"

// CrashShown is that while. It is as long as the kubelet takes to forget a container's back-off.
const CrashShown = 10 * time.Minute

// RecentCrash returns the pod's last crash for as long as that is shown.
func (p *Pod) RecentCrash(now time.Time) Trouble {
	if now.Sub(p.CrashedAt) >= CrashShown {
		return Trouble{}
	}
	return p.Crash
}

var advice = map[string]string{
	podhealth.ReasonOOMKilled: "; raise spec.minResources.memory",
	podhealth.ReasonFinished:  "; an analysis is meant to keep running",
}

func troubleOf(pod *corev1.Pod) Trouble {
	trouble := podhealth.TroubleOf(pod)
	// No setting of ours sizes a container that a webhook has added.
	if !slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
		crash, _ := podhealth.LastCrash(status)
		return crash == trouble && isInjected(pod, status.Name)
	}) {
		trouble.Message += advice[trouble.Reason]
	}
	return trouble
}

// The Kubernetes scheduler counts the nodes that fail a filter ("1 Insufficient cpu"), but gives
// a fault of the pod itself, such as a missing claim, without a count. What it goes on to say about
// preemption has a count either way.
var nodeFault = regexp.MustCompile(`^0/\d+ nodes are available: \d+ |nodeinfo not found|no nodes available`)

func aboutTheNode(schedulerMessage string) bool { return nodeFault.MatchString(schedulerMessage) }

// These are the words of the scheduler's VolumeBinding plugin, in newer and older releases, and of VolumeZone.
var volumeElsewhere = regexp.MustCompile(`PersistentVolume's node affinity|volume node affinity conflict|no available volume zone`)
