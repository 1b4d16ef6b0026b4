package steps

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/analysis/render"
	"bitflow.com/bitflow/libs/analysis/rollout"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// upstreamPoll is how often a rollout looks at the one upstream that it waits for.
const upstreamPoll = time.Second

// takeTurns lets as many slots go ahead as maxPods, the backoff and maxUnavailable allow, and returns them.
func (t *term) takeTurns(st *step) []*slot {
	if st.Renderer == nil {
		return nil
	}
	now := time.Now()
	var chosen []*slot
	for _, next := range t.nextToCreate(st, now) {
		s := st.slots[next.Name]
		if s.seated = true; st.refusal != "" {
			st.probe = s
		}
		st.recount(s)
		chosen = append(chosen, s)
	}
	for _, next := range t.nextToReplace(st, now) {
		s := st.slots[next.Name]
		s.replacing = true
		st.recount(s)
		chosen = append(chosen, s)
	}
	return chosen
}

func (t *term) nextToCreate(st *step, now time.Time) []rollout.Candidate {
	free := st.Spec.MaxPods - st.seats
	if len(st.unseated) == 0 || free <= 0 {
		return nil
	}
	if st.refusal != "" {
		if now.Before(st.retryAt) {
			t.wakeStep(st, st.retryAt)
			return nil
		}
		free = count(st.probe == nil)
	}
	var candidates []rollout.Candidate
	for s := range st.unseated {
		candidates = append(candidates, rollout.Candidate{Name: s.name, Since: s.assignment.GetSince().AsTime(), Failures: s.refusals})
	}
	return rollout.NextToCreate(candidates, free)
}

func (t *term) nextToReplace(st *step, now time.Time) []rollout.Candidate {
	if len(st.outdated) == 0 {
		return nil
	}
	allowance := st.Spec.MaxUnavailable(st.counts.Desired) - st.counts.Unavailable
	upstream := upstream{term: t, judges: map[types.NamespacedName]rollout.Step{}, step: st}
	var candidates []rollout.Candidate
	for s := range st.outdated {
		if s.Available && allowance <= 0 {
			continue
		}
		if !upstream.settled(st.Step, s.assignment) {
			t.wakeStep(st, now.Add(upstreamPoll))
			continue
		}
		candidates = append(candidates, rollout.Candidate{Name: s.name, Since: s.pod.CreationTimestamp.Time, Available: s.Available})
	}
	return rollout.NextToReplace(candidates, allowance)
}

// upstream looks along the chains that lead to a step's pods.
type upstream struct {
	*term
	step   *step
	judges map[types.NamespacedName]rollout.Step
}

// settled reports whether the assignment's URL is there to stay. A pod that was replaced before
// its producer would get an address that is about to change, and be replaced a second time.
func (u upstream) settled(by rollout.Step, assignment *pb.Assignment) bool {
	producer := assignment.GetSource().GetProducer()
	if producer == nil || by.Spec.Spec.FollowSource {
		return true
	}
	pod := u.pods.Get(assignment.GetNamespace(), producer.GetPod())
	if pod.Producer() == nil || string(pod.UID) != producer.GetPodUid() {
		return false
	}
	view := u.mirror.Read(pod.StepKey(), pod.Name)
	judge, known := u.judges[pod.StepKey()]
	if !known {
		judge = u.judgeBy(view.Step, u.step.settings)
		u.judges[pod.StepKey()] = judge
	}
	above := view.Assignments[pod.Name]
	if above == nil || judge.Renderer == nil {
		return true // nothing is going to replace it
	}
	return judge.Renderer.Changed(pod.Fingerprint, above) == render.Unchanged && u.settled(judge, above)
}
