package steps

import (
	"time"

	"bitflow.com/bitflow/libs/analysis/placement"
	"bitflow.com/bitflow/libs/analysis/render"
	"bitflow.com/bitflow/libs/analysis/rollout"
)

const (
	// A pod that ends is replaced after this long, doubling each time, unless it had run for a while.
	firstEnding, longestEnding = time.Second, 5 * time.Minute
	ranForAWhile               = 10 * time.Minute
)

// adopt takes on a new version of the step or of the settings. Either may have cured a refusal.
func (st *step) adopt(v *revision) {
	if given := v.Spec; given != st.Spec {
		st.demand = nil
		if given != nil {
			st.ref = given.Ref()
		}
		if given != nil && !given.Held() {
			st.demand = placement.DemandOf(given)
		}
		for _, s := range st.slots {
			s.retryAt = time.Time{}
		}
	}
	st.revision, st.admittedAt = *v, time.Time{}
	st.refusals, st.retryAt, st.unreplaceable = 0, time.Time{}, ""
}

// judge brings the slot of one pod name up to date.
func (d *decider) judge(seen observedPod) {
	st := d.step
	s := st.slots[seen.name]
	if s == nil {
		s = &slot{}
		st.slots[seen.name] = s
		st.hurry(d.now)
	}
	previous := s.observedPod
	s.observedPod = seen
	if previous.pod != nil && s.pod == nil {
		st.hurry(d.now)
	}
	// A slot without a pod so far is new to this leader, or its pod is about to fetch its first list.
	if previous.pod != nil && previous.assignment.GetInputsDigest() != s.assignment.GetInputsDigest() {
		d.hint = append(d.hint, s.pod)
	}
	if s.pod != nil && !s.pod.RefusedSince.IsZero() && (previous.pod == nil || previous.pod.RefusedSince.IsZero()) {
		st.admittedAt = time.Time{} // Admission may have added something new.
	}
	s.Verdict = rollout.Judge(st.Step, s.assignment, s.pod, d.now)
	st.follow(s, d.now)
	d.include(s)
	d.wakeAt(s, s.Due)
}

// hurry cuts a long backoff short, as a new pod may not share the fault, and one that is gone frees quota.
func (st *step) hurry(now time.Time) {
	if soon := now.Add(firstRefusal); st.retryAt.After(soon) {
		st.retryAt = soon
	}
}

// follow updates what a slot remembers, after a new verdict.
func (st *step) follow(s *slot, now time.Time) {
	switch {
	case s.pod != nil:
		s.allowed, s.foreign, s.refusals = s.State.Desired(), false, 0
	case s.State != rollout.Missing:
		s.allowed, s.foreign = false, false
	case st.allowedPods > st.Spec.MaxPods:
		s.allowed = false
	}
	if s.State != rollout.Missing {
		s.missingSince = time.Time{}
	} else if s.missingSince.IsZero() {
		s.missingSince = now
	}
	switch s.State {
	case rollout.Outdated:
		s.move = s.Cause == render.SourceChanged
	case rollout.Leaving, rollout.Missing:
	default:
		s.replacing, s.move = false, false
	}
	if s.State == rollout.Ended && s.ended != s.pod.UID {
		if now.Sub(s.pod.CreationTimestamp.Time) > ranForAWhile {
			s.endings = 0
		}
		s.endings++
		s.ended, s.retryAt = s.pod.UID, now.Add(rollout.Backoff(s.endings, firstEnding, longestEnding))
	}
}
