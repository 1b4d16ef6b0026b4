package operator_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/rig"
)

// restarts returns the step of each pod that was deleted, in the order of deletion.
func restarts(s *rig.Space) []string {
	deleted := slices.DeleteFunc(s.History.Lives(s.Name), func(life rig.Life) bool { return life.Deleted.IsZero() })
	slices.SortFunc(deleted, func(a, b rig.Life) int { return a.Deleted.Compare(b.Deleted) })
	var steps []string
	for _, life := range deleted {
		steps = append(steps, life.Step)
	}
	return steps
}

func TestReplacingTheFirstPodOfAChain(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		spec string
		want []string
	}{
		"restarts no other pod with followSource":       {`followSource: true`, []string{"s1"}},
		"without it restarts each once, upstream first": {``, []string{"s1", "s2", "s3", "s4", "s5"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t)
			s.Node("a", 16)
			s.Source("a", "stage=0")
			steps := chain(s, 5, test.spec)
			s.WaitOutputs(5)
			s.SetImage(steps[0], "analysis:2")
			rig.Eventually(t, func() error { return rig.Equal("restarts", test.want, restarts(s)) })
			s.Quiet(time.Second)
			rig.Must(t, rig.Equal("restarts", test.want, restarts(s)))
		})
	}
}

func TestAChangeOfExtraEnvRestartsEachPodOfAChainOnceUpstreamFirst(t *testing.T) {
	s := cluster.Space(t)
	s.Node("a", 16)
	s.Source("a", "stage=0")
	chain(s, 5, "")
	s.WaitOutputs(5)
	s.Settings(t, map[string]string{"extra.env": "A=b"})
	rig.Eventually(t, func() error { return rig.Equal("A in the last pod", "b", env(s.WaitPods(1, "s5")[0], "A")) })
	s.Quiet(0)
	rig.Must(t, rig.Equal("restarts", []string{"s1", "s2", "s3", "s4", "s5"}, restarts(s)))
}

func TestHarmlessEditsTouchNoPod(t *testing.T) {
	s := parallel(t)
	s.Node("a", 16)
	source := s.Source("a", "stage=0", "host=a")
	each := s.Step("each", "0", "", "")
	s.Step("all", "0", "merged", `type: all-to-one`)
	s.Step("consumer", "merged", "", "")
	follows := s.Source("b", "stage=follow")
	s.Step("follower", "follow", "", `followSource: true`)
	pods := s.WaitPods(4)

	s.Patch(each, `spec: {ingest: [{key: stage, value: "0*"}], scheduler: random, maxPods: 50, linger: 5, outputs: [{name: o, url: "tcp://:1", labels: {a: b}}]}`)
	s.Patch(source, `metadata: {labels: {rack: "7"}}`)
	s.Patch(follows, `spec: {url: "tcp://moved.invalid:1"}`)
	s.Source("c", "stage=0", "host=c")
	s.WaitReady("each", 2)
	s.Quiet(time.Second)
	rig.Must(t, s.Kept(pods), rig.Equal("pods ever created", 5, creations(s)))
}

func TestNoEditIsMissed(t *testing.T) {
	s := parallel(t)
	s.Node("a", 16)
	source := s.Source("a", "stage=one")
	s.Step("one", "one", "", "")
	two := s.Step("two", "two", "", "")
	s.WaitPods(1, "one")

	s.Patch(source, `metadata: {labels: {stage: two}}`)
	s.WaitPods(0, "one")
	pod := s.WaitPods(1, "two")[0]
	s.SetImage(two, "analysis:2")
	pod = s.WaitReplaced(pod)
	s.Patch(source, `spec: {url: "tcp://moved.invalid:1"}`)
	pod = s.WaitReplaced(pod)
	rig.Must(t, rig.Equal("image and source", []string{"analysis:2", "tcp://moved.invalid:1"}, []string{pod.Spec.Containers[0].Image, env(pod, "BITFLOW_DATA_SOURCE")}))
}

func TestARolloutKeepsItsPaceAndEachPodItsNodeAndSlot(t *testing.T) {
	s := parallel(t)
	a, b := s.Node("a", 2), s.Node("b", 2)
	s.Sources("a", 8, "stage=0")
	step := s.Step("s", "0", "", `{scheduler: random, rollout: {maxUnavailable: 2, minReadySeconds: 3}}`)
	before := s.WaitPods(8)
	s.Step("waits", "0", "", "")
	s.WaitCondition("waits", apiv1.ConditionReady, "NoRoom", "")

	s.SetImage(step, "analysis:2")
	_, err := s.RunKubectl("", "-n", s.Name, "wait", "--for=condition=Ready", "--timeout=90s", "bst/s")
	rig.Must(t, err)
	for i, pod := range s.Pods("s") {
		rig.Must(t, rig.Equal("image and node", []string{"analysis:2", before[i].Spec.NodeName}, []string{pod.Spec.Containers[0].Image, pod.Spec.NodeName}))
	}
	var deletions []time.Time
	for _, life := range s.History.Lives(s.Name)[:8] {
		deletions = append(deletions, life.Deleted)
	}
	slices.SortFunc(deletions, time.Time.Compare)
	for i := 2; i < 8; i++ {
		// Ready times are whole seconds, so of the three at least two are sure.
		if gap := deletions[i].Sub(deletions[i-2]); gap < 1500*time.Millisecond {
			t.Errorf("three pods were deleted within %v", gap)
		}
	}
	rig.Must(t, rig.Equal("pods ever created", 16, creations(s)), withinBudget(s, a), withinBudget(s, b))
}

