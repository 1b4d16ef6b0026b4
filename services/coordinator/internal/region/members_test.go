package region

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

func TestMembers(t *testing.T) {
	output := func(pod string) *pb.Source {
		return &pb.Source{Name: "output." + pod, Producer: &pb.Producer{Step: pod, Pod: pod}}
	}
	assignments := map[string]*pb.Assignment{}
	step := func(name string, agent bool, source *pb.Source, lineage ...string) Step {
		assignments[name] = &pb.Assignment{Step: name, Pod: name, Source: source, Origin: &pb.Origin{Lineage: lineage}}
		return Step{Exists: true, Agent: agent}
	}
	starting := func(name, start string, created int64) *apiv1.BitflowRegion {
		return &apiv1.BitflowRegion{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(time.Unix(created, 0))}, Spec: apiv1.RegionSpec{StartStep: start}}
	}
	member := func(pod string, inputs ...string) (m apiv1.RegionMember) {
		for _, input := range inputs {
			m.Inputs = append(m.Inputs, apiv1.RegionInput{Source: "output." + input, Pod: input})
		}
		m.Pod, m.Step = pod, pod
		return m
	}
	present := []apiv1.RegionMember{member("b"), member("c", "b")}

	for name, test := range map[string]struct {
		start   string
		other   *apiv1.BitflowRegion
		held    string
		sharded string
		matcher error
		want    Membership
	}{
		"are the pods with an agent from the start on": {start: "b", want: Membership{
			Members: []apiv1.RegionMember{member("b"), member("c", "b"), member("join", "b", "c")}, Outside: `step "plain" has no agent`,
		}},
		"stay with an older region": {start: "b", other: starting("old", "c", 1), want: Membership{
			Members: []apiv1.RegionMember{member("b")}, Outside: `step "c" is in region "old", step "join" is in region "old", step "plain" has no agent`,
		}},
		"leave out a step with shards": {start: "b", sharded: "join", want: Membership{
			Members: present, Outside: `step "join" has more than one shard, step "plain" has no agent`,
		}},
		"need a start with one shard": {start: "b", sharded: "b", want: Membership{
			Invalid: `spec.startStep: step "b" has more than one shard, which a region cannot roll back together`,
		}},
		"are none inside an older region":       {start: "c", other: starting("old", "b", 1), want: Membership{Invalid: `spec.startStep: step "c" is in region "old"`}},
		"need a start":                          {start: "z", want: Membership{Invalid: `spec.startStep: there is no step "z"`}},
		"need a start with an agent":            {start: "plain", want: Membership{Invalid: `spec.startStep: step "plain" needs spec.agent`}},
		"stay while a step is invalid":          {start: "b", held: "c", want: Membership{Members: present}},
		"stay while the matcher is unreachable": {start: "b", matcher: errors.New("away"), want: Membership{Members: present}},
	} {
		t.Run(name, func(t *testing.T) {
			steps := map[string]Step{
				"a": step("a", true, &pb.Source{Name: "declared"}, "a"), "b": step("b", true, output("a"), "a", "b"),
				"c": step("c", true, output("b"), "a", "b", "c"), "plain": step("plain", false, output("b"), "a", "b", "plain"),
				"join":    step("join", true, nil, "join"),
				"stray":   step("stray", true, nil, "stray"),
				test.held: {Exists: true, Held: true},
			}
			steps[test.sharded] = Step{Exists: true, Agent: true, Sharded: true}
			assignments["stray"].Hold = pb.Hold_HOLD_SOURCE_INVALID
			r := starting("r", test.start, 2)
			r.Status.Members = present
			regions := []*apiv1.BitflowRegion{r}
			if test.other != nil {
				regions = append(regions, test.other)
			}
			n := &Namespace{
				Regions: regions, Step: func(name string) Step { return steps[name] }, Pods: podsOf(assignments),
				Assignment: func(_, pod string) *pb.Assignment { return assignments[pod] },
				Inputs: func(pod string) ([]*pb.Source, error) {
					if pod == "stray" {
						return nil, errors.New("its sources cannot be told")
					}
					return []*pb.Source{output("c"), output("a"), output("b")}, test.matcher
				},
			}
			got, err := n.MembersOf(r, &Reach{})
			for _, member := range got.Members {
				if in, _ := n.RegionOf(member.Step, member.Pod); in != r {
					t.Errorf("pod %s is told that it is in %v", member.Pod, in)
				}
			}
			if in, _ := n.RegionOf("join", "join"); test.sharded == "join" && in != nil {
				t.Errorf("a shard is told to wait for region %s", in.Name)
			}
			if diff := cmp.Diff(test.want, got); diff != "" || !errors.Is(err, test.matcher) {
				t.Errorf("error %v; (-want +got):\n%s", err, diff)
			}
		})
	}
}
