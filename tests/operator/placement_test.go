package operator_test

import (
	"fmt"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/rig"
)

func perNode(pods []corev1.Pod) map[string]int {
	counts := map[string]int{}
	for _, pod := range pods {
		counts[rig.NodeOf(&pod)]++
	}
	return counts
}

func TestStrategies(t *testing.T) {
	s := parallel(t)
	a, b, c := s.Node("a", 8), s.Node("b", 8), s.Node("c", 32)
	s.Source("x", "stage=0", at(b))
	s.Source("y", "stage=0", at(b))
	s.Source("z", "stage=0", at(a))
	for _, test := range []struct {
		step, spec string
		want       map[string]int
	}{
		{"default", ``, map[string]int{a.Name: 1, b.Name: 2}},
		{"commonest", `type: all-to-one`, map[string]int{b.Name: 1}},
		{"first", `scheduler: first`, map[string]int{a.Name: 3}},
		{"least", `scheduler: least-occupied`, map[string]int{c.Name: 3}},
		{"most-cpu", `{type: all-to-one, scheduler: mostCPU}`, map[string]int{c.Name: 1}},
		{"labels", `nodeLabels: {kubernetes.io/hostname: [` + c.Name + `]}`, map[string]int{c.Name: 3}},
	} {
		step := s.Step(test.step, "0", "", test.spec)
		count := 3
		if step.Spec.Type == apiv1.AllToOne {
			count = 1
		}
		rig.Must(t, rig.Equal(test.step, test.want, perNode(s.WaitPods(count, test.step))))
	}
}

func TestDrainingANodeMovesItsPodsAndSendsNoneBack(t *testing.T) {
	s := cluster.Space(t)
	a, b := s.Node("a", 16), s.Node("b", 16)
	s.Sources("a", 3, "stage=0", at(a))
	chain(s, 2, `followSource: true`)
	before := s.WaitPods(6)
	rig.Must(t, rig.Equal("at first", map[string]int{a.Name: 6}, perNode(before)))

	// The scheduler learns of the cordon only after the pod manager has learned of the evictions.
	s.API.DelayWatches(3*time.Second, s.Processes(rig.Scheduler)...)
	defer s.API.Heal()
	_, err := s.RunKubectl("", "drain", a.Name, "--timeout=60s")
	rig.Must(t, err)
	for _, pod := range before {
		s.WaitReplaced(pod)
	}
	rig.Must(t, rig.Equal("afterwards", map[string]int{b.Name: 6}, perNode(s.Pods())), rig.Equal("pods ever created", 12, creations(s)))
}

func TestAPodWhoseNodeCannotBeUsedGoesElsewhereOrWaits(t *testing.T) {
	s := parallel(t)
	s.Source("gone", "stage=0", "bitflow-nodename=no-such-node")
	s.Step("s", "0", "", "")
	s.WaitCondition("s", apiv1.ConditionReady, "NoEligibleNode", "")

	a := s.Node("a", 4)
	running := s.WaitPods(1)
	s.Patch(a, `spec: {unschedulable: true}`)
	tainted := s.Node("b", 4)
	s.Patch(tainted, `spec: {taints: [{key: dedicated, effect: NoSchedule}]}`)
	s.Step("probe", "0", "", `minResources: {cpu: "9"}`)
	s.WaitCondition("probe", apiv1.ConditionReady, "NoEligibleNode", "1 tainted dedicated")
	s.Source("cordoned", "stage=0", at(a))
	s.WaitCondition("s", apiv1.ConditionReady, "NoEligibleNode", "cordoned")

	s.Step("tolerant", "0", "", `template: {spec: {tolerations: [{key: dedicated, operator: Exists}]}}`)
	rig.Must(t, rig.Equal("tolerant pods", map[string]int{tainted.Name: 2}, perNode(s.WaitPods(2, "tolerant"))))
	s.Patch(a, `spec: {unschedulable: false}`)
	s.WaitReady("s", 2)
	rig.Must(t, s.Kept(running))
}

