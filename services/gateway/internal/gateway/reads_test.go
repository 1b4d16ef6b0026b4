package gateway

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/rollout"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tests/fixture"
)

// A failure prints the seed that repeats it with -rapid.seed. -rapid.checks makes the run longer.
func TestPagesAndCountsAgreeWithACopyOfEverything(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, g := newServices()
		e := editor{s, g}
		for range 4 {
			e.editStep(t)
			e.editSource(t)
		}
		s.settle()
		t.Repeat(map[string]func(*rapid.T){
			"edit": func(t *rapid.T) {
				for range pick(t, 1, 2, 3) {
					pick(t, e.editStep, e.editSource, e.editSource, e.remove)(t)
				}
				s.settle()
			},
			"start pods": e.startPods,
			"upset":      e.upset,
			"": func(t *rapid.T) {
				asked, namespaces := "", []string{"default", "other"}
				if pick(t, false, true) {
					asked, namespaces = "default", []string{"default"}
				}
				all := s.everything(namespaces...)
				if len(all.pods) > 200 {
					return // beyond a small cluster, a group of troubles may name other pods first
				}
				pick(t, e.checkGraph, e.checkGraph, e.checkSearch, e.checkSearch, e.checkSources, e.checkSteps, e.checkPods)(t, asked, all)
			},
		})
	})
}

type editor struct {
	*services
	gateway *gateway
}

func pick[T any](t *rapid.T, choices ...T) T {
	return choices[rapid.IntRange(0, len(choices)-1).Draw(t, "choice")]
}

func rarely(t *rapid.T) bool { return rapid.IntRange(0, 7).Draw(t, "rarely") == 5 }

func drawKey(t *rapid.T, names ...string) name {
	return name{Namespace: pick(t, "default", "default", "default", "other"), Name: pick(t, names...)}
}

var stepNames, sourceNames = []string{"a", "b", "c", "d"}, []string{"s", "s-1", "t", "u", "v", "w"}

func (e editor) editStep(t *rapid.T) {
	key := drawKey(t, stepNames...)
	b := fixture.Step(key.Name).In(key.Namespace).Type(pick(t, apiv1.OneToOne, apiv1.OneToOne, apiv1.AllToOne, apiv1.AllToOne, apiv1.Singleton))
	if b.Spec.Type != apiv1.Singleton {
		b.Takes("kind", pick(t, "x", "y", "*"))
	}
	if b.Spec.Type == apiv1.AllToOne {
		b.Shards(pick[int32](t, 1, 3)).Spec.GroupBy = pick(t, nil, []string{"zone"})
	}
	if pick(t, true, false) {
		b.Output("out", "kind", pick(t, "x", "y", "z"))
	}
	if rarely(t) {
		b.Linger("1m")
	}
	b.Spec.Suspend = rarely(t)
	if rarely(t) {
		b.Spec.Ingest = append(b.Spec.Ingest, apiv1.Selector{Key: "(", Check: apiv1.CheckRegex})
	}
	t.Logf("step %s: %s %v, outputs %v", key, b.Spec.Type, b.Spec.Ingest, b.Spec.Outputs)
	e.setStep(b.Read(), pick(t, nil, &pb.Progress{Ready: true}, &pb.Progress{Ready: true, DesiredPods: 1},
		&pb.Progress{DesiredPods: 2, WaitingReasons: []*pb.WaitingReason{{Reason: "NoRoom", Message: "no node"}}}))
}

func (e editor) editSource(t *rapid.T) {
	key := drawKey(t, sourceNames...)
	b := fixture.Source(key.Name, "kind", pick(t, "x", "y", "z"), "zone", pick(t, "east", "west")).In(key.Namespace)
	if rarely(t) {
		b.Labels[apiv1.LabelDepth] = pick(t, "invalid", "32")
	}
	t.Logf("source %s: %v", key, b.Labels)
	e.index.SetSource(b.Read())
}

func (e editor) remove(t *rapid.T) {
	if pick(t, true, false) {
		e.index.DeleteSource(drawKey(t, sourceNames...))
		return
	}
	key := drawKey(t, stepNames...)
	e.index.DeleteStep(key)
	e.catalog.FileStep(key, nil)
}

func (e editor) startPods(t *rapid.T) {
	for _, key := range sorted(e.index.Everything().Pods) {
		if a := e.index.Assignment(key.Name); a != nil && a.GetHold() == pb.Hold_HOLD_UNSPECIFIED && e.pods[key] == nil && len(e.pods) < 40 && !rarely(t) {
			e.start(key)
			e.settle(key)
		}
	}
}

