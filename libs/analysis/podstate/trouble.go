package podstate

import (
	"regexp"

	corev1 "k8s.io/api/core/v1"

	"bitflow.com/bitflow/libs/operator/podhealth"
)

// Trouble is something about a pod that its step should show.
type Trouble = podhealth.Trouble

var advice = map[string]string{
	podhealth.ReasonOOMKilled: "; raise spec.minResources.memory",
	podhealth.ReasonFinished:  "; an analysis is meant to keep running",
}

func troubleOf(pod *corev1.Pod) Trouble {
	trouble := podhealth.TroubleOf(pod)
	trouble.Message += advice[trouble.Reason]
	return trouble
}

// The Kubernetes scheduler counts the nodes that fail a filter ("1 Insufficient cpu"), but gives
// a fault of the pod itself, such as a missing claim, without a count. What it goes on to say about
// preemption has a count either way.
var nodeFault = regexp.MustCompile(`^0/\d+ nodes are available: \d+ |nodeinfo not found|no nodes available`)

func aboutTheNode(schedulerMessage string) bool { return nodeFault.MatchString(schedulerMessage) }

// These are the words of the scheduler's VolumeBinding plugin, in newer and older releases, and of VolumeZone.
var volumeElsewhere = regexp.MustCompile(`PersistentVolume's node affinity|volume node affinity conflict|no available volume zone`)
