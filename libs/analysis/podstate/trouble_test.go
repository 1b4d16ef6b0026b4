package podstate_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"bitflow.com/bitflow/libs/analysis/podstate"
)

func TestTroubleSaysWhatAStepShouldChange(t *testing.T) {
	killed := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "OOMKilled", ExitCode: 137}}
	for want, status := range map[string]corev1.PodStatus{
		"": {Phase: corev1.PodRunning},
		"its containers have finished; an analysis is meant to keep running": {Phase: corev1.PodSucceeded},
		`container "main" ran out of memory; raise spec.minResources.memory`: {
			ContainerStatuses: []corev1.ContainerStatus{{Name: "main", LastTerminationState: killed}},
		},
	} {
		if got := podstate.Read(&corev1.Pod{Status: status}).Trouble.Message; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
