package matcher

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/analysis/match"
	"bitflow.com/bitflow/libs/analysis/spec"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/operator/worklist"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// maxListed is the number of objects in a namespace up to which a list is over much sooner than
// the proof that the watches have caught up.
const maxListed = 500

var confirmationsCounter = service.Metrics.NewCounterVec(prometheus.CounterOpts{
	Name: "bitflow_matcher_confirmations_total", Help: "Confirmations before deletions, by their evidence: reads, watch or list.",
}, []string{"evidence"})

// ConfirmAssignments answers from the cheapest evidence that is no older than the request.
func (m *matcher) ConfirmAssignments(ctx context.Context, request *pb.ConfirmAssignmentsRequest) (*pb.ConfirmAssignmentsResponse, error) {
	if err := m.checkServed(request.GetNamespace()); err != nil {
		return nil, err
	}
	response, evidence, err := m.confirm(ctx, request)
	if err != nil {
		return nil, status.Error(codes.Unavailable, err.Error())
	}
	confirmationsCounter.WithLabelValues(evidence).Inc()
	return response, nil
}

func (m *matcher) confirm(ctx context.Context, request *pb.ConfirmAssignmentsRequest) (response *pb.ConfirmAssignmentsResponse, evidence string, err error) {
	live := m.newLiveIndex(request.GetNamespace())
	if enough, err := live.readChains(ctx, request.GetStep(), request.GetClaims()); err != nil {
		return nil, "", err
	} else if enough {
		live.index.Settle()
		return answer(live.index, live.owed, request), "reads", nil
	}

	if fresh, err := m.catchUp(ctx, request.GetNamespace()); err != nil {
		return nil, "", err
	} else if fresh {
		err = m.read(func() { response = answer(m.index, m.owed, request) })
		return response, "watch", err
	}

	live = m.newLiveIndex(request.GetNamespace())
	if err := live.listAll(ctx); err != nil {
		return nil, "", err
	}
	live.index.Settle()
	return answer(live.index, live.owed, request), "list", nil
}

// catchUp reports whether the matcher's own index has come to be as fresh as a list of the namespace would be.
func (m *matcher) catchUp(ctx context.Context, namespace string) (fresh bool, err error) {
	objects := 0
	if err := m.read(func() { objects = m.index.Objects(namespace) }); err != nil || objects <= maxListed {
		return false, err
	}
	err = worklist.Parallel(m.feeds, func(feed *service.Feed) error { return feed.CatchUp(ctx, namespace) })
	if err == nil || errors.Is(err, service.ErrBehind) { // a list would only add to the load that keeps it behind
		return err == nil, err
	}
	m.service.Log.Warn("Cannot tell whether the watches have caught up, so a whole namespace is listed", zap.String("namespace", namespace), zap.Error(err))
	return false, nil
}

func answer(index *match.Index, owed owedOutputs, request *pb.ConfirmAssignmentsRequest) *pb.ConfirmAssignmentsResponse {
	step := types.NamespacedName{Namespace: request.GetNamespace(), Name: request.GetStep()}
	lacking := sync.OnceValue(func() bool { return owed.anyLacking(index, step.Namespace) })
	response := &pb.ConfirmAssignmentsResponse{Step: describeStep(index, step)}
	for _, claim := range request.GetClaims() {
		if assignment := index.Assignment(claim.GetPod()); assignment != nil {
			response.Assignments = append(response.Assignments, assignment)
		} else if behindInvalidStep(index, step, claim, lacking) {
			response.Unknown = append(response.Unknown, claim.GetPod())
		}
	}
	return response
}

// behindInvalidStep reports whether a claim may lack its assignment only because an output of an invalid step
// was deleted. Nothing defines that output until the step is corrected, and then it is back.
func behindInvalidStep(index *match.Index, step types.NamespacedName, claim *pb.Claim, anyLacking func() bool) bool {
	if own, _ := index.Step(step); own == nil || own.Held() || own.Spec.Suspend {
		return false
	}
	if claim.GetOrigin().GetRoot() == "" { // An all-to-one pod does not record where its sources come from.
		return anyLacking()
	}
	key := func(name string) types.NamespacedName {
		return types.NamespacedName{Namespace: step.Namespace, Name: name}
	}
	invalid := func(name string) bool {
		step, _ := index.Step(key(name))
		return step != nil && step.Invalid != "" && !step.Deleting
	}
	// If that output is the pod's own source and is there, then the step no longer takes it.
	return slices.ContainsFunc(claim.GetOrigin().GetLineage(), invalid) && !invalid(index.Source(key(claim.GetSource())).GetProducer().GetStep())
}

// owedOutputs has, for each invalid step, how many outputs its ready pods should have.
type owedOutputs map[types.NamespacedName]int

func (owed owedOutputs) note(step *spec.Step, object *unstructured.Unstructured) {
	key := service.KeyOf(object)
	delete(owed, key)
	if step.Invalid != "" && !step.Deleting {
		outputs, _, _ := unstructured.NestedSlice(object.Object, "spec", "outputs")
		pods, _, _ := unstructured.NestedInt64(object.Object, "status", "readyPods")
		owed[key] = len(outputs) * int(pods)
	}
}

func (owed owedOutputs) anyLacking(index *match.Index, namespace string) bool {
	for step, outputs := range owed {
		if step.Namespace == namespace && outputs > index.Outputs(step) {
			return true
		}
	}
	return false
}
