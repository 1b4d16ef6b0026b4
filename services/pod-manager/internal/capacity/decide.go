package capacity

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/settings"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// restartTimeout is how long a restart that has not led to a Ready pod holds up the next one.
const restartTimeout = 2 * time.Minute

// decision is what to do next on one node.
type decision struct {
	// targets is the layout, by pod.
	targets map[string][]*pb.ContainerSize
	// resize is the sizes to ask for.
	resize map[*tracked][]*pb.ContainerSize
	// pending wait for their kubelet; timedOut have waited too long.
	pending, timedOut []*tracked
	// misfits could get their size only by a restart.
	misfits []*tracked
	// admit is the reservations that may be created.
	admit sets.Set[*tracked]
	// excess is by how much the layout is over the budget. Then nothing more can be admitted.
	excess budget.Size
	// due is when time alone changes the decision, if ever.
	due time.Time
}

func (d *decision) dueBy(t time.Time) {
	if d.due.IsZero() || t.Before(d.due) {
		d.due = t
	}
}

// decide moves a node towards its layout: first the pods that are too large shrink, then the
// newcomers are admitted, and when all has been quiet the pods that are too small grow.
// It changes nothing.
func decide(s *nodeState, current settings.Settings, now time.Time) decision {
	targets := make(map[string][]*pb.ContainerSize, len(s.layout.GetPods()))
	d := decision{targets: targets, resize: map[*tracked][]*pb.ContainerSize{}, admit: sets.New[*tracked]()}
	var planned budget.Size
	for _, pod := range s.layout.GetPods() {
		targets[pod.GetPod()] = pod.GetContainers()
		planned = planned.Plus(total(pod.GetContainers()))
	}
	limit, limited := budget.FromProto(s.layout.GetBudget()), s.layout.GetBudget() != nil
	d.excess = planned.Beyond(limit)

	shrinking := false
	var small []*tracked
	for _, t := range slices.SortedFunc(maps.Keys(s.residents), func(a, b *tracked) int { return cmp.Compare(a.Name, b.Name) }) {
		target := targets[t.Name]
		switch {
		case t.leaving(now):
			if t.Pod.Terminating() && now.Before(t.Pod.DeletionTimestamp.Add(overdueAfter)) {
				d.dueBy(t.Pod.DeletionTimestamp.Add(overdueAfter))
			}
		case target == nil:
		case d.shrink(t, target, now):
			shrinking = true
		case t.asked == nil && settled(t.Pod) && sizesFor(t.Pod, target, towards) != nil:
			small = append(small, t)
		}
	}

	use := s.use()
	for _, t := range inTurn(s.reserved) {
		// A replacement does not wait for its neighbours, which may be waiting to restart after it.
		ready := t.stage != taken && t.Pod == nil && (!shrinking || t.previous == s.name)
		if size := total(targets[t.Name]); ready && (!limited || use.Plus(size).Within(limit)) {
			d.admit.Insert(t)
			use = use.Plus(size)
		}
	}

	if quiet := s.changed.Add(current.Quiet); len(small) > 0 && now.Before(quiet) {
		d.dueBy(quiet)
	} else if !shrinking && len(s.reserved) == 0 {
		d.grow(small, limit.Beyond(use))
	}
	return d
}

// shrink decides about a pod that is too large or in the midst of a resize, and reports whether
// it holds more than its target.
func (d *decision) shrink(t *tracked, target []*pb.ContainerSize, now time.Time) bool {
	smaller := sizesFor(t.Pod, target, downwards)
	tooLarge := smaller != nil || !t.Pod.Use().Max(total(t.asked)).Within(total(target))
	if t.refusal != "" {
		d.dueBy(t.retryAt)
	}
	// Until the kubelet has reported on a pod, a resize could not be told from its first report.
	waits := !settled(t.Pod) || smaller != nil && t.Pod.Unreported
	deadline := cmp.Or(t.pendingSince, now).Add(applyTimeout)
	switch {
	case t.refusal != "":
		if smaller != nil {
			d.misfits = append(d.misfits, t)
		}
		return tooLarge
	case waits && !now.Before(deadline):
		d.timedOut = append(d.timedOut, t)
		if undo := sizesFor(t.Pod, target, backwards); undo != nil && t.asked == nil {
			d.resize[t] = undo
		}
		return tooLarge
	case waits:
		d.pending = append(d.pending, t)
		d.dueBy(deadline)
	}
	if smaller != nil && t.asked == nil && !t.Pod.Unreported {
		d.resize[t] = smaller
	}
	return tooLarge
}