// upset does something to a pod or to its output.
func (e editor) upset(t *rapid.T) {
	if len(e.pods) == 0 {
		return
	}
	key := pick(t, sorted(e.pods)...)
	pod, output := e.pods[key], name{Namespace: key.Namespace, Name: "output." + key.Name + ".out"}
	switch pick(t, "gone", "crash", "starting", "partial", "no output", "foreign output") {
	case "gone":
		delete(e.pods, key)
	case "crash":
		pod.Crash, pod.CrashedAt = podstate.Trouble{Reason: "OOMKilled", Message: "it ran out of memory"}, time.Now()
	case "starting":
		pod.ReadySince = time.Time{}
	case "partial":
		pod.Connectivity = apiv1.ConnectivityPartial
	case "no output":
		e.index.DeleteSource(output)
	case "foreign output":
		e.index.SetSource(fixture.Source(output.Name, "kind", "x").In(output.Namespace).Read())
	}
	e.settle(key)
}

func expectEqual[M proto.Message](t *rapid.T, err error, want, got []M) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	if !slices.EqualFunc(want, got, func(a, b M) bool { return proto.Equal(a, b) }) {
		t.Fatalf("(-from everything +got):\n%s", cmp.Diff(want, got, protocmp.Transform()))
	}
}

func (e editor) checkGraph(t *rapid.T, asked string, all *overview) {
	request := &pb.GetGraphRequest{Namespace: asked, Limit: pick[int32](t, 0, 1, 3), MaxSteps: pick[int32](t, 0, 0, 1, 2)}
	for _, vertex := range drawGraph(all, request).GetVertices() {
		if rarely(t) {
			request.Expand = append(request.Expand, vertex.GetId())
		}
	}
	request.Expand = pick(t, nil, request.GetExpand(), []string{"*"})
	got, err := e.gateway.countGraph(context.Background(), request, nil)
	expectEqual(t, err, []*pb.GetGraphResponse{drawGraph(all, request)}, []*pb.GetGraphResponse{got})
}

func (e editor) checkSearch(t *rapid.T, asked string, all *overview) {
	words := []string{"a", "B", "c", "s-1", "t", "kind=x", "KIND=z", "zone=", "east", "k*d=y", "output.", "out", "bitflow-pipeline-depth=1", "nothing"}
	for _, pod := range slices.Concat(all.GetPods(), all.GetDuePods()) {
		words = append(words, pod.GetName(), pod.GetName()[2:])
	}
	request := &pb.GetGraphRequest{
		Namespace: asked, Search: pick(t, words...) + " " + pick(t, "", "", pick(t, words...)),
		Limit: pick[int32](t, 0, 1), MaxSteps: pick[int32](t, 0, 0, 2), Expand: pick(t, nil, []string{"*"}),
	}
	got, err := e.gateway.searchGraph(context.Background(), request, nil)
	expectEqual(t, err, []*pb.GetGraphResponse{drawGraph(all, request)}, []*pb.GetGraphResponse{got})
}

func allPages[T any](fetch func(token string) ([]T, string, error)) (items []T, err error) {
	for token := ""; ; {
		var page []T
		page, token, err = fetch(token)
		if items = append(items, page...); token == "" {
			return items, err
		}
	}
}

func (e editor) checkSources(t *rapid.T, asked string, all *overview) {
	request := &pb.GetSourcesRequest{
		Namespace: asked, Limit: pick[int32](t, 0, 1, 2), Name: pick(t, "", "", "", "s"), Prefix: pick(t, "", "", "s", "output."),
		Selector: pick(t, "", "kind=x", "kind in (y,z),zone=east", "!zone"), Step: pick(t, "", "", "a"),
	}
	got, err := allPages(func(token string) ([]*pb.SourceStatus, string, error) {
		request.PageToken = token
		page, err := e.gateway.GetSources(context.Background(), request)
		return page.GetSources(), page.GetNextPageToken(), err
	})
	selector, _ := labels.Parse(request.GetSelector())
	expectEqual(t, err, slices.DeleteFunc(all.GetSources(), func(source *pb.SourceStatus) bool {
		return request.GetName() != "" && source.GetName() != request.GetName() || !strings.HasPrefix(source.GetName(), request.GetPrefix()) ||
			!selector.Matches(labels.Set(source.GetLabels())) || request.GetStep() != "" && !slices.Contains(source.GetSteps(), request.GetStep())
	}), got)
}