// fill takes all of a node's CPU with a pod that the operator knows nothing about.
func fill(s *rig.Space, node *corev1.Node) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: s.Meta("foreign-" + node.Name), Spec: corev1.PodSpec{NodeName: node.Name, Containers: []corev1.Container{{
		Name: "main", Image: "i", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("4")}},
	}}}}
	s.Create(pod)
	return pod
}

func TestAPodThatStaysUnschedulableTriesEachNodeOnce(t *testing.T) {
	s := parallel(t)
	a, b := s.Node("a", 4), s.Node("b", 4)
	fill(s, a)
	foreign := fill(s, b)
	s.Source("a", "stage=0", at(a))
	s.Step("s", "0", "", `template: {spec: {containers: [{name: main, image: i, resources: {requests: {cpu: 100m}}}]}}`)

	rig.Eventually(t, func() error { return rig.Equal("pods", map[string]int{b.Name: 1}, perNode(s.Pods())) })
	s.WaitCondition("s", apiv1.ConditionReady, "Unschedulable", "Insufficient cpu")
	rig.Consistently(t, 15*time.Second, func() error { return rig.Equal("pods ever created", 2, creations(s)) })
	s.Delete(foreign, client.GracePeriodSeconds(0))
	s.WaitReady("s", 1)
}

func TestAPodGoesBackToWaitOnTheNodeThatHasItsVolume(t *testing.T) {
	s := parallel(t)
	a := s.Node("a", 4)
	s.Node("b", 4)
	foreign := fill(s, a)
	s.ClaimOn("state", a)
	s.Source("a", "stage=0", at(a))
	s.Step("s", "0", "", `template: {spec: {containers: [{name: main, image: i, resources: {requests: {cpu: 100m}}}],
volumes: [{name: v, persistentVolumeClaim: {claimName: state}}]}}`)

	rig.Eventually(t, func() error { return rig.Equal("pods ever created", 3, creations(s)) })
	s.WaitCondition("s", apiv1.ConditionReady, "Unschedulable", "Insufficient cpu")
	s.Delete(foreign, client.GracePeriodSeconds(0))
	s.WaitReady("s", 1)
	rig.Must(t, rig.Equal("pods ever created", 3, creations(s)))
}

func TestAPodThatNoNodeCouldScheduleStaysPending(t *testing.T) {
	s := parallel(t)
	s.Node("a", 4)
	s.Node("b", 4)
	s.Step("s", "", "", `{type: singleton, template: {spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: missing}}]}}}`)
	s.WaitCondition("s", apiv1.ConditionReady, "Unschedulable", `"missing" not found`)
	rig.Consistently(t, 12*time.Second, func() error { return rig.Equal("pods ever created", 1, creations(s)) })
}

func TestDeadPodsAreReplacedAndTheirOutputsFollow(t *testing.T) {
	t.Parallel()
	for name, kill := range map[string]func(*rig.Space, *corev1.Pod, *corev1.Node){
		"evicted": func(s *rig.Space, pod *corev1.Pod, _ *corev1.Node) {
			s.PatchStatus(pod, `status: {phase: Failed, reason: Evicted, message: low on memory}`)
		},
		"finished": func(s *rig.Space, pod *corev1.Pod, _ *corev1.Node) { s.PatchStatus(pod, `status: {phase: Succeeded}`) },
		"terminating on a lost node": func(s *rig.Space, pod *corev1.Pod, node *corev1.Node) {
			s.Lose(node)
			s.PatchStatus(node, `status: {conditions: [{type: Ready, status: Unknown}]}`)
			s.Delete(pod, client.GracePeriodSeconds(1))
		},
		"on a deleted node": func(s *rig.Space, _ *corev1.Pod, node *corev1.Node) { s.Delete(node) },
	} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t)
			a := s.Node("a", 4)
			s.Node("b", 4)
			s.Source("a", "stage=0", at(a))
			s.Step("s", "0", "1", "")
			old := s.WaitPods(1)[0]
			kill(s, old.DeepCopy(), a)

			pod := s.WaitReplaced(old)
			rig.Must(t, rig.Equal("stays on its node", name == "finished", pod.Spec.NodeName == a.Name))
			rig.Eventually(t, func() error {
				return rig.Equal("URL of the output", fmt.Sprintf("tcp://%s:9000", pod.Status.PodIP), s.WaitOutputs(1)[0].Spec.URL)
			})
		})
	}
}

