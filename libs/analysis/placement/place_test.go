package placement_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/analysis/placement"
	"bitflow.com/bitflow/libs/analysis/settings"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tests/fixture"
)

func node(name, cpu, memory string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: fixture.Labels("name", name)},
		Status: corev1.NodeStatus{
			Allocatable: fixture.Resources(cpu, memory),
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

// scene is a cluster, a step, and one of its pods that needs a node.
type scene struct {
	placement.Cluster
	step     *fixture.StepBuilder
	template *corev1.PodSpec
	newcomer *pb.Newcomer
}

// newScene has the nodes a, b and c, each with a budget of 400m and 1600Mi.
func newScene() *scene {
	s := &scene{step: fixture.Step("step"), newcomer: &pb.Newcomer{Pod: "new"}}
	s.template = &s.step.Spec.Template.Spec
	s.Cluster = placement.Cluster{
		Nodes:     []*corev1.Node{node("a", "4", "16000Mi"), node("b", "4", "16000Mi"), node("c", "4", "16000Mi")},
		Occupancy: map[string][]*pb.Occupant{}, Settings: settings.Default(), Random: rand.New(rand.NewPCG(1, 2)),
	}
	return s
}

func (s *scene) occupy(node string, pods int) {
	for range pods {
		s.add(node, fmt.Sprint(node, len(s.Occupancy[node])), &pb.Container{Name: "main"})
	}
}

func (s *scene) add(node, pod string, containers ...*pb.Container) {
	s.Occupancy[node] = append(s.Occupancy[node], &pb.Occupant{Namespace: fixture.Namespace, Pod: pod, Containers: containers})
}

func fixed(cpu int64) *pb.Container {
	return &pb.Container{Name: "main", Fixed: true, Limit: budget.Size{cpu, 64 << 20}.Proto()}
}

func (s *scene) place(t *testing.T, newcomers ...*pb.Newcomer) *pb.PlaceResponse {
	t.Helper()
	demand := placement.DemandOf(s.step.Read())
	for _, newcomer := range newcomers {
		newcomer.Step = demand.GetStep()
	}
	response, err := placement.Place(s.Cluster, &pb.PlaceRequest{Demands: []*pb.Demand{demand}, Newcomers: newcomers, AllNodes: true})
	if err != nil {
		t.Fatal(err)
	}
	return response
}

func batch(size int) (newcomers []*pb.Newcomer) {
	for i := range size {
		newcomers = append(newcomers, &pb.Newcomer{Pod: fmt.Sprint("new", i)})
	}
	return newcomers
}

func eitherNode(names ...string) *corev1.Affinity {
	required := &corev1.NodeSelector{}
	for _, name := range names {
		required.NodeSelectorTerms = append(required.NodeSelectorTerms, corev1.NodeSelectorTerm{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "name", Operator: corev1.NodeSelectorOpIn, Values: []string{name}}},
		})
	}
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}
}