func (e editor) checkSteps(t *rapid.T, asked string, all *overview) {
	got, err := allPages(func(token string) ([]*pb.StepStatus, string, error) {
		page, err := e.gateway.GetSteps(context.Background(), &pb.GetStepsRequest{Namespace: asked, Limit: 2, PageToken: token, Names: true})
		return page.GetSteps(), page.GetNextPageToken(), err
	})
	expectEqual(t, err, all.GetSteps(), got)
	for _, step := range got {
		if int(step.GetSourceCount()) != len(step.GetSources()) {
			t.Fatalf("the count is not that of the names: %v", step)
		}
	}
}

func (e editor) checkPods(t *rapid.T, asked string, all *overview) {
	request := &pb.GetPodsRequest{Namespace: asked, Limit: pick[int32](t, 0, 2), Step: pick(t, "", "a"), Due: pick(t, false, true), Names: pick(t, false, true)}
	got, err := allPages(func(token string) ([]*pb.Pod, string, error) {
		request.PageToken = token
		page, err := e.gateway.GetPods(context.Background(), request)
		return page.GetPods(), page.GetNextPageToken(), err
	})
	want := slices.DeleteFunc(slices.Concat(all.GetPods(), all.GetDuePods()), func(pod *pb.Pod) bool {
		return pod.GetDue() != request.GetDue() || request.GetStep() != "" && pod.GetStep() != request.GetStep()
	})
	for _, pod := range want {
		if !request.GetNames() && len(pod.GetSources()) > 1 {
			pod.Sources = nil
		}
	}
	expectEqual(t, err, want, got)
}

// site has 20 sources for each of so many pairs of steps, of which the second merges the outputs of the first. One pod in 20 waits.
func site(pairs int) (*services, *gateway) {
	s, g := newServices()
	for i := range pairs {
		kind := fmt.Sprintf("k%04d", i)
		s.setStep(fixture.Step("detect-"+kind).Takes("kind", kind).Output("scores", "kind", "scored-"+kind).Read(), nil)
		s.setStep(fixture.Step("merge-"+kind).Type(apiv1.AllToOne).Takes("kind", "scored-"+kind).Read(), nil)
		for j := range 20 {
			s.index.SetSource(fixture.Source(fmt.Sprintf("host-%s-%02d", kind, j), "kind", kind, "all", "yes").Read())
		}
	}
	s.settle()
	started := slices.DeleteFunc(sorted(s.index.Everything().Pods), func(key name) bool {
		return strings.HasSuffix(s.index.Assignment(key.Name).GetSource().GetName(), "-00")
	})
	for _, key := range started {
		s.start(key)
	}
	s.settle(started...)
	return s, g
}

func TestAReadCostsWhatItReturns(t *testing.T) {
	ctx := t.Context()
	sources := func(request *pb.GetSourcesRequest) func(*gateway) (int, error) {
		return func(g *gateway) (int, error) {
			page, err := g.GetSources(ctx, request)
			return len(page.GetSources()), err
		}
	}
	pods := func(request *pb.GetPodsRequest) func(*gateway) (int, error) {
		return func(g *gateway) (int, error) {
			page, err := g.GetPods(ctx, request)
			return len(page.GetPods()), err
		}
	}
	const small, large = 30, 300
	smallServices, smallGateway := site(small)
	largeServices, largeGateway := site(large)
	for about, read := range map[string]struct {
		do   func(*gateway) (int, error)
		want int
		// cohorts is how many groups of like sources it may look at for each pair of steps.
		cohorts int
	}{
		"a page of sources":       {do: sources(&pb.GetSourcesRequest{Limit: 20}), want: 20},
		"a source by name":        {do: sources(&pb.GetSourcesRequest{Name: "host-k0029-07"}), want: 1},
		"sources by prefix":       {do: sources(&pb.GetSourcesRequest{Prefix: "host-k0029"}), want: 20},
		"sources by a rare label": {do: sources(&pb.GetSourcesRequest{Selector: "all=yes,kind=k0029"}), want: 20},
		"sources by a common one": {do: sources(&pb.GetSourcesRequest{Selector: "all=yes", Limit: 20}), want: 20},
		"sources by step":         {do: sources(&pb.GetSourcesRequest{Step: "merge-k0029"}), want: 19},
		"a page of pods":          {do: pods(&pb.GetPodsRequest{Limit: 20}), want: 20},
		"pods that are due":       {do: pods(&pb.GetPodsRequest{Limit: 20, Due: true}), want: 20},
		"pods by step":            {do: pods(&pb.GetPodsRequest{Step: "merge-k0029", Names: true}), want: 1},
		"a page of steps": {want: 20, do: func(g *gateway) (int, error) {
			page, err := g.GetSteps(ctx, &pb.GetStepsRequest{Limit: 20, Names: true})
			return len(page.GetSteps()), err
		}},
		"the dashboard's graph": {want: 40, cohorts: 3, do: func(g *gateway) (int, error) {
			graph, err := g.countGraph(ctx, &pb.GetGraphRequest{MaxSteps: 20}, nil)
			return len(graph.GetVertices()), err
		}},
		"a graph with every card open": {want: 40, cohorts: 6, do: func(g *gateway) (int, error) {
			graph, err := g.countGraph(ctx, &pb.GetGraphRequest{MaxSteps: 20, Expand: []string{"*"}, Limit: 5}, nil)
			return len(graph.GetVertices()), err
		}},
	} {
		cost := func(s *services, g *gateway, pairs int) map[string]float64 {
			visits, bytes := s.catalog.Visits()+s.roster.Visits(), s.bytes
			if got, err := read.do(g); got != read.want || err != nil {
				t.Fatalf("%s: got %d items and %v, want %d", about, got, err, read.want)
			}
			visits, bytes = s.catalog.Visits()+s.roster.Visits()-visits-read.cohorts*pairs, s.bytes-bytes
			return map[string]float64{"visits": float64(visits), "bytes": float64(bytes), "allocations": testing.AllocsPerRun(3, func() { _, _ = read.do(g) })}
		}
		atSmall, atLarge := cost(smallServices, smallGateway, small), cost(largeServices, largeGateway, large)
		t.Logf("%s: %v, and at ten times the size %v", about, atSmall, atLarge)
		for measure, little := range atSmall {
			if atLarge[measure] > 1.2*little {
				t.Errorf("%s: %v %s, but %v at ten times the size", about, little, measure, atLarge[measure])
			}
		}
	}
}

