// These tests share one cluster, with two replicas of every service and simulated kubelets. Each
// has a namespace and nodes of its own. Those that change settings or harm a service are not
// parallel, and so have the cluster to themselves.
package operator_test

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/localcluster"
)

var cluster *rig.Rig

func TestMain(m *testing.M) {
	rig.Main(m, localcluster.Config{
		Simulate:   true,
		Enable:     []string{"discovery"},
		Replicas:   2,
		ServiceEnv: []string{"STATISTICS=on", "CONCURRENT_RECONCILE=2"},
	}, map[string]string{"pod.spawn.period": "2", "reconcile.heartbeat": "5s", "pod.lost.period": "1"}, &cluster)
}

func parallel(t *testing.T) *rig.Space {
	t.Parallel()
	return cluster.Space(t)
}

// chain creates steps s1, s2 and so on, each of which takes the output of the one before.
func chain(s *rig.Space, length int, spec string) []*apiv1.BitflowStep {
	var steps []*apiv1.BitflowStep
	for i := range length {
		steps = append(steps, s.Step(fmt.Sprint("s", i+1), fmt.Sprint(i), fmt.Sprint(i+1), spec))
	}
	return steps
}

func env(pod corev1.Pod, name string) string {
	variables := pod.Spec.Containers[0].Env
	if i := slices.IndexFunc(variables, func(v corev1.EnvVar) bool { return v.Name == name }); i >= 0 {
		return variables[i].Value
	}
	return ""
}

func podOf(t *testing.T, pods []corev1.Pod, source string) corev1.Pod {
	t.Helper()
	i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.Annotations[apiv1.AnnotationSource] == source })
	if i < 0 {
		t.Fatalf("no pod for source %s", source)
	}
	return pods[i]
}

func at(node *corev1.Node) string { return "bitflow-nodename=" + node.Name }

// waitLimits waits until the pods of the steps, or all, have these CPU limits, in spec and status.
func waitLimits(t *testing.T, s *rig.Space, want []int64, steps ...string) {
	t.Helper()
	rig.Eventually(t, func() error {
		var got []int64
		for _, pod := range s.Pods(steps...) {
			limit := pod.Spec.Containers[0].Resources.Limits.Cpu().MilliValue()
			if statuses := pod.Status.ContainerStatuses; len(statuses) == 0 || statuses[0].Resources == nil || statuses[0].Resources.Limits.Cpu().MilliValue() != limit {
				return fmt.Errorf("the status of pod %s does not show its limit", pod.Name)
			}
			got = append(got, limit)
		}
		slices.Sort(got)
		return rig.Equal("CPU limits", want, got)
	})
}

func times(count int, limit int64) []int64 { return slices.Repeat([]int64{limit}, count) }

// withinBudget checks every pod event so far against a node's default budget.
func withinBudget(s *rig.Space, node *corev1.Node) error {
	budget := rig.Use{Millis: node.Status.Allocatable.Cpu().MilliValue() / 10, Bytes: node.Status.Allocatable.Memory().Value() / 10}
	overruns, checked := s.History.Overruns(node.Name, s.Began, budget)
	if checked == 0 {
		return fmt.Errorf("no pod was seen on %s", node.Name)
	}
	return rig.Equal("events that passed the budget", nil, overruns)
}

// creations counts every pod that the space has had.
func creations(s *rig.Space) int { return len(s.History.Lives(s.Name)) }
