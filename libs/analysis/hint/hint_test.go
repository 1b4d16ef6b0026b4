package hint

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/libs/analysis/podstate"
)

func TestOnlyOurRunningAgentsAreHinted(t *testing.T) {
	agent := podstate.Pod{Step: "s", Agent: true, Phase: corev1.PodRunning, Address: "127.0.0.2"}
	if to, ok := target(&agent); !ok || to.String() != "127.0.0.2:10000" {
		t.Errorf("got %v and %t", to, ok)
	}
	for name, edit := range map[string]func(*podstate.Pod){
		"is not ours":              func(p *podstate.Pod) { p.Step = "" },
		"has no agent":             func(p *podstate.Pod) { p.Agent = false },
		"has failed":               func(p *podstate.Pod) { p.Phase = corev1.PodFailed },
		"is being deleted":         func(p *podstate.Pod) { p.DeletionTimestamp = new(metav1.Now()) },
		"has no address":           func(p *podstate.Pod) { p.Address = "" },
		"has a name as an address": func(p *podstate.Pod) { p.Address = "localhost" },
	} {
		pod := agent
		edit(&pod)
		if _, ok := target(&pod); ok {
			t.Errorf("a pod that %s is hinted", name)
		}
	}
	if _, ok := target(nil); ok {
		t.Error("no pod is hinted")
	}
}