func TestAPodThatIsSlowToStopOnAHealthyNodeIsNotForced(t *testing.T) {
	s := parallel(t)
	s.Node("a", 4)
	s.Step("s", "", "", `type: singleton`)
	pod := s.WaitPods(1)[0]
	s.Patch(&pod, `metadata: {finalizers: [test.bitflow.com/hold]}`)
	s.Delete(&pod, client.GracePeriodSeconds(1))
	rig.Consistently(t, 6*time.Second, func() error { return rig.Equal("deletions", nil, s.Writes(s.Began, "DELETE", "pods")) })
	s.Patch(&pod, `metadata: {finalizers: null}`)
	s.WaitReplaced(pod)
}

func TestANodeThatRefusesEveryPodGetsThemEverMoreSlowly(t *testing.T) {
	s := parallel(t)
	node := s.Node("a", 4)
	s.Lose(node) // the test plays its kubelet
	lease := &coordinationv1.Lease{ObjectMeta: s.In(corev1.NamespaceNodeLease).Meta(node.Name)}
	s.Step("s", "", "", `type: singleton`)
	for want := 1; want <= 4; want++ {
		rig.Eventually(t, func() error {
			_, _ = controllerutil.CreateOrUpdate(t.Context(), s.Client, lease, func() error { // the next poll tries again
				lease.Spec.RenewTime = new(metav1.NowMicro())
				return nil
			})
			pods := s.Pods()
			if creations(s) != want || len(pods) != 1 || pods[0].Spec.NodeName == "" || pods[0].Status.Phase == corev1.PodFailed {
				return fmt.Errorf("pod %d is not bound", want)
			}
			s.PatchStatus(&pods[0], `status: {phase: Failed, reason: OutOfcpu, message: no room}`)
			return nil
		})
	}
	s.WaitCondition("s", apiv1.ConditionReady, "PodFailed", "OutOfcpu")
	s.Patch(node, `metadata: {annotations: null}`)
	s.WaitReady("s", 1)

	lives := s.History.Lives(s.Name)
	for i := range 4 {
		// A lower bound, which no slowness of the machine can break.
		if gap, least := lives[i+1].Began.Sub(lives[i].Began), time.Second<<i/2; gap < least {
			t.Errorf("pod %d came %v after the one before, want at least %v", i+2, gap, least)
		}
	}
}

func TestAQuotaSlowsOnlyItsOwnStepAndIsGotOverWithoutHelp(t *testing.T) {
	s, other := parallel(t), cluster.Space(t)
	s.Node("a", 100)
	quota := &corev1.ResourceQuota{ObjectMeta: s.Meta("five"), Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("5")}}}
	s.Create(quota)
	rig.Eventually(t, func() error {
		rig.Must(t, s.Client.Get(t.Context(), s.Key("five"), quota))
		return rig.Equal("quotas in force", 1, len(quota.Status.Used))
	})
	s.Sources("a", 100, "stage=0")
	s.Step("s", "0", "", "")
	s.WaitPods(5)
	s.WaitCondition("s", apiv1.ConditionReady, "CreationRefused", "exceeded quota")

	other.Node("a", 4)
	other.Step("s", "", "", `type: singleton`)
	other.WaitReady("s", 1)
	rig.Consistently(t, 8*time.Second, func() error {
		if attempts := len(s.Writes(s.Began, "POST", "pods")); attempts > 20 {
			return fmt.Errorf("%d attempts to create a pod", attempts)
		}
		return nil
	})
	s.Delete(quota)
	s.WaitReady("s", 100)
}
