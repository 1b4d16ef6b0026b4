package podstate

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/names"
)

func (p *Pod) readAgent(pod *corev1.Pod) {
	for _, volume := range pod.Spec.Volumes {
		if volume.Name == names.CheckpointVolume && volume.PersistentVolumeClaim != nil {
			p.CheckpointClaim = volume.PersistentVolumeClaim.ClaimName
		}
	}
	p.Agent = pod.Labels[apiv1.LabelAgent] == "true"
	// An agent that has crashed cannot take back its last report.
	if !p.Agent || p.Ended() || !agentRuns(pod) {
		return
	}
	if condition := connected(pod); condition != nil && apiv1.Connectivity(condition.Reason).Valid() {
		p.Connectivity, p.ConnectivityMessage = apiv1.Connectivity(condition.Reason), condition.Message
	}
}

// NextConnected returns the condition for an agent's report, and whether the pod has another one now.
func NextConnected(pod *corev1.Pod, connectivity apiv1.Connectivity, message string, now metav1.Time) (next corev1.PodCondition, changed bool) {
	next = corev1.PodCondition{
		Type: apiv1.PodConnected, Status: corev1.ConditionFalse, LastTransitionTime: now,
		Reason: string(connectivity), Message: fmt.Sprintf("%.1024s", message),
	}
	if connectivity == apiv1.ConnectivityFull {
		next.Status = corev1.ConditionTrue
	}
	last := connected(pod)
	if last == nil || last.Status != next.Status {
		return next, true
	}
	next.LastTransitionTime = last.LastTransitionTime
	return next, last.Reason != next.Reason || last.Message != next.Message
}

// connected returns the condition that holds the agent's last report, or nil.
func connected(pod *corev1.Pod) *corev1.PodCondition {
	for i := range pod.Status.Conditions {
		if pod.Status.Conditions[i].Type == apiv1.PodConnected {
			return &pod.Status.Conditions[i]
		}
	}
	return nil
}

// agentRuns finds the agent's container by its port, as a webhook may have put another one first.
func agentRuns(pod *corev1.Pod) bool {
	for i := range pod.Spec.Containers {
		container := &pod.Spec.Containers[i]
		if slices.ContainsFunc(container.Ports, func(port corev1.ContainerPort) bool { return port.Name == apiv1.AgentPortName }) {
			return slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
				return status.Name == container.Name && status.State.Running != nil
			})
		}
	}
	return false
}
