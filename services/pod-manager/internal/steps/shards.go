package steps

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/naming"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// handoverTime is how long surplus shards are kept at most. It is more than the others wait for one that is down.
const handoverTime = 5 * time.Minute

// surplus is the shards that a lower spec.shards has left without sources.
type surplus struct {
	// holding have yet to say that they have handed over what they had. That includes those without a pod.
	holding sets.Set[*slot]
	// since is when this leader first saw them as surplus to that many shards. The next one starts the time again.
	since  time.Time
	shards int
	// takerWasDown is set if a shard that stays could not take what they have at the last look. Their time does not run then.
	takerWasDown bool
}

// takers is how the shards that stay are doing.
type takers int

const (
	takersUp takers = iota
	takerDown
	// noTakers means that the step has no sources, and so no pods.
	noTakers
)

func (s *slot) holdsSurplus(shards int) bool {
	return s.assignment != nil && int(s.assignment.GetShard()) >= shards && !s.pod.HandedOver()
}

// takers looks at every pod, but only while there are surplus shards. One that waits for room is not down: it
// may be waiting for that of a surplus shard.
func (st *step) takers() takers {
	if st.counts.Desired == 0 {
		return noTakers
	}
	if len(st.surplus.holding) == 0 {
		return takersUp
	}
	for _, s := range st.slots {
		stays := s.assignment != nil && int(s.assignment.GetShard()) < st.Spec.Shards
		if stays && (s.pod == nil && !st.lacksRoom(s) || s.pod != nil && !s.pod.Ready()) {
			return takerDown
		}
	}
	return takersUp
}

// lacksRoom reports whether maxPods, the nodes' budgets or a quota is all that keeps a pod from being created.
func (st *step) lacksRoom(s *slot) bool {
	if st.refusal != "" {
		return exceedsQuota(st.refusal)
	}
	return !s.foreign && !s.isExpected()
}

// shardsToKeep returns status.shards, given its last value, and when time alone will change that.
func (s *surplus) shardsToKeep(step *spec.Step, others takers, last int32, now time.Time) (shards int32, due time.Time) {
	since, wanted, wasDown := s.since, int32(step.Shards), s.takerWasDown
	s.since, s.takerWasDown = time.Time{}, others == takerDown
	switch {
	case step.Held():
		return last, due
	case step.Spec.Type != apiv1.AllToOne:
		return 0, due
	case last <= wanted || !step.Spec.Agent:
		return wanted, due
	case step.Spec.Suspend, others == noTakers: // The models are in the checkpoints, and move when there are pods again.
		return last, due
	}
	if since.IsZero() || s.shards != step.Shards || wasDown || s.takerWasDown {
		since = now
	}
	s.since, s.shards = since, step.Shards
	if end := since.Add(handoverTime); len(s.holding) > 0 && now.Before(end) {
		return last, end
	}
	return wanted, due
}

// abandoned returns the surplus pods whose time has run out, given status.shards before and after a write.
func (s *surplus) abandoned(step *spec.Step, last, kept int32) (pods []string) {
	if kept >= last || step.Spec.Type != apiv1.AllToOne || !step.Spec.Agent {
		return nil
	}
	for one := range s.holding {
		pods = append(pods, one.name)
	}
	return pods
}

// selectorOf returns status.selector, given its last value.
func selectorOf(step *spec.Step, last string) string {
	switch {
	case step.Held():
		return last
	case step.Spec.Type != apiv1.AllToOne:
		return ""
	default:
		return apiv1.LabelStep + "=" + naming.LabelValue(step.Name)
	}
}

func (m *manager) LocatePeers(_ context.Context, request *pb.LocatePeersRequest) (*pb.LocatePeersResponse, error) {
	if !m.service.Ready() {
		return nil, service.ErrUnsynced
	}
	addresses := map[string]string{}
	for _, name := range request.GetPods() {
		if pod := m.pods.Get(request.GetNamespace(), name); pod.Producer() != nil && pod.Step != "" && pod.Agent {
			addresses[name] = pod.Address
		}
	}
	return &pb.LocatePeersResponse{Addresses: addresses}, nil
}
