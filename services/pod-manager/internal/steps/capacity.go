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
	"bitflow.com/bitflow/services/pod-manager/internal/capacity"
)

const inputsTimeout = 2 * time.Second

// requestCapacity tells the ledger about the slots.
func (l *leader) requestCapacity(ctx context.Context, st *step, slots []*slot) {
	entries := make([]capacity.Entry, len(slots))
	for i, s := range slots {
		if !s.request.newPod {
			s.want = nil
		} else if s.want == nil || s.assignment.GetSource() != nil {
			s.want = &capacity.Want{Since: s.assignment.GetSince().AsTime(), SourceNodes: l.sourceNodes(ctx, st.Spec, s.assignment), Move: s.move}
		}
		entries[i] = capacity.Entry{Step: st.key, Name: s.name, Pod: s.pod, Demand: st.demand, Desired: s.State.Desired(), Want: s.want}
	}
	l.ledger.Enter(entries)
	for _, s := range slots {
		s.offer = l.ledger.Offer(s.name)
		st.recount(s)
		// The ledger reports only the offers that change, and this one may hold for the new request too.
		if !s.answered && (s.offer.Stage >= capacity.Reserved || s.offer.NodeLost) {
			l.list.Add(st.key, s.name)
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