func (d *decision) grow(small []*tracked, free budget.Size) {
	for _, t := range small {
		more := total(d.targets[t.Name]).Beyond(t.Pod.Use())
		switch {
		case !more.Within(free), t.Pod.Unreported:
		case t.refusal != "":
			d.misfits = append(d.misfits, t)
		default:
			d.resize[t], free = sizesFor(t.Pod, d.targets[t.Name], towards), free.Beyond(more)
		}
	}
}

// settled reports whether the kubelet shows the limits that the pod's spec has.
func settled(pod *podstate.Pod) bool {
	return !slices.ContainsFunc(pod.Containers, func(c podstate.Container) bool { return c.Own != nil && c.Spec.Limit != c.Applied.Limit.Max(c.Init) })
}

// direction picks a container's next resources.
type direction func(c podstate.Container, target podstate.Resources) podstate.Resources

func towards(c podstate.Container, target podstate.Resources) podstate.Resources {
	if c.Spec.Limit == target.Limit {
		return c.Spec
	}
	return target
}

func backwards(c podstate.Container, _ podstate.Resources) podstate.Resources { return c.Applied }

func downwards(c podstate.Container, target podstate.Resources) podstate.Resources {
	next := c.Spec
	for r := range next.Limit {
		if target.Limit[r] < next.Limit[r] {
			next.Limit[r], next.Request[r] = target.Limit[r], target.Request[r]
		}
	}
	return next
}

// sizesFor returns the pod's sizes after a step in that direction, or nil if they would be the same.
func sizesFor(pod *podstate.Pod, targets []*pb.ContainerSize, step direction) []*pb.ContainerSize {
	nextOf := func(c podstate.Container) (next podstate.Resources, resizable bool) {
		i := slices.IndexFunc(targets, func(size *pb.ContainerSize) bool { return size.GetName() == c.Name })
		if c.Own == nil || i < 0 {
			return c.Spec, false
		}
		return step(c, podstate.Resources{Request: budget.FromProto(targets[i].GetRequest()), Limit: budget.FromProto(targets[i].GetLimit())}), true
	}
	if !slices.ContainsFunc(pod.Containers, func(c podstate.Container) bool { next, _ := nextOf(c); return next != c.Spec }) {
		return nil
	}
	var sizes []*pb.ContainerSize
	for _, c := range pod.Containers {
		if next, resizable := nextOf(c); resizable {
			sizes = append(sizes, &pb.ContainerSize{Name: c.Name, Sidecar: c.Sidecar, Request: next.Request.Proto(), Limit: next.Limit.Proto()})
		}
	}
	return sizes
}

// nextRestart returns the misfit to restart now, if the node's last restart is over.
func nextRestart(s *nodeState, d *decision, now time.Time) *tracked {
	if len(d.misfits) == 0 {
		return nil
	}
	if i := slices.IndexFunc(d.misfits, func(t *tracked) bool { return t.restart }); i >= 0 {
		return d.misfits[i]
	}
	for t := range s.reserved {
		// A replacement that cannot be admitted is waiting for the next restart, not the reverse.
		if t.previous == s.name && (d.admit.Has(t) || t.stage == taken || t.Pod != nil) {
			return nil
		}
	}
	for t := range s.residents {
		starting := !t.Pod.Ready() && t.Pod.CreationTimestamp.Add(time.Second).After(s.restarted)
		if end := s.restarted.Add(restartTimeout); (t.leaving(now) || starting) && now.Before(end) {
			d.dueBy(end)
			return nil
		}
	}
	return d.misfits[0]
}
