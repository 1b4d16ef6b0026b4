package region

import (
	"iter"
	"slices"
	"testing"
	"time"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

func podsOf(assignments map[string]*pb.Assignment) iter.Seq2[string, string] {
	return func(yield func(step, pod string) bool) {
		for pod, a := range assignments {
			if !yield(a.GetStep(), pod) {
				return
			}
		}
	}
}

func TestAChangeCostsNoLookAtOtherPipelines(t *testing.T) {
	r, reach := &apiv1.BitflowRegion{Spec: apiv1.RegionSpec{StartStep: "start"}}, &Reach{}
	assignments, inputs := map[string]*pb.Assignment{}, map[string][]*pb.Source{}
	var read, listed []string
	n := &Namespace{
		Regions: []*apiv1.BitflowRegion{r}, Step: func(string) Step { return Step{Exists: true, Agent: true} }, Pods: podsOf(assignments),
		Assignment: func(_, pod string) *pb.Assignment { read = append(read, pod); return assignments[pod] },
		Inputs:     func(pod string) ([]*pb.Source, error) { listed = append(listed, pod); return inputs[pod], nil },
	}
	output := func(pod string) *pb.Source {
		return &pb.Source{Name: "output." + pod, Producer: &pb.Producer{Step: pod, Pod: pod}}
	}
	assign := func(pod string, source *pb.Source, lineage ...string) {
		a := &pb.Assignment{Step: pod, Pod: pod, Source: source, Origin: &pb.Origin{Lineage: append(lineage, pod)}, Outputs: []*pb.Output{{}}}
		if source != nil {
			a.Origin.Root = "declared"
		}
		assignments[pod] = a
		reach.Changed(pod, pod)
	}
	expect := func(want ...string) {
		t.Helper()
		read, listed = nil, nil
		membership, err := n.MembersOf(r, reach)
		var got []string
		for _, member := range membership.Members {
			got = append(got, member.Pod)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %v, %v; want %v", got, err, want)
		}
	}

	assign("start", &pb.Source{})
	assign("other", &pb.Source{})
	assign("merge", nil, "other")
	assign("sink", nil)
	assignments["sink"].Outputs = nil
	inputs["merge"], inputs["sink"] = []*pb.Source{output("other")}, []*pb.Source{output("merge")}
	expect("start")

	assign("next", output("start"), "start")
	if expect("next", "start"); len(read) != 2 || len(listed) > 0 {
		t.Errorf("it read the assignments of %v, and listed the inputs of %v", read, listed)
	}

	// The sink's own assignment stays as it is.
	inputs["merge"] = append(inputs["merge"], output("next"))
	assign("merge", nil, "other", "start", "next")
	expect("merge", "next", "sink", "start")
	if expect("merge", "next", "sink", "start"); len(listed) > 0 {
		t.Errorf("with no change, it listed the inputs of %v", listed)
	}

	delete(assignments, "next")
	inputs["merge"] = inputs["merge"][:1]
	assign("merge", nil, "other")
	expect("start")
}

func TestAListFromAMatcherThatWasBehindIsMadeUpForWithoutALookAtTheNamespace(t *testing.T) {
	for _, lag := range []time.Duration{time.Second, 10 * time.Minute} {
		r, reach, began := &apiv1.BitflowRegion{Spec: apiv1.RegionSpec{StartStep: "start"}}, &Reach{}, time.Now()
		assignments := map[string]*pb.Assignment{
			"start": {Step: "start", Pod: "start", Source: &pb.Source{}, Origin: &pb.Origin{Lineage: []string{"start"}}},
			"other": {Step: "other", Pod: "other", Source: &pb.Source{}, Origin: &pb.Origin{Lineage: []string{"other"}}},
			"sink":  {Step: "sink", Pod: "sink"},
		}
		read, lists := map[string]int{}, 0
		n := &Namespace{
			Regions: []*apiv1.BitflowRegion{r}, Step: func(string) Step { return Step{Exists: true, Agent: true} }, Pods: podsOf(assignments),
			Assignment: func(_, pod string) *pb.Assignment { read[pod]++; return assignments[pod] },
		}
		n.Inputs = func(string) ([]*pb.Source, error) {
			if lists++; n.Now.Sub(began) < lag {
				return nil, nil
			}
			return []*pb.Source{{Name: "output", Producer: &pb.Producer{Step: "start", Pod: "start"}}}, nil
		}
		for since := time.Duration(0); since < 24*time.Hour; since += 5 * time.Second {
			n.Now = began.Add(since)
			if membership, err := n.MembersOf(r, reach); err != nil || since > 2*lag+time.Minute && len(membership.Members) != 2 {
				t.Fatalf("after %v, with a matcher %v behind, got %v, %v", since, lag, membership, err)
			}
		}
		if read["other"] != 1 || lists > 13 {
			t.Errorf("in a day it looked at another pipeline %d times, and listed inputs %d times", read["other"], lists)
		}

		delete(assignments, "sink")
		reach.Changed("sink", "sink")
		if _, err := n.MembersOf(r, reach); err != nil || len(reach.doubts) > 0 {
			t.Errorf("it still has %v in mind: %v", reach.doubts, err)
		}
	}
}
