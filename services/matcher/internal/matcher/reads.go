package matcher

import (
	"context"
	"iter"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/analysis/match"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

func (m *matcher) ListInputs(request *pb.ListInputsRequest, stream pb.MatcherService_ListInputsServer) error {
	whole, known := &pb.ListInputsResponse{}, false
	if err := m.read(func() {
		whole.Sources, known = m.index.Inputs(request.GetPod())
		whole.Shard, whole.Shards, whole.Peers = m.index.Shards(request.GetPod())
	}); err != nil {
		return err
	}
	if !known {
		return status.Errorf(codes.Unavailable, "the sources of pod %q cannot be told while its step or its source is invalid", request.GetPod())
	}
	return service.SendSplit(whole, stream.Send)
}

func (m *matcher) ListMatches(request *pb.ListMatchesRequest, stream pb.MatcherService_ListMatchesServer) error {
	whole := &pb.ListMatchesResponse{}
	if err := m.read(func() {
		namespace := request.GetNamespace()
		for _, key := range m.index.Steps(namespace) {
			if m.tenancy.rival(key.Namespace) == "" {
				whole.Steps = append(whole.Steps, m.catalog.Step(key))
			}
		}
		whole.Matches = m.ours(m.index.Matches(namespace))
		if request.GetAll() {
			whole.Planned, whole.Kept = m.ours(m.index.Planned(namespace)), m.ours(m.index.Kept(namespace))
		}
	}); err != nil {
		return err
	}
	return service.SendSplit(whole, stream.Send)
}

func (m *matcher) ours(matches iter.Seq[*pb.Match]) []*pb.Match {
	return slices.DeleteFunc(slices.Collect(matches), func(match *pb.Match) bool { return m.tenancy.rival(match.GetSource().GetNamespace()) != "" })
}

func (m *matcher) GetSource(_ context.Context, request *pb.GetSourceRequest) (*pb.GetSourceResponse, error) {
	key, response := request.GetSource(), &pb.GetSourceResponse{}
	if err := m.readIn(key, func(key types.NamespacedName) {
		response.Source, response.Consumed = m.index.Source(key), m.index.Consumed(key)
	}); err != nil {
		return nil, err
	}
	if response.GetSource() == nil {
		return nil, status.Errorf(codes.NotFound, "there is no source %.300q in namespace %.80q", key.GetName(), key.GetNamespace())
	}
	return response, nil
}

func (m *matcher) ExplainMatch(_ context.Context, request *pb.ExplainMatchRequest) (*pb.ExplainMatchResponse, error) {
	var question match.Question
	var step *pb.Step
	var missing error
	if err := m.readIn(request.GetStep(), func(key types.NamespacedName) {
		question, missing = m.index.Ask(key, request.GetSource())
		step = m.catalog.Step(key)
	}); err != nil {
		return nil, err
	}
	if missing != nil {
		return nil, status.Error(codes.NotFound, missing.Error())
	}
	response := question()
	response.Step = step
	return response, nil
}

// readIn is read, for an object in a namespace that has to be ours.
func (m *matcher) readIn(object *pb.Ref, look func(types.NamespacedName)) error {
	if err := m.checkServed(object.GetNamespace()); err != nil {
		return err
	}
	return m.read(func() { look(types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}) })
}

func (m *matcher) checkServed(namespace string) error {
	if served := m.service.WatchNamespace; served != "" && served != namespace {
		return status.Errorf(codes.FailedPrecondition, "this installation serves namespace %q, not %.80q", served, namespace)
	}
	if rival := m.tenancy.rival(namespace); rival != "" {
		return status.Errorf(codes.FailedPrecondition, "installation %s serves namespace %q", rival, namespace)
	}
	return nil
}

func progressOf(step *unstructured.Unstructured) *pb.Progress {
	var reported apiv1.StepStatus
	spec.Decode("status", step.Object["status"], &reported) // one that cannot be read has no conditions
	ready := meta.FindStatusCondition(reported.Conditions, apiv1.ConditionReady)
	if ready == nil || reported.ObservedGeneration != step.GetGeneration() {
		return nil
	}
	progress := &pb.Progress{
		MatchedSources: reported.MatchedSources, DesiredPods: reported.DesiredPods, ReadyPods: reported.ReadyPods,
		UpdatedPods: reported.UpdatedPods, WaitingPods: reported.WaitingPods,
		Ready: ready.Status == metav1.ConditionTrue, Progressing: meta.IsStatusConditionTrue(reported.Conditions, apiv1.ConditionProgressing),
		Reason: ready.Reason, Message: ready.Message,
	}
	for _, waiting := range reported.WaitingReasons {
		progress.WaitingReasons = append(progress.WaitingReasons, &pb.WaitingReason{Reason: waiting.Reason, Message: waiting.Message, Pods: waiting.Pods})
	}
	if degraded := meta.FindStatusCondition(reported.Conditions, apiv1.ConditionDegraded); degraded != nil && degraded.Status == metav1.ConditionTrue {
		progress.DegradedReason, progress.DegradedMessage = degraded.Reason, degraded.Message
	}
	if counts := reported.Connectivity; counts != nil {
		progress.Connectivity = &pb.ConnectivityCounts{Full: counts.Full, Partial: counts.Partial, None: counts.None}
	}
	return progress
}
