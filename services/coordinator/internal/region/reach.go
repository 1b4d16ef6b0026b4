package region

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// firstDoubt is how soon a pod's inputs are listed again. The wait doubles for as long as its assignment stays the same.
const firstDoubt = 30 * time.Second

// Reach remembers the pods downstream of a region's start step, so that a change costs no look at the
// rest of the namespace. The zero value has yet to look at all of it.
type Reach struct {
	start string
	// pods are by name. Between updates they include those that have changed, wherever they are.
	pods map[string]*reached
	// doubts are about the pods whose inputs were listed, downstream or not. They are next gone through at nextDoubt.
	doubts    map[string]doubt
	nextDoubt time.Time
}

// doubt is a list of inputs that may have come from a matcher that was behind. Nothing tells when that has caught up.
type doubt struct {
	step   string
	listed *pb.Assignment
	wait   time.Duration
	due    time.Time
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
		r.raiseDoubts(n.Now)
		if widened, err := r.prune(n); !widened {
			return err
		}
	} else {
		*r = Reach{start: start, pods: map[string]*reached{}, doubts: map[string]doubt{}}
	}
	for step, pod := range n.Pods {
		r.Changed(step, pod)
	}
	_, err := r.prune(n)
	return err
}

// noteListing has a pod's inputs listed again later, if it took the matcher to tell them.
func (r *Reach) noteListing(name string, pod *reached, now time.Time) {
	switch last := r.doubts[name]; {
	case pod.listed.GetSource() != nil:
		delete(r.doubts, name)
	case last.listed != pod.listed:
		r.doubts[name] = doubt{pod.step, pod.listed, firstDoubt, now.Add(firstDoubt)}
	case !now.Before(last.due):
		r.doubts[name] = doubt{pod.step, pod.listed, 2 * last.wait, now.Add(2 * last.wait)}
	}
}

// raiseDoubts forgets the inputs that are due to be listed again.
func (r *Reach) raiseDoubts(now time.Time) {
	if now.Before(r.nextDoubt) {
		return
	}
	r.nextDoubt = now.Add(firstDoubt / 2) // and not for each report of a member
	for name, d := range r.doubts {
		if !now.Before(d.due) {
			r.Changed(d.step, name)
			r.pods[name].listed = nil
		}
	}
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
			r.noteListing(name, pod, n.Now)
		} else if a == nil || a != pod.listed {
			delete(r.doubts, name)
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
