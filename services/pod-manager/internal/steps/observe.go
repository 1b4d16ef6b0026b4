package steps

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/hint"
	"bitflow.com/bitflow/libs/analysis/placement"
	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/render"
	"bitflow.com/bitflow/libs/analysis/rollout"
	"bitflow.com/bitflow/libs/analysis/settings"
	"bitflow.com/bitflow/libs/analysis/spec"
)

const (
	// A pod that ends is replaced after this long, doubling each time, unless it had run for a while.
	firstEnding, longestEnding = time.Second, 5 * time.Minute
	ranForAWhile               = 10 * time.Minute
)

// observe judges the named slots or, if the step or the settings have changed, all of them.
func (t *term) observe(st *step, names []string) []*slot {
	view := t.mirror.Read(st.key, names...)
	if epoch := t.epoch.Load(); view.Step != st.Spec || epoch != st.epoch {
		// With only some of its assignments, the new version could be reported Ready too early.
		view = t.mirror.ReadAll(st.key)
		names = sets.List(sets.New(names...).Union(sets.KeySet(st.slots)).Union(sets.KeySet(view.Assignments)))
		t.adopt(st, view.Step, epoch)
	}
	st.matched = view.Matched

	now := time.Now()
	slots := make([]*slot, len(names))
	for i, name := range names {
		s := st.slots[name]
		if s == nil {
			s = &slot{name: name}
			st.slots[name] = s
			st.hurry(now)
		}
		previous, inputs := s.pod, s.assignment.GetInputsDigest()
		s.assignment, s.pod, s.offer = view.Assignments[name], t.podOf(st, name), t.ledger.Offer(name)
		if previous != nil && s.pod == nil {
			st.hurry(now)
		}
		// A slot without a pod so far is new to this leader, or its pod is about to fetch its first list.
		if previous != nil && inputs != s.assignment.GetInputsDigest() {
			hint.Send(s.pod)
		}
		s.Verdict = rollout.Judge(st.Step, s.assignment, s.pod, now)
		st.follow(s, now)
		st.recount(s)
		t.wakeSlot(st, s, s.Due)
		slots[i] = s
	}
	return slots
}

func (t *term) podOf(st *step, name string) *podstate.Pod {
	if pod := t.pods.Get(st.key.Namespace, name); pod != nil && pod.Step == st.key.Name {
		return pod
	}
	return nil
}

// adopt takes on a new version of the step or of the settings. Either may have cured a refusal.
func (t *term) adopt(st *step, given *spec.Step, epoch int64) {
	if given != st.Spec {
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
	st.epoch, st.settings = epoch, t.settings.Get()
	st.Step = t.judgeBy(given, st.settings)
	st.refusals, st.retryAt, st.unreplaceable = 0, time.Time{}, ""
}

func (t *term) judgeBy(given *spec.Step, current settings.Settings) rollout.Step {
	return rollout.NewStep(given, t.installation, current)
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
		s.seated, s.foreign, s.refusals = s.State.Desired(), false, 0
	case s.State != rollout.Missing:
		s.seated, s.foreign = false, false
	case st.seats > st.Spec.MaxPods:
		s.seated = false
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