func TestASearchFetchesOnlyWhatItMayShow(t *testing.T) {
	s, g := site(300)
	for search, want := range map[string][2]int{"host-k0029-07": {2, 2}, "kind=k0029": {40, 21}, "merge-k0029": {20, 21}, "all=yes": {}, "*": {}} {
		part, err := g.excerpt(t.Context(), "", parseSearch(search))
		var got [2]int
		if part != nil {
			got = [2]int{len(part.sources), len(part.pods)}
		}
		if got != want || err != nil {
			t.Errorf("%s: got %v sources and pods of %d assignments, and %v; want %v", search, got, s.index.Size(), err, want)
		}
	}
}

func TestASearchShowsNothingOfAnotherNamespaceThroughAPodOfTheSameName(t *testing.T) {
	s, g := newServices()
	s.setStep(fixture.Step("merge").Type(apiv1.AllToOne).Takes("kind", "x").Output("out", "kind", "y").Read(), nil)
	s.index.SetSource(fixture.Source("secret", "kind", "x").Read())
	s.settle()
	copied := name{Namespace: "other", Name: sorted(s.index.Everything().Pods)[0].Name}
	s.roster.Set(copied, rollout.Step{}, nil, &podstate.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: copied.Namespace, Name: copied.Name}, Step: "merge"}, time.Now())
	if part, err := g.excerpt(t.Context(), "other", parseSearch("merge")); err != nil || len(part.pods) != 1 || len(part.sources) != 0 {
		t.Errorf("got %v and %v, want the pod alone", part, err)
	}
}

func TestTheCountsIncludeThePodsThatASampleLeavesOut(t *testing.T) {
	s, g := newServices()
	s.setStep(fixture.Step("detect").Takes("kind", "x").Read(), nil)
	for i := range 300 {
		s.index.SetSource(fixture.Source(fmt.Sprint("host-", i), "kind", "x").Read())
	}
	s.settle()
	got, err := g.countGraph(t.Context(), &pb.GetGraphRequest{}, nil)
	if diff := cmp.Diff(drawGraph(s.everything(fixture.Namespace), &pb.GetGraphRequest{}), got, protocmp.Transform()); err != nil || diff != "" {
		t.Errorf("%v (-from everything +got):\n%s", err, diff)
	}
	// The overview has looked at all, and the graph also asks for the readers of the sources that it lists.
	if visits := s.roster.Visits() - 300; visits != 2*defaultMembers {
		t.Errorf("it looked at %d pods to name %d", visits, defaultMembers)
	}
}

func TestABadPageIsRefused(t *testing.T) {
	_, g := newServices()
	for field, request := range map[string]*pb.GetPodsRequest{"limit": {Limit: -1}, "pageToken": {PageToken: "what?"}, "pageToken:": {PageToken: "_y_-"}} {
		if _, err := g.GetPods(t.Context(), request); status.Code(err) != codes.InvalidArgument || !strings.Contains(err.Error(), field) {
			t.Errorf("%v: got %v", request, err)
		}
	}
}