func TestTheNode(t *testing.T) {
	taint := func(s *scene, effect corev1.TaintEffect) {
		s.Nodes[0].Spec.Taints = []corev1.Taint{{Key: "k", Effect: effect}}
	}
	only := func(s *scene) { s.Nodes = s.Nodes[:1] }
	const none = "0 of 1 allowed nodes can take the pod: 1 "
	for name, c := range map[string]struct {
		arrange func(*scene)
		want    string
	}{
		"first takes the first by name":                 {func(s *scene) { s.occupy("a", 3) }, "a"},
		"sourceAffinity goes to the source":             {func(s *scene) { s.newcomer.SourceNodes = []string{"c", "b"} }, "c"},
		"it passes over nodes that are gone or full":    {func(s *scene) { s.newcomer.SourceNodes = []string{"gone", "c", "b"}; s.occupy("c", 8) }, "b"},
		"the step's strategies come before the default": {func(s *scene) { s.newcomer.SourceNodes, s.step.Spec.Scheduler = []string{"c"}, "first" }, "a"},
		"leastContainers counts containers, not pods": {func(s *scene) {
			s.step.Spec.Scheduler = "least-occupied"
			s.add("a", "big", &pb.Container{}, &pb.Container{}, &pb.Container{})
			s.occupy("b", 2)
			s.occupy("c", 3)
		}, "b"},
		"mostCPU goes by what is left of the budget": {func(s *scene) {
			s.step.Spec.Scheduler, s.Nodes[0], s.Nodes[2] = "mostCPU", node("a", "6", "16000Mi"), node("c", "5", "8000Mi")
			s.occupy("a", 1)
		}, "c"},
		"mostMem does too": {func(s *scene) {
			s.step.Spec.Scheduler, s.Nodes[0], s.Nodes[2] = "mostMem", node("a", "4", "20000Mi"), node("c", "5", "8000Mi")
			s.occupy("a", 1)
		}, "b"},
		"a pod does not wait for want of a strategy": {func(s *scene) { s.Settings.Strategies = []settings.Strategy{settings.SourceAffinity}; s.occupy("a", 1) }, "b"},

		"nodeLabels restrict":               {func(s *scene) { s.step.Spec.NodeLabels = map[string][]string{"name": {"c", "b"}} }, "b"},
		"the template's selector restricts": {func(s *scene) { s.template.NodeSelector = fixture.Labels("name", "c") }, "c"},
		"the template's nodeName restricts": {func(s *scene) { s.template.NodeName = "c" }, "c"},
		"nodeLabels narrow each term of the template's affinity": {func(s *scene) {
			s.template.Affinity, s.step.Spec.NodeLabels = eitherNode("c", "a"), map[string][]string{"name": {"b", "c"}}
		}, "c"},
		"a cordon overrides the source's node": {func(s *scene) { s.newcomer.SourceNodes, s.Nodes[0].Spec.Unschedulable = []string{"a"}, true }, "b"},
		"a node has to be Ready":               {func(s *scene) { s.Nodes[0].Status.Conditions[0].Status = corev1.ConditionUnknown }, "b"},
		"a taint keeps the pod off":            {func(s *scene) { taint(s, corev1.TaintEffectNoExecute) }, "b"},
		"a mere preference does not":           {func(s *scene) { taint(s, corev1.TaintEffectPreferNoSchedule) }, "a"},
		"nor does a taint that is tolerated": {func(s *scene) {
			taint(s, corev1.TaintEffectNoSchedule)
			s.template.Tolerations = []corev1.Toleration{{Key: "k", Operator: corev1.TolerationOpExists}}
		}, "a"},
		"without a budget any number fit": {func(s *scene) { s.Settings.Limit = -1; s.occupy("a", 100) }, "a"},

		"a replacement keeps its node":         {func(s *scene) { s.newcomer.PreviousNode = "c" }, "c"},
		"it takes its own slot on a full node": {func(s *scene) { s.occupy("c", 8); s.newcomer.Pod, s.newcomer.PreviousNode = "c0", "c" }, "c"},
		"it does so where the shares have had to shrink": {func(s *scene) {
			s.add("c", "big", fixed(160))
			s.occupy("c", 3)
			s.newcomer.Pod, s.newcomer.PreviousNode = "c1", "c"
		}, "c"},
		"it follows its source": {func(s *scene) { s.newcomer.PreviousNode, s.newcomer.SourceNodes = "c", []string{"b"} }, "b"},
		"it stays if told to": {func(s *scene) {
			s.newcomer.PreviousNode, s.newcomer.SourceNodes, s.newcomer.Stay = "c", []string{"b"}, true
		}, "c"},
		"it never returns to a drained node": {func(s *scene) {
			s.newcomer.PreviousNode, s.newcomer.Stay, s.Nodes[2].Spec.Unschedulable = "c", true, true
		}, "a"},
		"a node that refused is avoided": {func(s *scene) { s.newcomer.Avoid = []string{"a"} }, "b"},
		"such a node is the last resort": {func(s *scene) { only(s); s.newcomer.Avoid = []string{"a"} }, "a"},

		"or none at all":                    {func(s *scene) { only(s); s.newcomer.Avoid, s.newcomer.AvoidStrictly = []string{"a"}, true }, "NoEligibleNode: " + none + "refused this pod before"},
		"without nodes the pod waits":       {func(s *scene) { s.Nodes = nil }, "NoEligibleNode: the cluster has no nodes"},
		"the ninth container waits":         {func(s *scene) { only(s); s.occupy("a", 8) }, "NoRoom: " + none + "out of CPU budget"},
		"minResources can be too much":      {func(s *scene) { only(s); s.step.Spec.MinResources = fixture.Resources("", "2Gi") }, "NoRoom: " + none + "out of memory budget"},
		"a fixed neighbour does not shrink": {func(s *scene) { only(s); s.add("a", "big", fixed(380)) }, "NoRoom: " + none + "out of CPU budget"},
		"every reason is counted": {func(s *scene) {
			taint(s, corev1.TaintEffectNoSchedule)
			s.Nodes[1].Spec.Unschedulable, s.Nodes[2].Status.Allocatable[corev1.ResourcePods] = true, resource.MustParse("1")
			s.occupy("c", 1)
		}, "NoRoom: 0 of 3 allowed nodes can take the pod: 1 at the limit of pods, 1 cordoned, 1 tainted k"},
		"nodes that the step does not allow are not counted": {func(s *scene) {
			s.template.NodeName, s.Nodes[0].Spec.Unschedulable = "a", true
		}, "NoEligibleNode: " + none + "cordoned"},
		"unless there are no others": {func(s *scene) { s.template.NodeName = "z" }, "NoEligibleNode: no node is allowed by nodeLabels and the template"},
		"a LimitRange can allow no size": {func(s *scene) {
			s.template.Containers[0].Resources.Requests = fixture.Resources("200m", "")
			s.LimitRanges = map[string][]*corev1.LimitRange{fixture.Namespace: {{Spec: corev1.LimitRangeSpec{
				Limits: []corev1.LimitRangeItem{{Type: corev1.LimitTypeContainer, Max: fixture.Resources("100m", "")}},
			}}}}
		}, `ImpossibleSize: container "main" needs 200m CPU and 64Mi, which the namespace's LimitRange does not allow`},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene()
			c.arrange(s)
			placed := s.place(t, s.newcomer).GetPlacements()[0]
			got := placed.GetNode()
			if got == "" {
				got = placed.GetReason() + ": " + placed.GetMessage()
			}
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestRandomReachesEveryEligibleNodeAndNoOther(t *testing.T) {
	s := newScene()
	s.Settings.Limit, s.step.Spec.Scheduler, s.Nodes[1].Spec.Unschedulable = -1, "random", true
	var got []string
	for _, placed := range s.place(t, batch(30)...).GetPlacements() {
		got = append(got, placed.GetNode())
	}
	if diff := cmp.Diff([]string{"a", "c"}, slices.Compact(slices.Sorted(slices.Values(got)))); diff != "" {
		t.Errorf("nodes (-want +got):\n%s", diff)
	}
}

func TestTheLimitsOnANode(t *testing.T) {
	for name, c := range map[string]struct {
		arrange   func(*scene)
		newcomers int
		want      []int64
	}{
		"two containers get 200m":                     {func(*scene) {}, 2, []int64{200, 200}},
		"neighbours shrink for a third":               {func(s *scene) { s.occupy("a", 2) }, 1, []int64{100, 100, 100}},
		"a batch is sized for its end":                {func(*scene) {}, 5, []int64{50, 50, 50, 50, 50}},
		"the surplus of a batch goes elsewhere":       {func(*scene) {}, 10, slices.Repeat([]int64{50}, 8)},
		"neighbours do not grow back past the budget": {func(s *scene) { s.add("a", "big", fixed(160)); s.occupy("a", 3) }, 0, []int64{160, 50, 50, 50}},
		"a lowered budget stops at the floors":        {func(s *scene) { s.occupy("a", 2); s.Settings.Limit = 0.01 }, 0, []int64{50, 50}},
		"without a budget there are no sizes":         {func(s *scene) { s.Settings.Limit = 2 }, 1, nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene()
			c.arrange(s)
			var got []int64
			for _, pod := range s.place(t, batch(c.newcomers)...).GetLayouts()[0].GetPods() {
				got = append(got, pod.GetContainers()[0].GetLimit().GetCpuMillis())
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("CPU limits (-want +got):\n%s", diff)
			}
		})
	}
}

func TestPinAllowsOneNodeOfThoseThatTheTemplateDoes(t *testing.T) {
	for _, affinity := range []*corev1.Affinity{nil, eitherNode("a", "b", "c")} {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{}}, Spec: corev1.PodSpec{Affinity: affinity}}
		placement.Pin(pod, "b")
		for _, n := range newScene().Nodes {
			if got, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(n); got != (n.Name == "b") || err != nil {
				t.Errorf("%v allows node %s: %t, %v", pod.Spec.Affinity, n.Name, got, err)
			}
		}
	}
}

func TestSourceNodesAreCommonestFirst(t *testing.T) {
	on := func(node string) *pb.Source { return &pb.Source{Labels: fixture.Labels("node", node)} }
	output := &pb.Source{Labels: fixture.Labels("node", "inherited"), Producer: &pb.Producer{Node: "c"}}
	got := placement.SourceNodes([]*pb.Source{on("b"), on("a"), output, on("c"), {}, nil}, "node")
	if diff := cmp.Diff([]string{"c", "a", "b"}, got); diff != "" {
		t.Errorf("nodes (-want +got):\n%s", diff)
	}
}
