package podstate

import (
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/libs/analysis/names"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
)

// ReasonRecovered is that of a pod or a step that has been degraded, and is so no longer.
const ReasonRecovered = "Recovered"

var camelCase = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]{0,127}$`)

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
	if condition := reported(pod, apiv1.PodConnected); condition != nil && apiv1.Connectivity(condition.Reason).Valid() {
		p.Connectivity, p.ConnectivityMessage = apiv1.Connectivity(condition.Reason), condition.Message
	}
	if condition := reported(pod, apiv1.PodDegraded); condition != nil && condition.Status == corev1.ConditionTrue {
		p.Degraded = Trouble{Reason: validReason(condition.Reason), Message: condition.Message}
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
	return following(reported(pod, next.Type), next)
}

// NextDegraded is like [NextConnected], for the part of a report that says why a step is degraded.
func NextDegraded(pod *corev1.Pod, report Trouble, now metav1.Time) (next corev1.PodCondition, changed bool) {
	last := reported(pod, apiv1.PodDegraded)
	next = corev1.PodCondition{Type: apiv1.PodDegraded, Status: corev1.ConditionFalse, LastTransitionTime: now, Reason: ReasonRecovered}
	if report.Message != "" {
		next.Status, next.Reason, next.Message = corev1.ConditionTrue, validReason(report.Reason), fmt.Sprintf("%.1024s", report.Message)
	} else if last == nil {
		return next, false
	}
	return following(last, next)
}

// validReason replaces a reason for which the API server would refuse the step's whole status.
func validReason(reason string) string {
	if !camelCase.MatchString(reason) {
		return apiv1.ConditionDegraded
	}
	return reason
}

func following(last *corev1.PodCondition, next corev1.PodCondition) (_ corev1.PodCondition, changed bool) {
	if last == nil || last.Status != next.Status {
		return next, true
	}
	next.LastTransitionTime = last.LastTransitionTime
	return next, last.Reason != next.Reason || last.Message != next.Message
}

// reported returns a condition that holds the agent's last report, or nil.
func reported(pod *corev1.Pod, kind corev1.PodConditionType) *corev1.PodCondition {
	for i := range pod.Status.Conditions {
		if pod.Status.Conditions[i].Type == kind {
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
