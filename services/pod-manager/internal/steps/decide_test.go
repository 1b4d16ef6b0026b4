package steps

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"bitflow.com/bitflow/libs/analysis/installation"
	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/rollout"
	"bitflow.com/bitflow/libs/analysis/settings"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/services/pod-manager/internal/capacity"
	"bitflow.com/bitflow/tests/fixture"
)

// scene starts as a step whose pods a, b and c are as they should be. The youngest is c.
type scene struct {
	declared *fixture.StepBuilder
	seen     observation
	step     *step
	now      time.Time
}

func newScene() *scene {
	s := &scene{declared: fixture.Step("detect"), step: newStep(types.NamespacedName{Name: "detect"}), now: time.Unix(1_000_000, 0)}
	edit(func(spec *apiv1.StepSpec) { spec.Rollout.MaxUnavailable = new(intstr.FromInt32(1)) })(s)
	s.seen.settled = func(rollout.Step, *pb.Assignment) bool { return true }
	for i, name := range []string{"a", "b", "c"} {
		born := s.now.Add(time.Duration(i-5) * time.Minute)
		assignment := &pb.Assignment{Step: "detect", Pod: name, Source: &pb.Source{Name: name, Url: "tcp://192.0.2.1:1", Ready: true}}
		s.seen.pods = append(s.seen.pods, observedPod{name: name, assignment: assignment, pod: &podstate.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(born)},
			Step:       "detect", Phase: corev1.PodRunning, ReadySince: born, Fingerprint: s.seen.revision.Renderer.Fingerprint(assignment).String(),
		}})
	}
	return s
}

// decide returns the decision in words.
func (s *scene) decide() string {
	d := decide(s.step, s.seen, s.now)
	s.seen.revision = nil
	var words []string
	say := func(verb string, slots []*slot) {
		for _, slot := range slots {
			words = append(words, verb+" "+slot.name)
		}
	}
	say("ask for", slices.DeleteFunc(d.slots, func(slot *slot) bool { return !slot.request.newPod }))
	say("create", d.create)
	say("keep", d.keep)
	say("forget", d.forget)
	for _, r := range d.remove {
		words = append(words, fmt.Sprintf("remove %s (%s)", r.name, r.cause))
	}
	for _, pod := range d.hint {
		words = append(words, "hint "+pod.Name)
	}
	for slot, at := range d.wake {
		words = append(words, fmt.Sprintf("wake %s in %v", slot.name, at.Sub(s.now)))
	}
	if !d.wakeStep.IsZero() {
		words = append(words, fmt.Sprintf("wake in %v", d.wakeStep.Sub(s.now)))
	}
	return strings.Join(words, ", ")
}

type event func(*scene)

func edit(change func(*apiv1.StepSpec)) event {
	return func(s *scene) {
		s.seen.revision = &revision{Step: rollout.NewStep(s.declared.Edit(change).Read(), &installation.Installation{}, settings.Default()), settings: settings.Default()}
	}
}

// to changes the pods whose names are the letters.
func to(names string, change func(*scene, *observedPod)) event {
	return func(s *scene) {
		for _, name := range names {
			change(s, &s.seen.pods[name-'a'])
		}
	}
}

func toPod(names string, change func(*scene, *podstate.Pod)) event {
	return to(names, func(s *scene, seen *observedPod) {
		seen.pod = new(*seen.pod)
		change(s, seen.pod)
	})
}

func offered(names string, offer capacity.Offer) event {
	return to(names, func(_ *scene, seen *observedPod) { seen.offer = offer })
}

func gone(names string) event {
	return to(names, func(_ *scene, seen *observedPod) { seen.pod = nil })
}

func after(d time.Duration) event { return func(s *scene) { s.now = s.now.Add(d) } }

func image(name string) event {
	return edit(func(spec *apiv1.StepSpec) { spec.Template.Spec.Containers[0].Image = name })
}

