package region

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// world is a region of a -> b, with simulated agents that do what they are told when they are asked to.
type world struct {
	region *apiv1.BitflowRegion
	wiring []apiv1.RegionMember
	pods   map[string]*Pod
	agents map[string]*pb.MemberReport
	now    time.Time
	// sent is every report so far, and delivered hears of each.
	sent      []message
	delivered func()
}

type message struct {
	pod    string
	report *pb.MemberReport
}

func newWorld() *world {
	w := &world{
		region: &apiv1.BitflowRegion{ObjectMeta: metav1.ObjectMeta{Name: "r", UID: "uid"}, Spec: apiv1.RegionSpec{StartStep: "a"}},
		pods:   map[string]*Pod{}, agents: map[string]*pb.MemberReport{}, now: time.Unix(1000, 0), delivered: func() {},
	}
	w.add("a")
	w.add("b", "a")
	w.settle()
	return w
}

func (w *world) add(pod string, inputs ...string) {
	member := apiv1.RegionMember{Pod: pod, Step: pod}
	for _, input := range inputs {
		member.Inputs = append(member.Inputs, apiv1.RegionInput{Source: "output." + input, Pod: input})
	}
	w.wiring = append(w.wiring, member)
	w.pods[pod], w.agents[pod] = &Pod{Address: "address-" + pod, Ready: true}, &pb.MemberReport{Instance: 1}
}

func (w *world) settle() {
	for {
		status, _ := Next(w.region, Membership{Members: w.wiring}, func(name string) Pod { return *w.pods[name] }, w.now)
		if cmp.Equal(status, w.region.Status) {
			return
		}
		w.region.Status = status
	}
}

func (w *world) deliver(m message) {
	if pod := w.pods[m.pod]; Supersedes(m.report, pod.Report, pod.Silent) {
		pod.Report, pod.Silent = m.report, false
	}
	w.settle()
}

func (w *world) say(pod string, change func(*pb.MemberReport)) {
	agent := w.agents[pod]
	change(agent)
	agent.Sequence++
	w.sent = append(w.sent, message{pod, proto.CloneOf(agent)})
	w.deliver(w.sent[len(w.sent)-1])
	w.delivered()
}

// obey has the pods, or all, follow their directives once.
func (w *world) obey(pods ...string) {
	if len(pods) == 0 {
		pods = slices.Sorted(maps.Keys(w.agents))
	}
	directives := map[string]*pb.Directive{}
	for _, pod := range pods {
		directives[pod] = Direct(w.region, pod, w.agents[pod].GetInstance())
	}
	for _, pod := range pods {
		w.say(pod, func(r *pb.MemberReport) {
			d := directives[pod]
			r.RegionUid, r.DirectiveSequence = d.GetRegionUid(), d.GetSequence()
			if e := d.GetEpoch(); e.GetNumber() > r.GetEpoch() {
				r.Epoch, r.Loaded, r.Connected, r.Saved, r.Wanted, r.Problem, r.Unreadable = e.GetNumber(), true, true, 0, 0, "", false
			} else if e.GetDraining() {
				r.Saved = e.GetCheckpoint()
			}
		})
	}
}

func (w *world) wait(d time.Duration) {
	w.now = w.now.Add(d)
	w.settle()
}

func (w *world) restart(pod string) {
	w.agents[pod] = &pb.MemberReport{Instance: w.agents[pod].GetInstance() + 1}
	w.pods[pod].Restarted = true
	w.say(pod, func(*pb.MemberReport) {})
}

func (w *world) requestReset() {
	w.region.Annotations = map[string]string{apiv1.AnnotationReset: fmt.Sprint(w.region.Status.Sequence)}
	w.settle()
}

// summary is the state, the last checkpoint that was begun, and the complete ones.
func (w *world) summary() string {
	return fmt.Sprint(w.region.Status.State, " ", w.region.Status.LastCheckpoint, " ", w.region.Status.CompleteCheckpoints)
}

type move struct {
	do   func(*world)
	want string
}

func obey(want string, pods ...string) move  { return move{func(w *world) { w.obey(pods...) }, want} }
func wait(d time.Duration, want string) move { return move{func(w *world) { w.wait(d) }, want} }
func restart(pod, want string) move          { return move{func(w *world) { w.restart(pod) }, want} }

func say(pod string, change func(*pb.MemberReport), want string) move {
	return move{func(w *world) { w.say(pod, change) }, want}
}

var (
	toProcessing   = []move{obey("Started 0 [0]"), obey("Processing 0 [0]")}
	toCheckpointed = slices.Concat(toProcessing, []move{wait(30*time.Second, "Draining 1 [0]"), obey("Processing 1 [1 0]")})
)

func after(start []move, moves ...move) []move { return slices.Concat(start, moves) }

