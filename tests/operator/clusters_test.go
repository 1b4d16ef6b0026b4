// These tests stand in for what real clusters run beside Bitflow: a mesh, node autoscalers, device plugins and admission.
package operator_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/rig"
)

func TestAnInjectedSidecarIsNeitherCountedNorSized(t *testing.T) {
	for name, spec := range map[string]string{
		"beside pods that are resized": "",
		"beside pods that keep their size": `template: {spec: {containers: [{name: main, image: i,
			resources: {limits: {cpu: 200m, memory: 64Mi}}}]}}`,
	} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t)
			s.InjectSidecar()
			node := s.Node("a", 8)
			s.Step("s", "0", "", strings.ReplaceAll(spec, "\t", " "))
			for i := range 3 {
				s.Source(fmt.Sprint("a", i), "stage=0")
				s.WaitReady("s", i+1)
			}
			waitLimits(t, s, times(3, 200))
			sidecar := podOf(t, s.Pods(), "a0").Spec.Containers[1].Resources.Limits
			rig.Must(t, withinBudget(s, node), rig.Equal("pods so far", 3, creations(s)), rig.Equal("the sidecar's limit", "2", sidecar.Cpu().String()))
		})
	}
}

func TestPodsKeepTheirNodeFromAutoscalersUnlessTheStepAllowsEviction(t *testing.T) {
	s := parallel(t)
	s.Node("a", 4)
	step := s.Step("s", "", "", `type: singleton`)
	pods := s.WaitPods(1)
	annotated := func(want ...string) {
		t.Helper()
		rig.Eventually(t, func() error {
			got := s.Pods()[0].Annotations
			return rig.Equal("annotations", want, []string{
				got["karpenter.sh/do-not-disrupt"], got["cluster-autoscaler.kubernetes.io/safe-to-evict"], got["cluster-autoscaler.kubernetes.io/daemonset-pod"],
			})
		})
	}
	annotated("true", "false", "")
	// So is a pod of the last release.
	s.Patch(pods[0].DeepCopy(), `metadata: {annotations: {karpenter.sh/do-not-disrupt: null, cluster-autoscaler.kubernetes.io/safe-to-evict: null}}`)
	annotated("true", "false", "")
	s.Patch(step, `spec: {nodeAutoscaling: {allowEviction: true}}`)
	annotated("", "true", "true")
	s.Quiet(time.Second)
	rig.Must(t, s.Kept(pods))
}

func TestAStepCanAskForANode(t *testing.T) {
	s := parallel(t)
	s.Node("a", 1) // It has room for two.
	s.Sources("a", 3, "stage=0")
	step := s.Step("s", "0", "", "")
	s.WaitCondition("s", apiv1.ConditionReady, "NoRoom", "")
	placeholder := &corev1.Pod{}
	gone := func() error {
		return rig.Equal("there is no placeholder", true, apierrors.IsNotFound(s.Client.Get(t.Context(), s.Key("placeholder-s"), placeholder)))
	}
	rig.Must(t, gone())

	s.Patch(step, `spec: {nodeAutoscaling: {requestNodes: true}}`)
	// Both autoscalers act on a pod that is marked as unschedulable, and that is not pinned.
	rig.Eventually(t, func() error {
		if err := s.Client.Get(t.Context(), s.Key("placeholder-s"), placeholder); err != nil || len(placeholder.Status.Conditions) == 0 {
			return errors.Join(err, errors.New("the placeholder has no condition"))
		}
		return errors.Join(rig.Equal("its reason", corev1.PodReasonUnschedulable, placeholder.Status.Conditions[0].Reason),
			rig.Equal("it is pinned", false, strings.Contains(placeholder.Spec.Affinity.String(), "metadata.name")))
	})
	s.Node("b", 1)
	s.WaitReady("s", 3)
	rig.Eventually(t, gone)
}

