package steps

import (
	"time"

	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/rollout"
	"bitflow.com/bitflow/libs/analysis/settings"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/services/pod-manager/internal/capacity"
)

// A pod that its node turns down is moved after this long, doubling with each node. The first wait
// lets pass the taint that a node has for a moment when it joins.
const firstMove, longestMove = 5 * time.Second, 5 * time.Minute

// observation is what the caches and the ledger show of a step, and of some of its pods.
type observation struct {
	// revision is set if the step or the settings have changed. All pods are then observed.
	revision *revision
	matched  int
	pods     []observedPod
	// settled reports whether an assignment's URL is there to stay.
	settled func(rollout.Step, *pb.Assignment) bool
}

// revision is a step, with the settings that it is rendered by.
type revision struct {
	rollout.Step
	settings settings.Settings
	epoch    int64
}

// observedPod is one pod name. It may lack its assignment, its pod or both.
type observedPod struct {
	name       string
	assignment *pb.Assignment
	pod        *podstate.Pod
	offer      capacity.Offer
}

// decision is all that follows from an observation.
type decision struct {
	// slots are those that were looked at. The ledger is to be told of their requests.
	slots  []*slot
	create []*slot
	remove []removal
	// keep have their assignment back, and are to linger no longer.
	keep []*slot
	// amend are to get their owner, or other annotations.
	amend []*slot
	// hint are to fetch their lists of sources again.
	hint []*podstate.Pod
	// forget have no pod, and need none.
	forget []*slot
	// These say when time alone changes the decision.
	wake     map[*slot]time.Time
	wakeStep time.Time
}

// decide works out what to do about a step's pods. It does no I/O and reads no clock, so the same
// observations always give the same decisions. It updates what is remembered of the step in place,
// since a copy for each event would cost a walk over all its pods.
func decide(st *step, seen observation, now time.Time) *decision {
	d := &decider{step: st, now: now, settled: seen.settled, included: map[*slot]bool{}, decision: decision{wake: map[*slot]time.Time{}}}
	if seen.revision != nil {
		st.adopt(seen.revision)
	}
	st.matched = seen.matched
	for _, pod := range seen.pods {
		d.judge(pod)
	}
	d.takeTurns()
	for _, s := range d.slots {
		// Room for a replacement is asked for before the old pod is deleted, so no running pod is given up for one that would fit nowhere.
		next := request{s.pod, st.demand, d.needsNewPod(s)}
		s.answered, s.request = next == s.request, next
		d.chooseWrite(s)
	}
	return &d.decision
}

// decider is one call of decide.
type decider struct {
	decision
	step     *step
	now      time.Time
	settled  func(rollout.Step, *pb.Assignment) bool
	included map[*slot]bool
}

func (d *decider) include(s *slot) {
	d.step.recount(s)
	if !d.included[s] {
		d.included[s], d.slots = true, append(d.slots, s)
	}
}

func (d *decider) needsNewPod(s *slot) bool {
	switch s.State {
	case rollout.Missing:
		return s.allowed
	case rollout.Leaving:
		return true
	case rollout.Outdated:
		return s.replacing
	case rollout.Ended:
		return d.isTime(s, s.retryAt)
	case rollout.Current:
		if s.assignment.GetHold() != pb.Hold_HOLD_UNSPECIFIED {
			return false
		}
		refused := s.pod.RefusedSince
		return s.offer.Restart || !refused.IsZero() && d.isTime(s, refused.Add(rollout.Backoff(s.offer.Refusals, firstMove, longestMove)))
	default:
		return false
	}
}

func (d *decider) chooseWrite(s *slot) {
	switch cause := d.removalCause(s); {
	case cause != "":
		d.remove = append(d.remove, removal{s, cause})
	case s.State == rollout.Missing && (s.foreign || s.hasCapacity(capacity.Admitted)):
		d.create = append(d.create, s)
	case s.assignment != nil && s.pod != nil && !s.pod.Terminating() && !s.pod.Unassigned.IsZero():
		d.keep = append(d.keep, s)
	case d.step.needsAmending(s):
		d.amend = append(d.amend, s)
	case s.State == rollout.Vacant:
		delete(d.step.slots, s.name)
		d.forget = append(d.forget, s)
	}
}

func (d *decider) removalCause(s *slot) cause {
	switch {
	case s.pod == nil:
		return ""
	case s.pod.Terminating():
		// Its name is needed, and no kubelet is left to report that it has stopped.
		if s.State == rollout.Leaving && s.forced != s.pod.UID &&
			d.isTime(s, s.pod.DeletionTimestamp.Add(d.step.settings.LostAfter)) && s.offer.NodeLost {
			return causeLost
		}
		return ""
	case s.deleted == s.pod.UID:
		return ""
	case s.State == rollout.Surplus, s.State == rollout.Unassigned:
		return causeUnassigned
	case !s.hasCapacity(capacity.Reserved):
		return ""
	case s.State == rollout.Outdated:
		return cause(s.Cause)
	case s.State == rollout.Ended:
		return causeEnded
	case s.offer.Restart:
		return causeResize
	default:
		return causeUnschedulable
	}
}

// hasCapacity reports whether the request for a new pod has got that far.
func (s *slot) hasCapacity(stage capacity.Stage) bool {
	return s.request.newPod && s.answered && s.offer.Stage >= stage
}

// isTime reports whether the time has come, and otherwise has the slot looked at again then.
func (d *decider) isTime(s *slot, at time.Time) bool {
	if d.now.Before(at) {
		d.wakeAt(s, at)
	}
	return !d.now.Before(at)
}

func (d *decider) wakeAt(s *slot, at time.Time) {
	if !at.IsZero() {
		d.wake[s] = earliest(d.wake[s], at)
	}
}

// earliest passes over a first time that is zero.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || b.Before(a) {
		return b
	}
	return a
}
