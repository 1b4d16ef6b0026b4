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
	// takerDown is set while a shard that stays cannot take what they have. Their time does not run then.
	takerDown bool
}

func (s *slot) holdsSurplus(shards int) bool {
	return s.assignment != nil && int(s.assignment.GetShard()) >= shards && !s.pod.HandedOver()
}

// isTakerDown looks at every pod, but only while there are surplus shards.
func (st *step) isTakerDown() bool {
	if len(st.surplus.holding) == 0 {
		return false
	}
	for _, s := range st.slots {
		if s.assignment != nil && int(s.assignment.GetShard()) < st.Spec.Shards && (s.pod == nil || !s.pod.Ready()) {
			return true
		}
	}
	return false
}

// shardsToKeep returns status.shards, given its last value, and when time alone will change that.
func (s *surplus) shardsToKeep(step *spec.Step, last int32, now time.Time) (shards int32, due time.Time) {
	since, wanted := s.since, int32(step.Shards)
	s.since = time.Time{}
	switch {
	case step.Held():
		return last, due
	case step.Spec.Type != apiv1.AllToOne:
		return 0, due
	case last <= wanted || !step.Spec.Agent:
		return wanted, due
	case step.Spec.Suspend: // The models are in the checkpoints, and move when it resumes.
		return last, due
	}
	if since.IsZero() || s.shards != step.Shards || s.takerDown {
		since = now
	}
	s.since, s.shards = since, step.Shards
	if end := since.Add(handoverTime); len(s.holding) > 0 && now.Before(end) {
		return last, end
	}
	return wanted, due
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
