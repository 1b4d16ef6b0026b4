package steps

import (
	"time"

	"bitflow.com/bitflow/libs/analysis/rollout"
)

// upstreamPoll is how often a rollout looks at the one upstream that it waits for.
const upstreamPoll = time.Second

// takeTurns lets as many slots go ahead as maxPods, the backoff and maxUnavailable allow.
func (d *decider) takeTurns() {
	st := d.step
	if st.Renderer == nil {
		return
	}
	for _, next := range d.nextToCreate() {
		s := st.slots[next.Name]
		s.allowed = true
		if st.refusal != "" {
			st.probe = s
		}
		d.include(s)
	}
	for _, next := range d.nextToReplace() {
		s := st.slots[next.Name]
		s.replacing = true
		d.include(s)
	}
}

func (d *decider) nextToCreate() []rollout.Candidate {
	st := d.step
	free := st.Spec.MaxPods - st.allowedPods
	if len(st.queued) == 0 || free <= 0 {
		return nil
	}
	if st.refusal != "" {
		if d.now.Before(st.retryAt) {
			d.wakeStep = earliest(d.wakeStep, st.retryAt)
			return nil
		}
		free = count(st.probe == nil)
	}
	var candidates []rollout.Candidate
	for s := range st.queued {
		candidates = append(candidates, rollout.Candidate{
			Name: s.name, Since: s.assignment.GetSince().AsTime(), Shard: s.assignment.GetShard(), Failures: s.refusals,
		})
	}
	return rollout.NextToCreate(candidates, free)
}

func (d *decider) nextToReplace() []rollout.Candidate {
	st := d.step
	if len(st.outdated) == 0 {
		return nil
	}
	allowance := st.Spec.MaxUnavailable(st.counts.Desired) - st.counts.Unavailable
	var candidates []rollout.Candidate
	for s := range st.outdated {
		if s.Available && allowance <= 0 {
			continue
		}
		if !d.settled(st.Step, s.assignment) {
			d.wakeStep = earliest(d.wakeStep, d.now.Add(upstreamPoll))
			continue
		}
		candidates = append(candidates, rollout.Candidate{Name: s.name, Since: s.pod.CreationTimestamp.Time, Available: s.Available})
	}
	return rollout.NextToReplace(candidates, allowance)
}
