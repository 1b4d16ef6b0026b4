package steps

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/analysis/podstate"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

func TestOnlyAFewNodesAreLookedAt(t *testing.T) {
	nodes := newNodePods()
	put := func(pod, node string, cpu int64) {
		limits := podstate.Resources{Limit: budget.Size{cpu, 1}}
		nodes.set(types.NamespacedName{Name: pod}, &podstate.Pod{Node: node, Containers: []podstate.Container{{Spec: limits}}})
	}
	put("shrinks", "a", 900)
	put("shrinks", "a", 100)
	put("moves", "left", 900)
	put("moves", "b", 200)
	put("stays", "b", 200)
	put("large", "c", 300)
	put("small", "d", 10)
	put("goes", "d", 900)
	nodes.set(types.NamespacedName{Name: "goes"}, nil)

	layouts := []*pb.Layout{{Node: "lost"}}
	for _, name := range []string{"a", "b", "c", "d", "left"} {
		layouts = append(layouts, &pb.Layout{Node: name, Ready: true, Budget: &pb.Size{CpuMillis: 1000, MemoryBytes: 1000}})
	}
	got := []any{nodes.worst(layouts, 3), nodes.around(layouts, "d", 3), nodes.around(layouts, "a", 2), nodes.around(layouts, "", 5), len(nodes.on([]string{"b", "d", "left"}))}
	want := []any{[]string{"lost", "b", "c"}, []string{"d", "lost", "a"}, []string{"a", "lost"}, []string{"lost", "left", "a", "b", "c"}, 3}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
