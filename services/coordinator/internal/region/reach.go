package region

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// Reach remembers the pods downstream of a region's start step, so that a change costs no look at the
// rest of the namespace. The zero value has yet to look at all of it.
type Reach struct {
	start string
	// pods are by name. Between updates they include those that have changed, wherever they are.
	pods map[string]*reached
}

type reached struct {
	step string
	// lineage is nil for a pod that has yet to be looked at.
	lineage []string
	// sources are as of the assignment listed. Each change of them brings a new one.
	sources []*pb.Source
	listed  *pb.Assignment
}

// Changed notes that a pod's assignment, or its step, has changed.
func (r *Reach) Changed(step, pod string) {
	if r.pods != nil && r.pods[pod] == nil {
		r.pods[pod] = &reached{step: step}
	}
}

func (r *Reach) update(n *Namespace, start string) error {
	if r.start == start {
		if widened, err := r.prune(n); !widened {
			return err
		}
	} else {
		*r = Reach{start: start, pods: map[string]*reached{}}
	}
	for step, pod := range n.Pods {
		r.Changed(step, pod)
	}
	_, err := r.prune(n)
	return err
}

// prune drops the pods that are not downstream. It reports whether one has come that may have had
// readers before: the assignment of an all-to-one pod without outputs does not change with their lineage.
func (r *Reach) prune(n *Namespace) (widened bool, err error) {
	for name, pod := range r.pods {
		a, isNew := n.Assignment(pod.step, name), pod.lineage == nil
		if a != pod.listed && a != nil && n.Step(pod.step).Agent {
			if pod.sources, err = n.sourcesOf(a); err != nil {
				return widened, err
			}
			pod.listed = a
		}
		pod.lineage = n.lineageOf(a, pod.sources)
		if a == nil || !slices.Contains(pod.lineage, r.start) {
			delete(r.pods, name)
		} else if isNew && pod.step != r.start && len(a.GetOutputs()) > 0 && a.GetOrigin().GetRoot() == "" {
			widened = true // Only behind a merge can a pod's lineage change.
		}
	}
	return widened, nil
}

func (n *Namespace) sourcesOf(a *pb.Assignment) ([]*pb.Source, error) {
	switch {
	case a.GetSource() != nil:
		return []*pb.Source{a.GetSource()}, nil
	case a.GetHold() != pb.Hold_HOLD_UNSPECIFIED:
		// It reads nothing. If its sources are invalid the matcher refuses to list them, which would hold up every region.
		return nil, nil
	}
	sources, err := n.Inputs(a.GetPod())
	if err != nil {
		return nil, fmt.Errorf("list the inputs of pod %s: %w", a.GetPod(), err)
	}
	return sources, nil
}

// lineageOf returns a pod's lineage. The matcher records none for an all-to-one pod without outputs,
// as nothing inherits it, so that of its producers is added.
func (n *Namespace) lineageOf(a *pb.Assignment, sources []*pb.Source) []string {
	if a.GetSource() != nil {
		return a.GetOrigin().GetLineage()
	}
	steps := sets.New(a.GetOrigin().GetLineage()...)
	for _, source := range sources {
		steps.Insert(n.Assignment(source.GetProducer().GetStep(), source.GetProducer().GetPod()).GetOrigin().GetLineage()...)
	}
	return steps.UnsortedList()
}
