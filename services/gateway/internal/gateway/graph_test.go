package gateway

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/sets"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// lists is what the matcher and the pod manager say.
type lists struct {
	matches *pb.ListMatchesResponse
	pods    *pb.ListPodsResponse
}

// pipeline is detect → merge → sink for db-1, db-10 and db-2, of which the last has no room. One more source is invalid.
func pipeline() lists {
	noRoom := &pb.Progress{
		DesiredPods: 3, ReadyPods: 2, Message: "2 of 3 pods are ready; pod detect-cdb1: no node",
		WaitingReasons: []*pb.WaitingReason{{Reason: "NoRoom", Message: "no node", Pods: 1}, {Reason: "UnsafeValue", Message: "another pod's", Pods: 1}},
	}
	l := lists{
		&pb.ListMatchesResponse{
			Steps:   []*pb.Step{{Name: "detect", Progress: noRoom}, {Name: "merge"}, {Name: "sink"}},
			Matches: []*pb.Match{{Source: &pb.Source{Name: "bad", ValidationError: "no URL"}}},
		},
		&pb.ListPodsResponse{Pods: []*pb.Pod{
			{Name: "merge-ffff", Step: "merge", Ready: true}, {Name: "sink-eeee", Step: "sink", Sources: []string{"output.merge-ffff"}, Ready: true},
		}},
	}
	for host, pod := range map[string]string{"db-1": "detect-aaaa", "db-10": "detect-bbbb", "db-2": "detect-cdb1"} {
		l.matches.Matches = append(l.matches.Matches, &pb.Match{
			Source: &pb.Source{Name: "on-" + host, Labels: map[string]string{"Host": host}, Ready: true}, Steps: []string{"detect"}, Pods: []string{pod},
		})
		reader, scored := &pb.Pod{Name: pod, Step: "detect", Sources: []string{"on-" + host}}, output("detect", pod, "merge", "merge-ffff")
		scored.Source.Labels["Host"] = host
		if host == "db-2" {
			reader.Due, l.pods.Due, l.matches.Planned = true, append(l.pods.Due, reader), append(l.matches.Planned, scored)
		} else {
			reader.Ready, l.pods.Pods, l.matches.Matches = true, append(l.pods.Pods, reader), append(l.matches.Matches, scored)
		}
	}
	l.matches.Matches = append(l.matches.Matches, output("merge", "merge-ffff", "sink", "sink-eeee"))
	return l
}

func output(step, pod, toStep, toPod string) *pb.Match {
	return &pb.Match{
		Source: &pb.Source{Name: "output." + pod, Labels: map[string]string{"bitflow-pod": pod}, Ready: true, Producer: &pb.Producer{Step: step, Pod: pod}},
		Steps:  []string{toStep}, Pods: []string{toPod},
	}
}

// withAlert adds a one-to-one step behind the pod that has no room.
func withAlert(l lists) {
	l.matches.Steps = append(l.matches.Steps, &pb.Step{Name: "alert"})
	l.matches.Planned[0].Steps, l.matches.Planned[0].Pods = []string{"alert", "merge"}, []string{"alert-dddd", "merge-ffff"}
	l.pods.Due = append(l.pods.Due, &pb.Pod{
		Name: "alert-dddd", Step: "alert", Sources: []string{"output.detect-cdb1"}, Due: true, Reason: "WaitingForSource", Trouble: "a hash",
	})
}

// invalid takes a step's matches away, as the matcher does.
func invalid(step string, remembered bool) func(lists) {
	return func(l lists) {
		l.pods.Due = slices.DeleteFunc(l.pods.Due, func(pod *pb.Pod) bool { return pod.GetStep() == step })
		l.matches.Planned = nil
		for _, match := range l.matches.GetMatches() {
			if slices.Contains(match.GetSteps(), step) {
				if remembered {
					l.matches.Kept = append(l.matches.Kept, &pb.Match{Source: match.GetSource(), Steps: match.GetSteps(), Pods: match.GetPods()})
				}
				match.Steps, match.Pods = nil, nil
			}
		}
	}
}

func draw(request *pb.GetGraphRequest, changes ...func(lists)) *pb.GetGraphResponse {
	l := pipeline()
	for _, change := range changes {
		if change != nil {
			change(l)
		}
	}
	return drawGraph(join(l.matches, l.pods, sets.New("")), request)
}

func arrows(graph *pb.GetGraphResponse) string {
	names := map[string]string{}
	for _, vertex := range graph.GetVertices() {
		for _, end := range append(vertex.GetMembers(), vertex) {
			names[end.GetId()] = end.GetName()
		}
	}
	var edges []string
	for _, edge := range graph.GetEdges() {
		edges = append(edges, fmt.Sprintf("%s -%d> %s", names[edge.GetFrom()], edge.GetStreams(), names[edge.GetTo()]))
	}
	slices.Sort(edges)
	return strings.Join(edges, ", ")
}