func TestAPodGoesWhereItsGPUIs(t *testing.T) {
	s := parallel(t)
	plain := s.Node("a", 8)
	nodes := []string{}
	for _, name := range []string{"b", "c"} {
		node := s.Node(name, 8)
		s.PatchStatus(node, `status: {capacity: {example.com/gpu: "1"}, allocatable: {example.com/gpu: "1"}}`)
		nodes = append(nodes, node.Name)
	}
	s.Sources("a", 3, "stage=0", at(plain))
	s.Step("s", "0", "", `template: {spec: {containers: [{name: main, image: i, resources: {limits: {example.com/gpu: 1}}}]}}`)
	s.WaitCondition("s", apiv1.ConditionReady, "NoRoom", "2 out of example.com/gpu, 1 without enough example.com/gpu")
	pods := s.WaitPods(2)
	rig.Must(t, rig.Equal("pods so far", 2, creations(s)), rig.Equal("their nodes", nodes, slices.Sorted(slices.Values([]string{pods[0].Spec.NodeName, pods[1].Spec.NodeName}))))
}

func TestWhatAdmissionAddsCountsInPlacement(t *testing.T) {
	for name, admit := range map[string]func(*rig.Space) (spec string){
		"a webhook": func(s *rig.Space) string {
			s.Mutate(func(pod *corev1.PodSpec) {
				pod.NodeSelector = map[string]string{"pool": "sandbox"}
				pod.Tolerations = append(pod.Tolerations, corev1.Toleration{Key: "sandbox", Operator: corev1.TolerationOpExists})
			})
			return ""
		},
		"a RuntimeClass": func(s *rig.Space) string {
			_, err := s.RunKubectl("---\n{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: "+s.Name+"}, handler: runsc,"+
				" scheduling: {nodeSelector: {pool: sandbox}, tolerations: [{key: sandbox, operator: Exists}]}}", "create", "-f", "-")
			rig.Must(t, err)
			return "template: {spec: {runtimeClassName: " + s.Name + "}}"
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t)
			plain, sandbox := s.Node("a", 4), s.Node("b", 4)
			s.Patch(sandbox, `{metadata: {labels: {pool: sandbox}}, spec: {taints: [{key: sandbox, effect: NoSchedule}]}}`)
			s.Source("a", "stage=0", at(plain))
			s.Step("s", "0", "", admit(s))
			rig.Must(t, rig.Equal("node", sandbox.Name, s.WaitPods(1)[0].Spec.NodeName), rig.Equal("pods so far", 1, creations(s)))
		})
	}
}

func TestWithTheShareRequestedPodsAreStillResized(t *testing.T) {
	s := cluster.Space(t)
	s.Settings(t, map[string]string{"resource.request": "share"})
	s.Node("a", 4)
	s.Sources("a", 2, "stage=0")
	s.Step("s", "0", "", "")
	pods := s.WaitPods(2)
	s.Source("newcomer", "stage=0")
	waitLimits(t, s, times(3, 100))
	for _, pod := range s.Pods() {
		given := pod.Spec.Containers[0].Resources
		rig.Must(t, rig.Equal("requests", []int64{99, given.Limits.Memory().Value()}, []int64{given.Requests.Cpu().MilliValue(), given.Requests.Memory().Value()}))
	}
	rig.Must(t, s.Kept(pods))
}

func TestAPodOnALostNodeSaysSo(t *testing.T) {
	s := parallel(t)
	node := s.Node("a", 4)
	s.Step("s", "", "", `type: singleton`)
	pod := s.WaitPods(1)[0]
	s.Lose(node)
	// This is what Kubernetes does after most of a minute.
	s.PatchStatus(node, `status: {conditions: [{type: Ready, status: Unknown}]}`)
	s.PatchStatus(&pod, `status: {conditions: [{type: ContainersReady, status: "True"}, {type: Ready, status: "False"}]}`)
	s.WaitCondition("s", apiv1.ConditionReady, "NodeLost", "its node "+node.Name+" is not Ready")
	rig.Eventually(t, func() error { return s.Prints("get pods", 0, "Failing", "is not Ready") })
}
