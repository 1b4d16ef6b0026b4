package matcher

import (
	"context"
	"fmt"
	"slices"
	"sync"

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

// maxSingleReads is the number of claims up to which a read for each is the cheapest evidence.
const maxSingleReads = 64

// liveIndex is an index that is built from uncached reads.
type liveIndex struct {
	reader    client.Reader
	reserved  spec.Reserved
	namespace string

	mu    sync.Mutex
	index *match.Index
	// retaining is set once something was read that can keep an output without an assignment.
	retaining bool
	owed      owedOutputs
}

func (m *matcher) newLiveIndex(namespace string) *liveIndex {
	return &liveIndex{reader: m.service.Client, reserved: m.reserved, namespace: namespace, index: match.NewIndex(m.service.PodPrefix), owed: owedOutputs{}}
}

func (l *liveIndex) key(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: l.namespace, Name: name}
}

// readChains reads just the objects that the claims name, and reports whether their assignments depend on no others.
func (l *liveIndex) readChains(ctx context.Context, stepName string, claims []*pb.Claim) (enough bool, err error) {
	if err := l.getStep(ctx, stepName); err != nil {
		return false, err
	}
	if step, _ := l.index.Step(l.key(stepName)); step == nil || step.Held() {
		return true, nil // it has no assignments, whatever else exists
	} else if step.Spec.Type == apiv1.Singleton {
		return true, nil // it has its one
	}
	// Only a chain of one-to-one steps depends on objects that can be named beforehand.
	if len(claims) > maxSingleReads || slices.ContainsFunc(claims, func(claim *pb.Claim) bool { return claim.GetOrigin().GetRoot() == "" }) {
		return false, nil
	}

	steps, sources := sets.New[string](), sets.New[string]()
	for _, claim := range claims {
		steps.Insert(claim.GetOrigin().GetLineage()...)
		sources.Insert(claim.GetOrigin().GetRoot(), claim.GetSource())
	}
	l.retaining = false // the step's own linger says nothing about its inputs
	if err := worklist.Parallel(steps.Delete(stepName, "").UnsortedList(), func(name string) error { return l.getStep(ctx, name) }); err != nil {
		return false, err
	}
	if err := worklist.Parallel(sources.Delete("").UnsortedList(), func(name string) error { return l.getSource(ctx, name) }); err != nil {
		return false, err
	}
	return !l.retaining, nil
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
	steps := newStepList()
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
	l.owed.note(step, object)
	l.retaining = l.retaining || step.Held() || step.Linger > 0
}

func (l *liveIndex) addSource(object *apiv1.BitflowSource) {
	source := spec.ReadSource(object)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.index.SetSource(source)
	l.retaining = l.retaining || len(source.Problems) > 0
}
