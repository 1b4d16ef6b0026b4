package placement_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"bitflow.com/bitflow/libs/analysis/placement"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tests/fixture"
)

// drawNodes replaces the cluster's nodes with ones of which one has come, changed or gone.
func (s *scene) drawNodes(t *rapid.T, name string) {
	nodes := map[string]*corev1.Node{}
	for _, n := range s.Nodes {
		nodes[n.Name] = n
	}
	n := node(name, pick(t, "4", "10", "64", "1"), pick(t, "16Gi", "64Gi", "2Gi"))
	n.Labels["pool"], n.Spec.Unschedulable = pick(t, "x", "y"), pick(t, false, false, false, true)
	n.Annotations = map[string]string{s.Settings.LimitAnnotation: pick(t, "0.1", "0.1", "0.3", "-1")}
	if nodes[name] = n; pick(t, false, false, false, true) {
		delete(nodes, name)
	}
	s.Nodes = nil
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		s.Nodes = append(s.Nodes, nodes[name])
	}
}

func TestAPlacerDecidesAsALookAtEveryNodeWould(t *testing.T) {
	names := []string{"a", "b", "c", "d", "e", "f", "g", "h"}
	rapid.Check(t, func(t *rapid.T) {
		s, placer := newScene(), placement.NewPlacer()
		for _, name := range names {
			s.drawNodes(t, name)
		}
		var demands []*pb.Demand
		for i := range 4 {
			step := fixture.Step(fmt.Sprint("step", i))
			step.Spec.NodeLabels = pick(t, nil, map[string][]string{"pool": {"x"}})
			demand := drawDemand(t, step.Name)
			demand.ConstraintsJson = placement.DemandOf(step.Read()).GetConstraintsJson()
			demand.Strategies = []string{pick(t, "sourceAffinity", "first", "leastContainers", "mostCPU", "mostMem")}
			demands = append(demands, demand)
		}
		home, changed := map[string]string{}, map[string]bool{}
		evict := func(pod string) {
			s.Occupancy[home[pod]] = slices.DeleteFunc(s.Occupancy[home[pod]], func(o *pb.Occupant) bool { return o.GetPod() == pod })
			changed[home[pod]] = true
			delete(home, pod)
		}

		for range 20 {
			switch rapid.IntRange(0, 15).Draw(t, "event") {
			case 5, 6, 7, 8:
				s.drawNodes(t, pick(t, names...))
			case 9:
				s.Settings.Slots = pick(t, 1, 2, 5)
			case 10:
				s.LimitRanges = map[string][]*corev1.LimitRange{fixture.Namespace: {{Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{{
					Type: corev1.LimitTypeContainer, Min: fixture.Resources(pick(t, "", "80m"), ""),
				}}}}}}
			}
			request, asked := &pb.PlaceRequest{Demands: demands, Explain: pick(t, false, true)}, map[string]*pb.Demand{}
			for _, i := range rapid.SliceOfNDistinct(rapid.IntRange(0, 40), 1, 6, rapid.ID).Draw(t, "pods") {
				pod := fmt.Sprint("pod", i)
				if home[pod] != "" && rapid.Bool().Draw(t, "deleted") {
					evict(pod)
					continue
				}
				asked[pod] = pick(t, demands...)
				request.Newcomers = append(request.Newcomers, &pb.Newcomer{
					Step: asked[pod].GetStep(), Pod: pod, PreviousNode: home[pod], Stay: pick(t, false, true), SourceNodes: []string{pick(t, "gone", "a", "b")},
					Avoid: pick(t, nil, nil, []string{home[pod]}, names[:4], names), AvoidStrictly: pick(t, false, true),
				})
			}
			for _, name := range slices.Sorted(maps.Keys(changed)) {
				request.Occupancy = append(request.Occupancy, &pb.Occupancy{Node: name, Occupants: s.Occupancy[name]})
			}
			clear(changed)

			want, wantErr := placement.PlacePlainly(s.Cluster, request)
			got, err := placer.Place(s.Cluster, request)
			if err != nil || wantErr != nil || !proto.Equal(want, got) {
				t.Fatalf("got %v, %v\nwant %v, %v", got, err, want, wantErr)
			}
			for _, placed := range got.GetPlacements() {
				if pod := placed.GetPod(); placed.GetNode() != "" && pick(t, true, true, false) { // Not every offer is taken up.
					evict(pod)
					home[pod], changed[placed.GetNode()] = placed.GetNode(), true
					s.add(placed.GetNode(), pod, asked[pod].GetContainers()...)
				}
			}
		}
	})
}

// crowd returns a function that places one more pod, among nodes of which only every fourth can take it.
func crowd(t *testing.T, placer *placement.Placer, nodes int, strategy string) func(avoid ...string) string {
	s := newScene()
	s.Nodes = nil
	for i := range nodes {
		n := node(fmt.Sprintf("n%04d", i), "64", "256Gi")
		switch n.Labels["pool"] = "ours"; i % 4 {
		case 0:
			n.Labels["pool"] = "theirs"
		case 1:
			n.Spec.Unschedulable = true
		case 2:
			n.Status.Allocatable = fixture.Resources("100m", "256Gi")
		}
		s.Nodes = append(s.Nodes, n)
	}
	s.step.Spec.Scheduler, s.step.Spec.NodeLabels = strategy, map[string][]string{"pool": {"ours"}}
	demand := placement.DemandOf(s.step.Read())
	var changed []*pb.Occupancy
	return func(avoid ...string) string {
		response, err := placer.Place(s.Cluster, &pb.PlaceRequest{
			Demands: []*pb.Demand{demand}, Occupancy: changed, Newcomers: []*pb.Newcomer{{Step: demand.GetStep(), Pod: "new", Avoid: avoid}},
		})
		if err != nil || response.GetPlacements()[0].GetNode() == "" {
			t.Fatalf("got %v, %v", response, err)
		}
		chosen := response.GetPlacements()[0].GetNode()
		s.occupy(chosen, 1)
		changed = []*pb.Occupancy{{Node: chosen, Occupants: s.Occupancy[chosen]}}
		return chosen
	}
}

func TestAPodCostsNoLookAtEveryNode(t *testing.T) {
	for _, strategy := range []string{"first", "random", "leastContainers", "mostCPU", "mostMem"} {
		for _, nodes := range []int{40, 2000} {
			placer := placement.NewPlacer()
			place := crowd(t, placer, nodes, strategy)
			place()
			for i := range 200 {
				before := placer.Looks()
				if place(); placer.Looks()-before > 10 {
					t.Fatalf("by %s, pod %d took %d looks at %d nodes", strategy, i, placer.Looks()-before, nodes)
				}
			}
		}
	}
}

func TestRandomGivesEachNodeThatFitsTheSameChance(t *testing.T) {
	place, counts := crowd(t, placement.NewPlacer(), 16, "random"), map[string]int{}
	for range 240 {
		counts[place("n0003")]++
	}
	for _, name := range []string{"n0007", "n0011", "n0015"} {
		if len(counts) != 3 || counts[name] < 55 || counts[name] > 105 {
			t.Fatalf("got %v, want about 80 pods on each of three nodes", counts)
		}
	}
}
