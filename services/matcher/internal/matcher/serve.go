package matcher

import (
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/analysis/match"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

type update = pb.WatchAssignmentsResponse

func (m *matcher) WatchAssignments(request *pb.WatchAssignmentsRequest, stream pb.MatcherService_WatchAssignmentsServer) error {
	sub := &subscriber{wake: make(chan struct{}, 1)}
	if err := m.read(func() {
		sub.pending = m.index.Everything()
		m.subscribers.Insert(sub)
	}); err != nil {
		return err
	}
	subscribersGauge.Inc()
	defer func() {
		subscribersGauge.Dec()
		m.mu.Lock()
		defer m.mu.Unlock()
		m.subscribers.Delete(sub)
	}()

	for snapshot := true; ; snapshot = false {
		var next *update
		var since time.Time
		if err := m.read(func() {
			next = m.describe(sub.pending)
			since, sub.since, sub.pending = sub.since, time.Time{}, match.NewChanges()
		}); err != nil {
			return err
		}
		if snapshot || len(next.GetSteps())+len(next.GetRemovedSteps())+len(next.GetAssignments())+len(next.GetRemovedAssignments()) > 0 {
			omitLabels(next.GetAssignments(), request)
			next.Complete = true
			if !snapshot && !since.IsZero() {
				next.Changed = timestamppb.New(since)
			}
			if err := service.SendSplit(next, stream.Send); err != nil {
				return err
			}
		}
		select {
		case <-sub.wake:
		case <-stream.Context().Done():
			return stream.Context().Err()
		case <-m.service.Stopping():
			return service.ErrStopping
		}
	}
}

func (m *matcher) describe(changes match.Changes) *update {
	described := &update{}
	for key := range changes.Steps {
		if step := describeStep(m.index, key); step != nil && m.tenancy.serves(key.Namespace) {
			described.Steps = append(described.Steps, step)
		} else {
			described.RemovedSteps = append(described.RemovedSteps, &pb.Ref{Namespace: key.Namespace, Name: key.Name})
		}
	}
	for key := range changes.Pods {
		if assignment := m.index.Assignment(key.Name); assignment != nil && m.tenancy.serves(key.Namespace) {
			described.Assignments = append(described.Assignments, assignment)
		} else {
			described.RemovedAssignments = append(described.RemovedAssignments, &pb.Ref{Namespace: key.Namespace, Name: key.Name})
		}
	}
	return described
}

func omitLabels(assignments []*pb.Assignment, request *pb.WatchAssignmentsRequest) {
	for _, assignment := range assignments {
		if request.GetOmitSourceLabels() && assignment.GetSource() != nil {
			assignment.Source.Labels = nil
		}
		if request.GetOmitOutputLabels() {
			for i, output := range assignment.GetOutputs() { // These are the index's own.
				assignment.Outputs[i] = &pb.Output{Name: output.GetName(), UrlTemplate: output.GetUrlTemplate()}
			}
		}
	}
}

func describeStep(index *match.Index, key types.NamespacedName) *pb.Step {
	step, matched := index.Step(key)
	if step == nil {
		return nil
	}
	described := step.Proto()
	described.MatchedSources = int32(matched)
	return described
}
