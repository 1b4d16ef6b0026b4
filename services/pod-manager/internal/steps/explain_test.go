package steps

import (
	"fmt"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

func TestAChosenNodeTellsWhatIsWrongWithIt(t *testing.T) {
	budgets := []*pb.NodeBudget{{Node: "well", Ready: true}, {Node: "lost"}, {Node: "full", Ready: true, Excess: &pb.Size{CpuMillis: 150}}, {Node: "deleted"}}
	for node, want := range map[string]string{"well": "", "lost": "not Ready", "full": "over its budget by 150m CPU and 0Mi", "deleted": "gone"} {
		var chosen []string
		for _, verdict := range choose([]*pb.NodeVerdict{{Node: "well"}, {Node: "lost"}, {Node: "full", Rejection: "cordoned"}}, node, budgets) {
			if verdict.GetChosen() {
				chosen = append(chosen, verdict.GetNode()+": "+verdict.GetTrouble())
			}
		}
		if got := strings.Join(chosen, ", "); got != node+": "+want {
			t.Errorf("got %q, want %s: %s", got, node, want)
		}
	}
}

func TestTheLogsThatAreShown(t *testing.T) {
	now := time.Unix(1e6, 0)
	ended := func(code int32, ago time.Duration) corev1.ContainerState {
		return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, FinishedAt: metav1.NewTime(now.Add(-ago))}}
	}
	running, waiting := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{}}
	type statuses = []corev1.ContainerStatus
	for name, test := range map[string]struct {
		init, containers statuses
		want             string
	}{
		"nothing has started":  {nil, statuses{{Name: "main", State: waiting}}, ""},
		"all is well":          {statuses{{Name: "init", Ready: true, State: ended(0, 0)}}, statuses{{Name: "main", Ready: true, State: running}}, "main now"},
		"it has just crashed":  {nil, statuses{{Name: "main", State: ended(1, 0)}}, "main ended"},
		"it backs off":         {nil, statuses{{Name: "main", State: waiting, LastTerminationState: ended(1, time.Hour)}}, "main previous"},
		"it is back":           {nil, statuses{{Name: "main", Ready: true, State: running, LastTerminationState: ended(1, time.Minute)}}, "main previous, main now"},
		"it has long been":     {nil, statuses{{Name: "main", Ready: true, State: running, LastTerminationState: ended(1, time.Hour)}}, "main now"},
		"another has crashed":  {nil, statuses{{Name: "helper", State: ended(1, 0)}, {Name: "main", Ready: true, State: running}}, "helper ended, main now"},
		"its init has crashed": {statuses{{Name: "init", State: ended(1, 0)}}, statuses{{Name: "main", State: waiting}}, "init ended"},
	} {
		pod := &corev1.Pod{
			Spec:   corev1.PodSpec{Containers: []corev1.Container{{Name: "main"}}},
			Status: corev1.PodStatus{InitContainerStatuses: test.init, ContainerStatuses: test.containers},
		}
		var got []string
		for _, r := range runsOf(pod, now) {
			which := map[[2]bool]string{{false, true}: "now", {false, false}: "ended", {true, false}: "previous"}[[2]bool{r.previous, r.ended.IsZero()}]
			got = append(got, fmt.Sprint(r.container, " ", which))
		}
		if strings.Join(got, ", ") != test.want {
			t.Errorf("%s: got %q, want %s", name, got, test.want)
		}
	}
}

func TestALongLogKeepsItsEnd(t *testing.T) {
	got, err := endOf(iotest.HalfReader(strings.NewReader(strings.Repeat("é", 100)+"panic")), 8)
	if want := "\uFFFDépanic"; got != want || err != nil {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}
