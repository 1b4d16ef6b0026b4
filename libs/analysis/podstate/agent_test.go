package podstate_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/fixture"
)

func TestAReportCountsOnlyWhileTheAgentRuns(t *testing.T) {
	for want, state := range map[apiv1.Connectivity]corev1.ContainerState{
		apiv1.ConnectivityPartial: {Running: &corev1.ContainerStateRunning{}},
		"":                        {Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
	} {
		pod := read(func(pod *corev1.Pod) {
			pod.Labels, pod.Spec.Containers[0].Ports = fixture.Labels(apiv1.LabelAgent, "true"), spec.AgentPorts()
			report, _ := podstate.NextConnected(pod, apiv1.ConnectivityPartial, "b is down", at(120))
			degraded, _ := podstate.NextDegraded(pod, podstate.Trouble{Reason: "Full", Message: "no room"}, at(120))
			pod.Status.Conditions, pod.Status.ContainerStatuses[0].State = append(pod.Status.Conditions, report, degraded), state
		})
		if pod.Connectivity != want || (pod.Degraded.Reason == "Full") != (want != "") {
			t.Errorf("with %v, got %q and %v, want %q", &state, pod.Connectivity, pod.Degraded, want)
		}
	}
}

func TestTheConditionKeepsItsTimeUntilItsStatusChanges(t *testing.T) {
	pod := &corev1.Pod{}
	for i, c := range []struct {
		report  apiv1.Connectivity
		message string
		changed bool
		since   int64
	}{
		{apiv1.ConnectivityNone, "a, b", true, 0},
		{apiv1.ConnectivityPartial, "a", true, 0},
		{apiv1.ConnectivityPartial, "a", false, 0},
		{apiv1.ConnectivityPartial, "b", true, 0},
		{apiv1.ConnectivityFull, "", true, 4},
	} {
		next, changed := podstate.NextConnected(pod, c.report, c.message, at(int64(i)))
		if changed != c.changed || next.LastTransitionTime.Unix() != c.since {
			t.Errorf("report %d: got %t and %v, want %t and %d", i, changed, next.LastTransitionTime.Unix(), c.changed, c.since)
		}
		pod.Status.Conditions = []corev1.PodCondition{next}
	}
}
