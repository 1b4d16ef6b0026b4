package matcher

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/analysis/match"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/operator/worklist"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// listAbove is the number of claims from which one list is cheaper than a read for each.
const listAbove = 64

// ConfirmAssignments builds an index of its own from uncached reads. No comparison of versions
// could show that the cached one is fresh: deleting the newest object lowers the highest version.
func (m *matcher) ConfirmAssignments(ctx context.Context, request *pb.ConfirmAssignmentsRequest) (*pb.ConfirmAssignmentsResponse, error) {
	if err := m.checkServed(request.GetNamespace()); err != nil {
		return nil, err
	}
	live := &liveIndex{reader: m.service.Client, reserved: m.reserved, namespace: request.GetNamespace(), podPrefix: m.service.PodPrefix}
	if err := live.load(ctx, request.GetStep(), request.GetClaims()); err != nil {
		return nil, status.Error(codes.Unavailable, err.Error())
	}
	live.index.Settle()

	response := &pb.ConfirmAssignmentsResponse{Step: describeStep(live.index, live.key(request.GetStep()))}
	for _, claim := range request.GetClaims() {
		if assignment := live.index.Assignment(claim.GetPod()); assignment != nil {
			response.Assignments = append(response.Assignments, assignment)
		} else if live.behindInvalidStep(request.GetStep(), claim) {
			response.Unknown = append(response.Unknown, claim.GetPod())
		}
	}
	return response, nil
}

// behindInvalidStep reports whether a claim may lack its assignment only because an output of an invalid step
// was deleted. Nothing defines that output until the step is corrected, and then it is back.
func (l *liveIndex) behindInvalidStep(name string, claim *pb.Claim) bool {
	if own, _ := l.index.Step(l.key(name)); own == nil || own.Held() || own.Spec.Suspend {
		return false
	}
	if claim.GetOrigin().GetRoot() == "" { // An all-to-one pod does not record where its sources come from.
		return slices.ContainsFunc(slices.Collect(maps.Values(l.lacking)), func(outputs int) bool { return outputs > 0 })
	}
	invalid := func(name string) bool {
		step, _ := l.index.Step(l.key(name))
		return step != nil && step.Invalid != "" && !step.Deleting
	}
	// If that output is the pod's own source and is there, then the step no longer takes it.
	return slices.ContainsFunc(claim.GetOrigin().GetLineage(), invalid) && !invalid(l.index.Source(l.key(claim.GetSource())).GetProducer().GetStep())
}

// liveIndex is an index of just those objects that some assignments depend on.
type liveIndex struct {
	reader    client.Reader
	reserved  spec.Reserved
	namespace string
	podPrefix string

	mu    sync.Mutex
	index *match.Index
	// retaining is set once something was read that can keep an output without an assignment.
	retaining bool
	// lacking is, by step, how many outputs an invalid one should have beyond those that were read.
	lacking map[string]int
}

func (l *liveIndex) key(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: l.namespace, Name: name}
}

func (l *liveIndex) load(ctx context.Context, stepName string, claims []*pb.Claim) error {
	l.index, l.lacking = match.NewIndex(l.podPrefix), map[string]int{}
	if err := l.getStep(ctx, stepName); err != nil {
		return err
	}
	if step, _ := l.index.Step(l.key(stepName)); step == nil || step.Held() {
		return nil // it has no assignments, whatever else exists
	}
	// Only a chain of one-to-one steps depends on objects that can be named beforehand.
	if len(claims) > listAbove || slices.ContainsFunc(claims, func(claim *pb.Claim) bool { return claim.GetOrigin().GetRoot() == "" }) {
		return l.listAll(ctx)
	}

	steps, sources := sets.New[string](), sets.New[string]()
	for _, claim := range claims {
		steps.Insert(claim.GetOrigin().GetLineage()...)
		sources.Insert(claim.GetOrigin().GetRoot(), claim.GetSource())
	}
	l.retaining = false // the step's own linger says nothing about its inputs
	if err := worklist.Parallel(steps.Delete(stepName, "").UnsortedList(), func(name string) error { return l.getStep(ctx, name) }); err != nil {
		return err
	}
	if err := worklist.Parallel(sources.Delete("").UnsortedList(), func(name string) error { return l.getSource(ctx, name) }); err != nil {
		return err
	}
	if l.retaining {
		return l.listAll(ctx)
	}
	return nil
}

func (l *liveIndex) getStep(ctx context.Context, name string) error {
	object := newStep()
	if err := l.reader.Get(ctx, l.key(name), object); apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("read step %q: %w", name, err)
	}
	l.addStep(object)
	return nil
}

func (l *liveIndex) getSource(ctx context.Context, name string) error {
	object := &apiv1.BitflowSource{}
	if err := l.reader.Get(ctx, l.key(name), object); apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("read source %q: %w", name, err)
	}
	l.addSource(object)
	return nil
}

func (l *liveIndex) listAll(ctx context.Context) error {
	l.index, l.lacking = match.NewIndex(l.podPrefix), map[string]int{}
	steps := &unstructured.UnstructuredList{}
	steps.SetGroupVersionKind(apiv1.GroupVersion.WithKind(apiv1.StepKind + "List"))
	if err := service.ListPages(ctx, l.reader, steps, func() {
		for i := range steps.Items {
			l.addStep(&steps.Items[i])
		}
	}, client.InNamespace(l.namespace)); err != nil {
		return fmt.Errorf("list steps: %w", err)
	}
	sources := &apiv1.BitflowSourceList{}
	if err := service.ListPages(ctx, l.reader, sources, func() {
		for i := range sources.Items {
			l.addSource(&sources.Items[i])
		}
	}, client.InNamespace(l.namespace)); err != nil {
		return fmt.Errorf("list sources: %w", err)
	}
	return nil
}

func (l *liveIndex) addStep(object *unstructured.Unstructured) {
	step, _ := l.reserved.ReadStep(object)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.index.SetStep(step)
	if step.Invalid != "" && !step.Deleting {
		outputs, _, _ := unstructured.NestedSlice(object.Object, "spec", "outputs")
		pods, _, _ := unstructured.NestedInt64(object.Object, "status", "readyPods")
		l.lacking[step.Name] += len(outputs) * int(pods)
	}
	l.retaining = l.retaining || step.Held() || step.Linger > 0
}

func (l *liveIndex) addSource(object *apiv1.BitflowSource) {
	source := spec.ReadSource(object)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.index.SetSource(source)
	l.lacking[source.Producer.GetStep()]--
	l.retaining = l.retaining || len(source.Problems) > 0
}
