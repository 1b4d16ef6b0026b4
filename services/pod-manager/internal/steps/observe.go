package steps

import (
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/render"
	"bitflow.com/bitflow/libs/analysis/rollout"
	"bitflow.com/bitflow/libs/analysis/settings"
	"bitflow.com/bitflow/libs/analysis/spec"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// observe reads the named pods from the caches or, if the step or the settings have changed, all of the step's.
func (l *leader) observe(st *step, names []string) observation {
	var seen observation
	view := l.mirror.Read(st.key, names...)
	if epoch := l.epoch.Load(); view.Step != st.Spec || epoch != st.epoch {
		// With only some of its assignments, the new version could be reported Ready too early.
		view = l.mirror.ReadAll(st.key)
		names = sets.List(sets.New(names...).Union(sets.KeySet(st.slots)).Union(sets.KeySet(view.Assignments)))
		current := l.settings.Get()
		seen.revision = &revision{l.judgeBy(view.Step, current), current, epoch}
	}
	seen.matched = view.Matched
	seen.settled = upstream{leader: l, step: st, judges: map[types.NamespacedName]rollout.Step{}}.settled
	for _, name := range names {
		seen.pods = append(seen.pods, observedPod{name, view.Assignments[name], l.podOf(st, name), l.ledger.Offer(name)})
	}
	return seen
}

func (l *leader) podOf(st *step, name string) *podstate.Pod {
	if pod := l.pods.Get(st.key.Namespace, name); pod != nil && pod.Step == st.key.Name {
		return pod
	}
	return nil
}

func (l *leader) judgeBy(given *spec.Step, current settings.Settings) rollout.Step {
	return rollout.NewStep(given, l.installation, current)
}

// upstream looks along the chains that lead to a step's pods.
type upstream struct {
	*leader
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