func TestATemplateThatFitsNowhereReplacesNothing(t *testing.T) {
	s := parallel(t)
	s.Node("a", 4)
	s.Sources("a", 4, "stage=0")
	step := s.Step("s", "0", "", "")
	pods := s.WaitPods(4)

	s.Patch(step, `spec: {template: {spec: {nodeSelector: {disk: typo}}}}`)
	s.WaitCondition("s", apiv1.ConditionProgressing, "RolloutHalted", "no node is allowed")
	s.Patch(step, `spec: {template: {spec: {nodeSelector: null}}}`)
	s.WaitReady("s", 4)
	rig.Must(t, s.Kept(pods))
}

func TestSuspendRemovesAStepsPodsButNotItsConsumers(t *testing.T) {
	s := parallel(t)
	s.Node("a", 4)
	s.Source("a", "stage=0")
	steps := chain(s, 2, `followSource: true`)
	consumers := s.WaitPods(1, "s2")

	s.Patch(steps[0], `spec: {suspend: true}`)
	s.WaitPods(0, "s1")
	s.WaitCondition("s1", apiv1.ConditionReady, "Suspended", "")
	s.Patch(steps[0], `spec: {suspend: false}`)
	s.WaitReady("s1", 1)
	rig.Must(t, s.Kept(consumers))
}

func TestTheSurplusOverMaxPodsWaits(t *testing.T) {
	s := parallel(t)
	s.Node("a", 16)
	s.Sources("a", 5, "stage=0")
	step := s.Step("s", "0", "", `maxPods: 2`)
	s.WaitCondition("s", apiv1.ConditionReady, "MaxPodsReached", "3 pods wait")
	pods := s.WaitPods(2)

	s.Delete(s.NewSource(pods[0].Annotations[apiv1.AnnotationSource]))
	s.WaitCondition("s", apiv1.ConditionReady, "MaxPodsReached", "2 pods wait")
	s.WaitPods(2)
	s.Patch(step, `spec: {maxPods: 10}`)
	s.WaitReady("s", 4)
	rig.Must(t, s.Kept(pods[1:]))
}

func TestALingeringChainSurvivesItsSourcesReturnAndARestartOfTheOperator(t *testing.T) {
	s := cluster.Space(t)
	s.Node("a", 4)
	source := s.Source("a", "stage=0")
	const linger = 8 * time.Second
	s.Step("s1", "0", "1", `linger: 8s`)
	s.Step("s2", "1", "", "")
	pods := s.WaitPods(2)
	marked := func(want bool) {
		rig.Eventually(t, func() error {
			left := s.Pods("s1")
			if len(left) == 0 {
				t.Fatal("the pod is gone")
			}
			_, got := left[0].Annotations["bitflow.com/unassigned-since"]
			return rig.Equal("the pod lingers", want, got)
		})
	}

	s.Delete(source)
	marked(true)
	source = s.Source("a", "stage=0")
	marked(false)
	rig.Must(t, s.Kept(pods))

	gone := time.Now()
	s.Delete(source)
	marked(true)
	s.Kill(t, s.Processes(rig.Matcher, rig.PodManager, rig.PipelineManager)...)
	s.WaitPods(0)
	s.WaitOutputs(0)
	for _, life := range s.History.Lives(s.Name) {
		if kept := life.Deleted.Sub(gone); kept < linger {
			t.Errorf("pod %s was kept for only %v", life.Name, kept)
		}
	}
}

func TestWhatAWebhookAddsDoesNotGetAPodReplaced(t *testing.T) {
	s := parallel(t)
	s.Mutate(func(pod *corev1.PodSpec) {
		pod.Containers[0].Image, pod.Containers = "mirror/analysis:1", append(pod.Containers, corev1.Container{Name: "mesh", Image: "mesh"})
	})
	s.Node("a", 4)
	s.Step("s", "", "", `type: singleton`)
	rig.Must(t, rig.Equal("containers", 2, len(s.WaitPods(1)[0].Spec.Containers)), s.TriggerUpdate())
	s.Quiet(6 * time.Second)
	rig.Must(t, rig.Equal("writes to pods", 1, len(s.Writes(s.Began, ".*", "pods"))))
}

func TestADeletionThatArrivesLateSparesTheReplacement(t *testing.T) {
	s := parallel(t)
	s.Node("a", 4)
	step := s.Step("s", "", "", `type: singleton`)
	old := s.WaitPods(1)[0]
	s.SetImage(step, "analysis:2")
	replacement := s.WaitReplaced(old)
	s.Writes(s.Began, "DELETE", "pods")[0].Again()
	rig.Must(t, s.Kept([]corev1.Pod{replacement}))
}