var stories = map[string]struct {
	moves   []move
	message string
}{
	"it does not start before every member is Full": {moves: []move{
		obey("Started 0 [0]"), obey("Started 0 [0]", "a"),
		say("b", func(r *pb.MemberReport) { r.Epoch, r.Loaded = 1, true }, "Started 0 [0]"), wait(time.Hour, "Started 0 [0]"),
	}, message: "waiting for pod b to connect"},
	"it starts with a reset if a member has restarted": {moves: []move{
		restart("b", "Started 0 [0]"), obey("Resetting 0 [0]"), obey("Processing 0 [0]"),
	}},
	"a checkpoint is complete only when all have saved, and two are kept": {moves: after(toCheckpointed,
		wait(29*time.Second, "Processing 1 [1 0]"), wait(time.Second, "Draining 2 [1 0]"), obey("Draining 2 [1 0]", "a"), obey("Processing 2 [2 1]", "b"),
	)},
	"with the trigger step only a member starts a checkpoint, once": {moves: after(toProcessing,
		move{func(w *world) { w.region.Spec.Trigger = apiv1.TriggerStep; w.wait(time.Hour) }, "Processing 0 [0]"},
		say("b", func(r *pb.MemberReport) { r.Wanted = 1 }, "Draining 1 [0]"), obey("Processing 1 [1 0]"), obey("Processing 1 [1 0]"),
	)},
	"an abandoned id is never used again": {moves: after(toCheckpointed,
		wait(30*time.Second, "Draining 2 [1 0]"), obey("Draining 2 [1 0]", "a"), restart("b", "Unhealthy 2 [1 0]"),
		obey("Unhealthy 2 [1 0]", "b"), obey("Resetting 2 [1 0]", "a"), obey("Processing 2 [1 0]"),
		wait(30*time.Second, "Draining 3 [1 0]"), obey("Processing 3 [3 1]"),
	)},
	"a drain that takes too long resets": {moves: after(toProcessing,
		wait(30*time.Second, "Draining 1 [0]"), obey("Draining 1 [0]", "a"), wait(179*time.Second, "Draining 1 [0]"), wait(time.Second, "Resetting 1 [0]"),
	), message: "it waited 3m0s for pod b to save"},
	"five resets that time out fail it, until a reset is requested": {moves: after(toProcessing,
		move{(*world).requestReset, "Resetting 0 [0]"},
		wait(180*time.Second, "Resetting 0 [0]"), wait(180*time.Second, "Resetting 0 [0]"), wait(180*time.Second, "Resetting 0 [0]"),
		wait(180*time.Second, "Resetting 0 [0]"), wait(180*time.Second, "Failed 0 [0]"), obey("Failed 0 [0]"), restart("a", "Failed 0 [0]"),
		obey("Failed 0 [0]"), move{(*world).requestReset, "Resetting 0 [0]"}, obey("Processing 0 [0]"),
	)},
	"silence alone is no loss, as the gateway may be unreachable": {moves: after(toProcessing,
		move{func(w *world) { w.pods["a"].Silent = true; w.settle() }, "Processing 0 [0]"},
		move{func(w *world) { w.pods["a"].Ready = false; w.settle() }, "Unhealthy 0 [0]"},
	), message: "pod a is not Ready"},
	"a coordinator that has just started listens before it gives up": {moves: after(toProcessing,
		wait(30*time.Second, "Draining 1 [0]"),
		move{func(w *world) { w.pods["a"].Report, w.pods["b"].Report = nil, nil; w.wait(time.Hour) }, "Draining 1 [0]"},
		move{func(w *world) {
			w.agents["a"].Saved, w.agents["b"].Saved = 1, 1
			w.obey()
		}, "Processing 1 [1 0]"},
	)},
	"a newcomer waits for the end of a round, and joins at a checkpoint": {moves: after(toProcessing,
		move{func(w *world) { w.add("c", "b"); w.settle() }, "Processing 0 [0]"},
		obey("Draining 1 [0]", "c"), obey("Resetting 1 [1 0]", "a", "b"), obey("Resetting 1 [1 0]", "a", "b"), obey("Processing 1 [1 0]", "c"),
	), message: "3 pods"},
	"no checkpoint is begun while a member waits for a reader, and a newcomer does not wait for one": {moves: after(toProcessing,
		say("b", func(r *pb.MemberReport) { r.Stalled = true }, "Processing 0 [0]"), wait(time.Hour, "Processing 0 [0]"),
		move{func(w *world) { w.add("c", "b"); w.obey("c") }, "Resetting 0 [0]"},
	), message: "its members have changed"},
	"an unreadable checkpoint falls back once": {moves: after(toCheckpointed,
		move{(*world).requestReset, "Resetting 1 [1 0]"},
		say("b", func(r *pb.MemberReport) { r.Epoch, r.Problem, r.Unreadable = 2, "it is torn", true }, "Unhealthy 1 [0]"),
	), message: "pod b: it is torn; falling back from checkpoint 1 to 0"},
}