func TestTheArrows(t *testing.T) {
	for name, test := range map[string]struct {
		request *pb.GetGraphRequest
		change  func(lists)
		want    string
	}{
		"are grouped by step": {nil, nil, "3 sources -3> detect, detect -3> merge, merge -1> sink"},
		"lead to a step behind a pod that waits": {
			nil, withAlert, "3 sources -3> detect, detect -1> alert, detect -3> merge, merge -1> sink",
		},
		"stay while a one-to-one step is invalid":  {nil, invalid("detect", false), "2 sources -2> detect, detect -2> merge, merge -1> sink"},
		"stay while an all-to-one step is invalid": {nil, invalid("merge", true), "3 sources -3> detect, detect -2> merge, merge -1> sink"},
		"lead to the pod that waits, by its source, and to the rest as one": {
			&pb.GetGraphRequest{Expand: []string{"step//detect"}, Limit: 1}, nil,
			"2 more -2> merge, 3 sources -1> on-db-2, 3 sources -2> 2 more, merge -1> sink, on-db-2 -1> merge",
		},
	} {
		if got := arrows(draw(test.request, test.change)); got != test.want {
			t.Errorf("they %s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestTheSearch(t *testing.T) {
	const onward, all = "detect -1> merge, merge -1> sink, ", "3 sources -3> detect, detect -3> merge, merge -1> sink"
	for search, want := range map[string]string{
		"on-db-1":            onward + "on-db-1 -1> detect",
		"host=DB-1":          onward + "on-db-1 -1> detect",
		"db-1":               onward + "on-db-1 -1> detect",
		"0":                  "",
		"host=db-10":         onward + "on-db-10 -1> detect",
		"host=db-2":          onward + "on-db-2 -1> detect",
		"host=db":            "",
		"ost=db-1":           "",
		"host=db-1*":         "2 sources -2> detect, detect -2> merge, merge -1> sink",
		"host=":              all,
		"on-db":              all,
		"detect":             all,
		"sink":               "merge -1> sink",
		"detect-bbbb":        onward + "on-db-10 -1> detect",
		"detect-bb":          onward + "on-db-10 -1> detect",
		"cdb1":               onward + "on-db-2 -1> detect",
		"db1":                "",
		"output.detect-aaaa": "detect -1> merge, merge -1> sink",
		"detect, host=db-1":  "detect -1> merge, merge -1> sink",
		"host=db-1 on-db-2":  "",
		"(é[\\ =*)":          "",
	} {
		if got := arrows(draw(&pb.GetGraphRequest{Search: search})); got != want {
			t.Errorf("%q: got %q, want %q", search, got, want)
		}
	}
}

func TestPodsInTroubleAreCountedAndComeFirst(t *testing.T) {
	crash := func(l lists) {
		pod := l.pods.GetPods()[1]
		pod.Ready, pod.Reason, pod.Trouble = false, "OOMKilled", "it ran out of memory"
	}
	describe := func(graph *pb.GetGraphResponse) []string {
		pods := graph.GetPods()
		lines := []string{fmt.Sprintf("%d ok, %d waiting, %d failing", pods.GetOk(), pods.GetWaiting(), pods.GetFailing())}
		for _, trouble := range graph.GetTroubles() {
			first := trouble.GetPods()[0]
			lines = append(lines, fmt.Sprintf("%s: %d %s, for %s: %s", trouble.GetStep(), trouble.GetCount(), trouble.GetReason(), first.GetSubject(), first.GetMessage()))
		}
		return lines
	}
	for search, want := range map[string][]string{
		"": {
			"3 ok, 2 waiting, 1 failing", "sink: 1 OOMKilled, for output of merge: it ran out of memory", "detect: 1 NoRoom, for on-db-2: no node",
			"alert: 1 WaitingForSource, for on-db-2: its input has to come from step detect first",
		},
		"db-10": {"2 ok, 0 waiting, 1 failing", "sink: 1 OOMKilled, for output of merge: it ran out of memory"},
	} {
		if diff := cmp.Diff(want, describe(draw(&pb.GetGraphRequest{Search: search}, withAlert, crash))); diff != "" {
			t.Errorf("search %q (-want +got):\n%s", search, diff)
		}
	}

	graph := draw(nil)
	at := slices.IndexFunc(graph.GetVertices(), func(vertex *pb.Vertex) bool { return vertex.GetName() == "detect" })
	if got, want := graph.GetVertices()[at].GetMessage(), "1 waiting: no node"; got != want {
		t.Errorf("the step says %q, want %q", got, want)
	}
	if got := graph.GetSources()[0].GetName(); got != "bad" {
		t.Errorf("the first source is %s, want the invalid one", got)
	}
}

func TestTheStatusListsOnlyWhatExistsAsSourcesAndPods(t *testing.T) {
	l := pipeline()
	all := join(l.matches, l.pods, sets.New(""))
	got := []any{len(all.GetSources()), len(all.GetPods()), len(all.GetDuePods()), all.pods[key{name: "merge-ffff"}].GetSources(), all.sources[key{name: "on-db-2"}].GetPods()}
	if diff := cmp.Diff([]any{7, 4, 1, []string{"output.detect-aaaa", "output.detect-bbbb"}, []string(nil)}, got); diff != "" {
		t.Errorf("sources, pods, due pods, the inputs of merge and the readers of on-db-2 (-want +got):\n%s", diff)
	}
}
