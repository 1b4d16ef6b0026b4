package steps

import (
	"context"
	"time"

	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/analysis/placement"
	"bitflow.com/bitflow/libs/analysis/rollout"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/services/pod-manager/internal/room"
)

const (
	// A pod that its node turns down is moved after this long, doubling with each node. The first wait
	// lets pass the taint that a node has for a moment when it joins.
	firstMove, longestMove = 5 * time.Second, 5 * time.Minute

	inputsTimeout = 2 * time.Second
)

// askForRoom tells the ledger about the slots. Room for a replacement is asked for before the old
// pod is deleted, so no running pod is given up for one that would fit nowhere.
func (t *term) askForRoom(ctx context.Context, st *step, slots []*slot) {
	now := time.Now()
	entries := make([]room.Entry, len(slots))
	for i, s := range slots {
		if !t.needsRoom(st, s, now) {
			s.want = nil
		} else if s.want == nil || s.assignment.GetSource() != nil {
			s.want = &room.Want{Since: s.assignment.GetSince().AsTime(), SourceNodes: t.sourceNodes(ctx, st.Spec, s.assignment), Move: s.move}
		}
		entries[i] = room.Entry{
			Step: st.key, Name: s.name, Pod: s.pod, Demand: st.demand, Desired: s.State.Desired(), Want: s.want,
		}
	}
	t.ledger.Enter(entries)
	for _, s := range slots {
		s.offer = t.ledger.Offer(s.name)
		st.recount(s)
	}
}

func (t *term) needsRoom(st *step, s *slot, now time.Time) bool {
	switch s.State {
	case rollout.Missing:
		return s.seated
	case rollout.Leaving:
		return true
	case rollout.Outdated:
		return s.replacing
	case rollout.Ended:
		return t.isTime(st, s, s.retryAt, now)
	case rollout.Current:
		if s.assignment.GetHold() != pb.Hold_HOLD_UNSPECIFIED {
			return false
		}
		refused := s.pod.RefusedSince
		return s.offer.Restart || !refused.IsZero() && t.isTime(st, s, refused.Add(rollout.Backoff(s.offer.Refusals, firstMove, longestMove)), now)
	default:
		return false
	}
}

// isTime reports whether the time has come, and otherwise has the slot looked at again then.
func (t *term) isTime(st *step, s *slot, at, now time.Time) bool {
	if now.Before(at) {
		t.wakeSlot(st, s, at)
	}
	return !now.Before(at)
}

func (m *manager) sourceNodes(ctx context.Context, step *spec.Step, assignment *pb.Assignment) []string {
	sources := []*pb.Source{assignment.GetSource()}
	if step.Spec.Type == apiv1.AllToOne {
		ctx, cancel := context.WithTimeout(ctx, inputsTimeout)
		defer cancel()
		inputs, err := service.Collect(m.mirror.Matcher.ListInputs(ctx, &pb.ListInputsRequest{Pod: assignment.GetPod()}))
		if err != nil {
			m.service.Log.Warn("Placing a pod without knowing where its sources are", zap.String("pod", assignment.GetPod()), zap.Error(err))
		}
		sources = inputs.GetSources()
	}
	return placement.SourceNodes(sources, m.settings.Get().SourceNodeLabel)
}

// work is the writes that some slots call for.
type work struct {
	create []*slot
	remove []removal
	// keep have their assignment back, and are to linger no longer.
	keep []*slot
}

func (t *term) plan(st *step, slots []*slot) work {
	var w work
	now, seen := time.Now(), map[*slot]bool{}
	for _, s := range slots {
		if seen[s] {
			continue
		}
		seen[s] = true
		if cause := t.removalCause(st, s, now); cause != "" {
			w.remove = append(w.remove, removal{s, cause})
		} else if s.State == rollout.Missing && (s.foreign || s.want != nil && s.offer.Stage == room.Admitted) {
			w.create = append(w.create, s)
		} else if s.assignment != nil && s.pod != nil && !s.pod.Terminating() && !s.pod.Unassigned.IsZero() {
			w.keep = append(w.keep, s)
		}
	}
	return w
}

func (t *term) removalCause(st *step, s *slot, now time.Time) cause {
	switch {
	case s.pod == nil:
		return ""
	case s.pod.Terminating():
		// Its name is needed, and no kubelet is left to report that it has stopped.
		if s.State == rollout.Leaving && s.forced != s.pod.UID &&
			t.isTime(st, s, s.pod.DeletionTimestamp.Add(st.settings.LostAfter), now) && s.offer.NodeLost {
			return causeLost
		}
		return ""
	case s.deleted == s.pod.UID:
		return ""
	case s.State == rollout.Surplus, s.State == rollout.Unassigned:
		return causeUnassigned
	case s.want == nil || s.offer.Stage < room.Reserved:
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