func TestStories(t *testing.T) {
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			for i, move := range story.moves {
				if move.do(w); w.summary() != move.want {
					t.Fatalf("after move %d: got %s, want %s", i+1, w.summary(), move.want)
				}
			}
			if got := Describe(w.region).GetMessage(); !strings.Contains(got, story.message) {
				t.Errorf("the message is %q, want %q in it", got, story.message)
			}
		})
	}
}

func TestRepeatedAndLateReportsChangeNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		story := stories[rapid.SampledFrom(slices.Sorted(maps.Keys(stories))).Draw(t, "story")]
		w := newWorld()
		w.delivered = func() {
			before := w.region.Status
			for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(w.sent)-1), 0, 6).Draw(t, "repeats") {
				if w.pods[w.sent[i].pod].Report != nil {
					w.deliver(w.sent[i])
				}
			}
			if diff := cmp.Diff(before, w.region.Status); diff != "" {
				t.Fatalf("the status changed:\n%s", diff)
			}
		}
		for _, move := range story.moves {
			move.do(w)
		}
	})
}

// A coordinator that has restarted cannot tell by order that a report is late.
func TestALateReportDoesNotCountEvenIfItIsTheOnlyOne(t *testing.T) {
	w := newWorld()
	for _, move := range after(toProcessing, wait(30*time.Second, ""), obey("", "b"), restart("b", ""), obey(""), obey(""), wait(30*time.Second, ""), obey("", "a")) {
		move.do(w)
	}
	for _, late := range slices.Clone(w.sent) {
		if late.pod == "b" {
			w.pods["b"].Report = nil
			if w.deliver(late); w.summary() != "Draining 2 [0]" {
				t.Fatalf("%v led to %s", late.report, w.summary())
			}
		}
	}
}

func TestAMemberLoadsWhatItCameWithUntilACheckpointIncludesIt(t *testing.T) {
	w := newWorld()
	for _, move := range stories["a newcomer waits for the end of a round, and joins at a checkpoint"].moves {
		move.do(w)
	}
	expect := func(pod string, want *pb.Epoch) {
		t.Helper()
		if got := Direct(w.region, pod, 1).GetEpoch(); !proto.Equal(got, want) {
			t.Errorf("%s is told %v, want %v", pod, got, want)
		}
	}
	fromA, fromB := []*pb.Upstream{{Source: "output.a", Address: "address-a"}}, []*pb.Upstream{{Source: "output.b", Address: "address-b"}}
	expect("b", &pb.Epoch{Number: 2, Restore: 1, Upstreams: fromA, Consumers: []string{"c/output.b"}, Open: true, Checkpoint: 1, Complete: 1})
	expect("c", &pb.Epoch{Number: 2, Restore: 1, Joining: true, Upstreams: fromB, Open: true, Checkpoint: 1, Complete: 1, Keep: 1})
	w.wait(30 * time.Second)
	w.obey()
	expect("c", &pb.Epoch{Number: 2, Restore: 2, Upstreams: fromB, Open: true, Checkpoint: 2, Complete: 2, Keep: 1})
	if epoch := Direct(w.region, "c", 2).GetEpoch(); epoch != nil {
		t.Errorf("a process that has restarted is let into %v", epoch)
	}
}

func TestTheLastResetOutlastsTheRecovery(t *testing.T) {
	recovery := []move{obey(""), obey(""), obey("")}
	noticed := say("b", func(r *pb.MemberReport) { r.Problem = "its input broke" }, "")
	for want, moves := range map[string][]move{
		"0, to 0: ":                    nil,
		"1, to 1: pod a has restarted": after([]move{restart("a", "")}, recovery...),
		"1, to 1: pod a has restarted; pod b: its input broke": after([]move{noticed, restart("a", "")}, recovery...),
		"1, to 1: a reset was requested":                       after([]move{{(*world).requestReset, ""}, wait(180*time.Second, "")}, recovery...),
		"2, to 1: pod b has restarted":                         slices.Concat([]move{restart("a", "")}, recovery, []move{restart("b", "")}, recovery),
	} {
		w := newWorld()
		for _, move := range after(toCheckpointed, moves...) {
			move.do(w)
		}
		last := Describe(w.region).GetLastReset()
		if got := fmt.Sprintf("%d, to %d: %s", last.GetNumber(), last.GetCheckpoint(), last.GetCause()); got != want || w.region.Status.State != apiv1.RegionProcessing {
			t.Errorf("got %q in state %s, want %q", got, w.region.Status.State, want)
		}
	}
}