func TestDecide(t *testing.T) {
	var (
		reserved    = capacity.Offer{Stage: capacity.Reserved}
		admitted    = capacity.Offer{Stage: capacity.Admitted}
		unassigned  = to("a", func(_ *scene, seen *observedPod) { seen.assignment = nil })
		ended       = toPod("a", func(_ *scene, pod *podstate.Pod) { pod.Phase, pod.ReadySince = corev1.PodFailed, time.Time{} })
		broken      = toPod("a", func(_ *scene, pod *podstate.Pod) { pod.ReadySince = time.Time{} })
		terminating = toPod("a", func(s *scene, pod *podstate.Pod) { pod.DeletionTimestamp = new(metav1.NewTime(s.now)) })
		turnedDown  = toPod("a", func(s *scene, pod *podstate.Pod) { pod.RefusedSince = s.now })
		lingering   = toPod("a", func(s *scene, pod *podstate.Pod) { pod.Unassigned = s.now })
		newInputs   = to("a", func(_ *scene, seen *observedPod) {
			seen.assignment = &pb.Assignment{Step: "detect", Pod: "a", Source: seen.assignment.GetSource(), InputsDigest: 1}
		})
		upstreamMoves = func(s *scene) { s.seen.settled = func(rollout.Step, *pb.Assignment) bool { return false } }
		refused       = func(s *scene) { s.step.backOff(errors.New("exceeded quota"), nil, s.now) }
		lostAfter     = settings.Default().LostAfter
	)
	// Each case is events, and after some of them the decision that is due.
	for name, story := range map[string][]any{
		"pods that are as they should be are left alone": {"", after(time.Hour), ""},
		"a missing pod is created once it is admitted": {
			gone("a"), "ask for a", offered("a", reserved), "ask for a", offered("a", admitted), "ask for a, create a",
		},
		"no more are asked for than maxPods allows": {
			gone("abc"), edit(func(spec *apiv1.StepSpec) { spec.MaxPods = new(int32(2)) }), "ask for a, ask for b",
		},
		"after a refusal one pod is tried, and only later": {
			gone("abc"), "ask for a, ask for b, ask for c", refused, "wake in 1s", after(time.Second), "ask for a", "ask for a",
		},
		"a pod without an assignment goes, and is then forgotten": {unassigned, "remove a (unassigned)", gone("a"), "forget a"},
		"one that lingers goes when its time is up": {
			func(s *scene) { s.declared.Linger("1m") }, edit(func(*apiv1.StepSpec) {}), unassigned, lingering,
			"wake a in 1m0s", after(time.Minute), "remove a (unassigned)",
		},
		"and stays if its assignment comes back":  {lingering, "keep a"},
		"a pod whose inputs change is told of it": {"", newInputs, "hint a"},
		"a rollout takes the youngest, and only once its replacement has room": {
			image("v2"), "ask for c", offered("c", capacity.Offer{Stage: capacity.Waiting}), "ask for c", offered("c", reserved), "ask for c, remove c (template)",
		},
		"room that was found for an earlier edit does not count": {
			image("v2"), "ask for c", offered("c", reserved), image("v3"), "ask for c", "ask for c, remove c (template)",
		},
		"a broken pod is replaced first, and holds up the others": {broken, image("v2"), "ask for a"},
		"a rollout waits for the one upstream":                    {upstreamMoves, image("v2"), "wake in 1s"},
		"a pod that has ended is replaced after a wait": {
			ended, "wake a in 1s", after(time.Second), "ask for a", offered("a", reserved), "ask for a, remove a (ended)",
		},
		"one that its node turns down is moved after a wait": {
			turnedDown, "wake a in 5s", after(5 * time.Second), "ask for a", offered("a", reserved), "ask for a, remove a (unschedulable)",
		},
		"one that cannot be resized is restarted": {
			offered("a", capacity.Offer{Restart: true}), "ask for a", offered("a", capacity.Offer{Restart: true, Stage: capacity.Reserved}), "ask for a, remove a (resize)",
		},
		"a deletion is forced only on a lost node": {
			terminating, fmt.Sprint("ask for a, wake a in ", lostAfter), after(lostAfter), "ask for a",
			offered("a", capacity.Offer{NodeLost: true}), "ask for a, remove a (lost-node)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene()
			for i, part := range story {
				switch part := part.(type) {
				case event:
					part(s)
				case func(*scene):
					part(s)
				default:
					if got := s.decide(); got != part {
						t.Fatalf("at item %d: got %q, want %q", i, got, part)
					}
				}
			}
		})
	}
}
