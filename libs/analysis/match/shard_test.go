package match_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"

	"bitflow.com/bitflow/libs/analysis/match"
	"bitflow.com/bitflow/libs/analysis/names"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tests/fixture"
)

// Users' models are stored by shard, so change the code and never the values.
func TestShardsNeverChange(t *testing.T) {
	for source, want := range map[string][]int{
		"a":                              {0, 1, 1, 1, 1, 50, 233},
		"cpu":                            {0, 0, 0, 4, 4, 19, 190},
		"web-17":                         {0, 1, 1, 1, 1, 1, 171},
		"pod.node-exporter-x7k2p":        {0, 1, 1, 1, 5, 53, 239},
		"output.detect-82dbc6993fa3.out": {0, 0, 0, 4, 4, 25, 164},
	} {
		for i, shards := range []int{1, 2, 3, 5, 8, 64, 256} {
			if got := match.ShardOf(source, shards); got != want[i] {
				t.Errorf("%s is in shard %d of %d, want %d", source, got, shards, want[i])
			}
		}
	}
}

func TestShardsAreEvenAndOnlyTheNewOneGains(t *testing.T) {
	const sources = 2000
	for style, name := range map[string]func(int) string{
		"numbers":   func(i int) string { return fmt.Sprint(i) },
		"hosts":     func(i int) string { return fmt.Sprintf("web-%04d.example.com", i) },
		"racks":     func(i int) string { return fmt.Sprintf("dc%d-rack%d-node%d", i/400, i/20%20, i%20) },
		"addresses": func(i int) string { return fmt.Sprintf("ip-10-0-%d-%d", i/250, i%250) },
		"instances": func(i int) string { return fmt.Sprintf("instance-%08x", i*16) },
		"outputs":   func(i int) string { return names.Output(podOf("detect", fmt.Sprint(i)), "out") },
	} {
		for shards := 2; shards <= 8; shards++ {
			sizes := make([]int, shards)
			for i := range sources {
				shard := match.ShardOf(name(i), shards)
				sizes[shard]++
				if before := match.ShardOf(name(i), shards-1); shard != before && shard != shards-1 {
					t.Fatalf("%s moves from shard %d to %d as shard %d is added", name(i), before, shard, shards-1)
				}
			}
			if float64(slices.Max(sizes)) > 1.25*sources/float64(shards) {
				t.Errorf("%s: the shards have %v sources", style, sizes)
			}
		}
	}
}

func TestScalingChangesOnlyTheSourceListsOfThePodsThatStay(t *testing.T) {
	merge := fixture.Step("merge").Type(apiv1.AllToOne).Takes("kind", "raw").Output("out", "kind", "merged").Shards(2)
	merge.Spec.Agent = true
	var sources []*fixture.SourceBuilder
	for i := range 6 { // so few that the sources of one shard have more labels in common than all have
		sources = append(sources, fixture.Source(fmt.Sprint("s", i), "kind", "raw", "host", fmt.Sprint(i)))
	}
	w := worldOf(steps{merge, fixture.Step("next").Takes("kind", "merged")}, sources...)
	w.run()

	for _, c := range []struct{ spec, status, pods int32 }{{5, 2, 5}, {3, 5, 5}, {3, 3, 3}, {1, 3, 3}, {1, 0, 1}} {
		before := w.assignments()
		merge.Shards(c.spec).Status.Shards = c.status
		w.setStep(merge.Read())
		w.run()
		if got := w.index.Size(); got != 2*int(c.pods) {
			t.Fatalf("%+v: there are %d assignments, want a shard and a consumer for each pod", c, got)
		}
		for _, old := range before {
			now := w.index.Assignment(old.GetPod())
			if now == nil {
				continue
			}
			if diff := cmp.Diff(old, now, protocmp.Transform(), protocmp.IgnoreFields(&pb.Assignment{}, "inputs_digest")); diff != "" {
				t.Errorf("%+v: a pod that stays has changed:\n%s", c, diff)
			}
			if now.GetStep() == "merge" && now.GetInputsDigest() == old.GetInputsDigest() {
				t.Errorf("%+v: shard %d is not told of its new peers", c, now.GetShard())
			}
		}
	}
}

func TestAnExplanationNamesTheShard(t *testing.T) {
	w := worldOf(steps{fixture.Step("merge").Type(apiv1.AllToOne).Shards(8)}, fixture.Source("cpu", "kind", "raw"))
	answer, shard := w.ask(t, "merge", "cpu"), match.ShardOf("cpu", 8)
	last := answer.GetChecks()[len(answer.GetChecks())-1]
	if last.GetEvidence() != fmt.Sprint("its name gives shard ", shard) || answer.GetPod() != names.Shard("", fixture.Namespace, "merge", "", shard) {
		t.Errorf("got %v, want shard %d and its pod", answer, shard)
	}
}
