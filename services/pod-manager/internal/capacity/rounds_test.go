package capacity

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/analysis/placement"
	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/settings"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tests/fixture"
)

// BenchmarkFanout is the ledger's and the scheduler's part in creating 2,000 pods on 100 nodes, without gRPC.
func BenchmarkFanout(b *testing.B) {
	const pods, nodes, created = 2000, 100, 100
	cluster := placement.Cluster{Settings: settings.Default()}
	for n := range nodes {
		node := &corev1.Node{Status: corev1.NodeStatus{
			Allocatable: fixture.Resources("32", "128Gi"), Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		}}
		node.Name = fmt.Sprintf("node-%03d", n)
		cluster.Nodes = append(cluster.Nodes, node)
	}
	demand := placement.DemandOf(fixture.Step("step").Read())

	for b.Loop() {
		l, placer := New(nil, nil, nil, func(types.NamespacedName, ...string) {}), placement.NewPlacer()
		cluster.Occupancy = map[string][]*pb.Occupant{}
		settle := func() {
			for len(l.touched)+len(l.queued) > 0 {
				asked := l.gather(cluster.Settings, now)
				for _, occupancy := range asked.request.GetOccupancy() {
					cluster.Occupancy[occupancy.GetNode()] = occupancy.GetOccupants()
				}
				response, err := placer.Place(cluster, asked.request)
				if err != nil {
					b.Fatal(err)
				}
				l.accept(b.Context(), asked, response, cluster.Settings)
			}
		}
		entries := make([]Entry, pods)
		for i := range entries {
			entries[i] = Entry{Name: fmt.Sprint("pod-", i), Demand: demand, Desired: true, Want: &Want{SourceNodes: []string{cluster.Nodes[i%nodes].Name}}}
		}
		l.Enter(entries)
		settle()
		for batch := range slices.Chunk(entries, created) {
			for i, entry := range batch {
				node, sizes, admitted := l.Take(entry.Name)
				if !admitted {
					b.Fatalf("%s is not admitted", entry.Name)
				}
				size := podstate.Resources{Request: budget.FromProto(sizes[0].GetRequest()), Limit: budget.FromProto(sizes[0].GetLimit())}
				batch[i].Want, batch[i].Pod = nil, &podstate.Pod{Node: node, Containers: []podstate.Container{{Name: "main", Own: &budget.Own{}, Spec: size, Applied: size}}}
				batch[i].Pod.Name = entry.Name
			}
			l.Enter(batch)
			settle()
		}
	}
}
