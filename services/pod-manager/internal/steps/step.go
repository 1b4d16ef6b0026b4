package steps

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/render"
	"bitflow.com/bitflow/libs/analysis/rollout"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/podhealth"
	"bitflow.com/bitflow/libs/operator/worklist"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/services/pod-manager/internal/capacity"
)

// step is what the leader remembers about one step. Only that step's reconcile touches it.
// The sums are kept up to date slot by slot, so that no event costs a walk over all pods.
type step struct {
	key types.NamespacedName
	revision
	ref    *corev1.ObjectReference
	demand *pb.Demand
	// admittedAt is when it was last asked what admission adds to that.
	admittedAt time.Time
	matched    int

	slots    map[string]*slot
	counts   rollout.Counts
	troubles map[string]podstate.Trouble
	// degraded has what the pods say that run, but do only part of their work.
	degraded map[string]podstate.Trouble
	// allowedPods counts the slots that count against maxPods.
	allowedPods int
	// queued wait for their turn to be created, and outdated for theirs to be replaced.
	queued, outdated sets.Set[*slot]

	// refusal is set from a refused creation until the next that succeeds. Meanwhile one pod at a
	// time is tried, the probe, and none before retryAt.
	refusal  string
	refusals int
	retryAt  time.Time
	probe    *slot
	// batch is how many pods may be created at once. It doubles with each success.
	batch int
	// unreplaceable is why the API server would refuse a replacement.
	unreplaceable string

	surplus     surplus
	placeholder placeholder
	reporter
	alarm worklist.Alarm
}

func newStep(key types.NamespacedName) *step {
	return &step{
		key: key, revision: revision{epoch: -1}, batch: 1,
		slots: map[string]*slot{}, troubles: map[string]podstate.Trouble{}, degraded: map[string]podstate.Trouble{},
		queued: sets.New[*slot](), outdated: sets.New[*slot](), surplus: surplus{holding: sets.New[*slot]()},
	}
}

// slot is one pod name of a step.
type slot struct {
	observedPod
	rollout.Verdict
	// request is what the ledger is told, and answered says that the offer was made after it had heard that.
	request  request
	answered bool
	// tried is set once the request has been a reason to ask what admission adds.
	tried bool

	// missingSince is when the pod that does not exist came to be due.
	missingSince time.Time
	// allowed is set if the slot has a pod, or its turn to get one.
	allowed bool
	// replacing is set from its turn in a rollout until the new pod exists.
	replacing bool
	want      *capacity.Want
	// move is set if the pod is replaced because its source has changed.
	move bool

	// refusals counts the creations refused in a row. foreign is set while another pod has the name.
	refusals int
	foreign  bool
	// endings counts the pods in a row that ended soon after their start. The last of them, ended,
	// is replaced at retryAt.
	endings int
	ended   types.UID
	retryAt time.Time
	// deleted and forced are the pod for which that has been done.
	deleted, forced types.UID
	amended         amendment

	// counted is what the slot adds to its step's sums.
	counted        rollout.Counts
	countedAllowed bool
	alarm          worklist.Alarm
}

// request is all of a slot that the ledger's offer depends on.
type request struct {
	pod    *podstate.Pod
	demand *pb.Demand
	newPod bool
}

// recount brings the step's sums up to date with one slot.
func (st *step) recount(s *slot) {
	st.counts.Add(s.counted, -1)
	s.counted = s.counts()
	st.counts.Add(s.counted, 1)
	st.allowedPods += count(s.allowed) - count(s.countedAllowed)
	s.countedAllowed = s.allowed

	keepIf(st.queued, s, s.State == rollout.Missing && !s.allowed && !s.foreign)
	keepIf(st.outdated, s, s.State == rollout.Outdated && !s.replacing)
	keepIf(st.surplus.holding, s, st.Spec != nil && s.holdsSurplus(st.Spec.Shards))
	note(st.troubles, s.name, s.trouble())
	note(st.degraded, s.name, s.degradation())
	if st.probe == s && (s.State != rollout.Missing || !s.allowed) {
		st.probe = nil
	}
}

func (s *slot) counts() rollout.Counts {
	if !s.State.Desired() {
		return rollout.Counts{}
	}
	exists := s.pod != nil && !s.pod.Terminating()
	// A pod that never had room is no loss, or a step that outgrew its budget could not be rolled out.
	unavailable := s.replacing || s.isExpected() && !s.Available
	return rollout.Counts{
		Desired:     1,
		Waiting:     count(!exists),
		Ready:       count(exists && s.pod.Ready()),
		Updated:     count(exists && s.Cause == render.Unchanged),
		Outdated:    count(exists && s.Cause != render.Unchanged),
		Unavailable: count(unavailable),
		Stuck:       count(unavailable && s.trouble().Reason != ""),
		Full:        count(exists && s.pod.Connectivity == apiv1.ConnectivityFull),
		Partial:     count(exists && s.pod.Connectivity == apiv1.ConnectivityPartial),
		None:        count(exists && s.pod.Connectivity == apiv1.ConnectivityNone),
	}
}

// isExpected reports whether the slot has a pod, or has its turn and the room for one.
func (s *slot) isExpected() bool {
	return s.pod != nil || s.allowed && s.offer.Stage != capacity.Waiting
}

func (s *slot) trouble() podstate.Trouble {
	switch {
	case s.foreign:
		return podstate.Trouble{Reason: rollout.ReasonNameTaken, Message: "a pod that is not Bitflow's has this name; it is left alone"}
	case s.State.Desired() && s.offer.NodeLost && s.pod != nil && !s.pod.Ready() && !s.pod.Ended() && s.offer.Trouble.Reason == "":
		return podhealth.NodeLost(s.pod.Node)
	case s.Trouble.Reason != "":
		return s.Trouble
	case s.State.Desired():
		return s.offer.Trouble
	default:
		return podstate.Trouble{}
	}
}

func (s *slot) degradation() podstate.Trouble {
	if !s.State.Desired() || s.pod == nil || s.pod.Terminating() {
		return podstate.Trouble{}
	}
	return cmp.Or(s.pod.Degraded, s.Crash)
}

func note(troubles map[string]podstate.Trouble, pod string, trouble podstate.Trouble) {
	if trouble.Reason != "" {
		troubles[pod] = trouble
	} else {
		delete(troubles, pod)
	}
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

func keepIf(set sets.Set[*slot], s *slot, member bool) {
	if member {
		set.Insert(s)
	} else {
		set.Delete(s)
	}
}
