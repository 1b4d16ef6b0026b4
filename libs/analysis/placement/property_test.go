package placement_test

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/analysis/placement"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tests/fixture"
)

func pick[T any](t *rapid.T, choices ...T) T { return rapid.SampledFrom(choices).Draw(t, "choice") }

func drawSize(t *rapid.T) *pb.Size {
	return budget.Size{pick[int64](t, 0, 0, 30, 160, 300), pick[int64](t, 0, 0, 100<<20, 700<<20)}.Proto()
}

func drawDemand(t *rapid.T, name string) *pb.Demand {
	demand := placement.DemandOf(fixture.Step(name).Read())
	demand.Strategies = []string{pick(t, "sourceAffinity", "first", "random", "leastContainers", "mostCPU", "mostMem")}
	demand.Containers = nil
	fixed := pick(t, false, false, true)
	for i := range pick(t, 1, 1, 2, 3) {
		demand.Containers = append(demand.Containers, &pb.Container{
			Name: fmt.Sprint(i), Request: drawSize(t), Limit: drawSize(t), Minimum: drawSize(t), Fixed: fixed,
		})
	}
	return demand
}

// A failure prints the seed that repeats it with -rapid.seed.
func TestNoNodeIsLaidOutPastItsBudget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newScene()
		for i, n := range s.Nodes {
			s.Nodes[i] = node(n.Name, pick(t, "4", "10", "64", "1"), pick(t, "16Gi", "64Gi", "2Gi"))
		}
		s.Settings.Slots, s.Settings.Growth = pick(t, 1, 2, 5), pick(t, 1, 1.2, 2, 100)
		s.LimitRanges = map[string][]*corev1.LimitRange{fixture.Namespace: {{Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{{
			Type: pick(t, corev1.LimitTypeContainer, corev1.LimitTypePod), Min: fixture.Resources(pick(t, "", "80m"), ""),
			Max: fixture.Resources(pick(t, "", "400m"), ""), MaxLimitRequestRatio: fixture.Resources(pick(t, "", "1.5"), ""),
		}}}}}}
		demands := []*pb.Demand{drawDemand(t, "one"), drawDemand(t, "two"), drawDemand(t, "three")}
		home := map[string]string{}
		evict := func(pod string) {
			s.Occupancy[home[pod]] = slices.DeleteFunc(s.Occupancy[home[pod]], func(o *pb.Occupant) bool { return o.GetPod() == pod })
			delete(home, pod)
		}

		for range 10 {
			request := &pb.PlaceRequest{Demands: demands, AllNodes: true}
			asked := map[string]*pb.Demand{}
			for _, i := range rapid.SliceOfNDistinct(rapid.IntRange(0, 30), 1, 10, rapid.ID).Draw(t, "pods") {
				pod := fmt.Sprint("pod", i)
				if home[pod] != "" && rapid.Bool().Draw(t, "deleted") {
					evict(pod)
					continue
				}
				asked[pod] = pick(t, demands...)
				request.Newcomers = append(request.Newcomers, &pb.Newcomer{
					Step: asked[pod].GetStep(), Pod: pod, PreviousNode: home[pod], SourceNodes: []string{pick(t, "a", "b", "gone")},
				})
			}
			response, err := placement.Place(s.Cluster, request)
			if err != nil {
				t.Fatal(err)
			}
			for _, placed := range response.GetPlacements() {
				if pod := placed.GetPod(); placed.GetNode() != "" {
					evict(pod)
					home[pod] = placed.GetNode()
					s.add(placed.GetNode(), pod, asked[pod].GetContainers()...)
				} else if placed.GetReason() == "" {
					t.Fatalf("%s waits without a reason", pod)
				}
			}
			for i, layout := range response.GetLayouts() {
				checkLayout(t, layout, s.Nodes[i], s.LimitRanges[fixture.Namespace][0].Spec.Limits[0], len(s.Occupancy[layout.GetNode()]))
			}
		}
	})
}

func checkLayout(t *rapid.T, layout *pb.Layout, n *corev1.Node, limitRange corev1.LimitRangeItem, pods int) {
	if layout.GetNode() != n.Name || len(layout.GetPods()) != pods {
		t.Fatalf("got %v, want the %d pods of node %s", layout, pods, n.Name)
	}
	checkRange := func(kind corev1.LimitType, limit int64) {
		least, most := limitRange.Min.Cpu().MilliValue(), limitRange.Max.Cpu().MilliValue()
		if kind == limitRange.Type && (limit < least || most > 0 && limit > most) {
			t.Fatalf("a %s with the limit %dm is outside %v", kind, limit, limitRange)
		}
	}
	var sum budget.Size
	for _, pod := range layout.GetPods() {
		var podLimit int64
		for _, container := range pod.GetContainers() {
			limit := budget.FromProto(container.GetLimit())
			if !budget.FromProto(container.GetRequest()).Within(limit) {
				t.Fatalf("%v requests more than its limit", container)
			}
			checkRange(corev1.LimitTypeContainer, limit[budget.CPU])
			sum, podLimit = sum.Plus(limit), podLimit+limit[budget.CPU]
		}
		checkRange(corev1.LimitTypePod, podLimit)
	}
	if tenth := (budget.Size{n.Status.Allocatable.Cpu().MilliValue() / 10, n.Status.Allocatable.Memory().Value() / 10}); !sum.Within(tenth) {
		t.Fatalf("node %s has limits of %s, and a budget of %s", n.Name, sum, tenth)
	}
}
