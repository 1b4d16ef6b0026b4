package steps

import (
	"context"
	"time"

	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/analysis/placement"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/services/pod-manager/internal/room"
)

const inputsTimeout = 2 * time.Second

// askForRoom tells the ledger about the slots.
func (t *term) askForRoom(ctx context.Context, st *step, slots []*slot) {
	entries := make([]room.Entry, len(slots))
	for i, s := range slots {
		if !s.request.newPod {
			s.want = nil
		} else if s.want == nil || s.assignment.GetSource() != nil {
			s.want = &room.Want{Since: s.assignment.GetSince().AsTime(), SourceNodes: t.sourceNodes(ctx, st.Spec, s.assignment), Move: s.move}
		}
		entries[i] = room.Entry{Step: st.key, Name: s.name, Pod: s.pod, Demand: st.demand, Desired: s.State.Desired(), Want: s.want}
	}
	t.ledger.Enter(entries)
	for _, s := range slots {
		s.offer = t.ledger.Offer(s.name)
		st.recount(s)
		// The ledger reports only the offers that change, and this one may hold for the new request too.
		if !s.answered && (s.offer.Stage >= room.Reserved || s.offer.NodeLost) {
			t.list.Add(st.key, s.name)
		}
	}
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

