package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/analysis/placement"
	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/render"
	"bitflow.com/bitflow/libs/analysis/rollout"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
)

// Plan is what `plan -o json` prints.
type Plan struct {
	Pods []*corev1.Pod `json:"pods"`
	// Sources are the outputs, with stand-in addresses.
	Sources []*apiv1.BitflowSource `json:"sources"`
	// Shards say which pod reads which source, for the steps that have more than one.
	Shards []Shard `json:"shards,omitempty"`
	Errors []Error `json:"errors"`
}

// Changes is what `plan --live -o json` prints.
type Changes struct {
	Create  []Change `json:"create"`
	Restart []Change `json:"restart"`
	Delete  []Change `json:"delete"`
	Moves   []Move   `json:"moves,omitempty"`
	// Kept counts the pods that go on running.
	Kept   int     `json:"kept"`
	Errors []Error `json:"errors"`
}

// Change is what happens to one pod.
type Change struct {
	Namespace string `json:"namespace"`
	Pod       string `json:"pod"`
	Step      string `json:"step"`
	// Source or Group is what the pod is for, if either.
	Source string `json:"source,omitempty"`
	Group  string `json:"group,omitempty"`
	Shard  int    `json:"shard,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Error is one thing that has to change.
type Error struct {
	Object  string `json:"object"`
	Field   string `json:"field"`
	Message string `json:"message"`
}

func byName(a, b *slot) int { return cmp.Compare(a.name, b.name) }

// describe adds the pods and outputs, with the sizes and labels that they have in the end.
func (s *simulation) describe(plan *Plan) {
	for _, at := range slices.SortedFunc(maps.Values(s.slots), byName) {
		if at.pod == nil {
			continue
		}
		pod, problem := s.step(at.step).Renderer.Pod(at.assignment)
		if problem != nil {
			at.left = podstate.Trouble{Reason: rollout.ReasonUnsafeValue, Message: spec.Problems{*problem}.String()}
			continue
		}
		if at.pod.Node != "" {
			placement.Pin(pod, at.pod.Node)
			budget.Apply(pod, at.sizes)
		}
		plan.Pods, plan.Sources = append(plan.Pods, pod), append(plan.Sources, at.outputs...)
	}
	plan.Shards = s.shardsOf(s.isSharded)
	plan.Errors = append(plan.Errors, s.obstacles()...)
}

// compare adds how the pods in the end differ from those that run.
func (s *simulation) compare(changes *Changes) {
	for _, at := range slices.SortedFunc(maps.Values(s.slots), byName) {
		change := Change{
			Namespace: at.step.Namespace, Pod: at.name, Step: at.step.Name,
			Source: at.assignment.GetSource().GetName(), Group: at.assignment.GetGroup(), Shard: int(at.assignment.GetShard()),
		}
		switch ran := at.before != nil && !at.before.Terminating(); {
		case !ran && at.pod != nil && at.pod != at.before:
			changes.Create = append(changes.Create, change)
		case !ran:
		case at.pod == at.before:
			changes.Kept++
		case at.pod != nil:
			change.Reason = whyRestarted(at)
			changes.Restart = append(changes.Restart, change)
		default:
			change.Source, change.Group, change.Reason = at.before.Source, at.before.Group, whyDeleted(s.step(at.step).Spec, at.verdict)
			if shard := s.surplusShard(at); shard > 0 {
				change.Shard, change.Reason = shard, "its shard is surplus"
			}
			changes.Delete = append(changes.Delete, change)
		}
	}
	changes.Moves = s.moves()
	changes.Errors = append(changes.Errors, s.obstacles()...)
}

func whyRestarted(at *slot) string {
	switch producer := at.assignment.GetSource().GetProducer(); {
	case at.verdict.State == rollout.Ended:
		return "it has ended"
	case at.verdict.Cause == render.SourceChanged && producer != nil:
		return "its source, an output of step " + producer.GetStep() + ", changes"
	case at.verdict.Cause == render.EnvChanged:
		return "extra.env changes"
	default:
		return "its " + string(cmp.Or(at.verdict.Cause, render.SourceChanged)) + " changes"
	}
}

func whyDeleted(step *spec.Step, verdict rollout.Verdict) string {
	switch {
	case step == nil:
		return "its step is gone"
	case step.Spec.Suspend:
		return "its step is suspended"
	case verdict.State.Desired():
		return "it is due to be replaced, and spec.maxPods leaves no place for a new one"
	case verdict.State != rollout.Surplus:
		return fmt.Sprintf("it is no longer matched, and lingers for %s", step.Linger)
	default:
		return "it is no longer matched"
	}
}

// obstacles returns an error for each reason why pods of a step would not start.
func (s *simulation) obstacles() (found []Error) {
	left := map[types.NamespacedName]map[string]podstate.Trouble{}
	for _, at := range s.slots {
		if at.left.Reason != "" {
			if left[at.step] == nil {
				left[at.step] = map[string]podstate.Trouble{}
			}
			left[at.step][at.name] = at.left
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(left), func(a, b types.NamespacedName) int { return cmp.Compare(a.String(), b.String()) }) {
		for _, finding := range rollout.Findings(left[key]) {
			found = append(found, Error{objectName(apiv1.StepKind, key.Namespace, key.Name), s.fieldOf(finding), finding.String()})
		}
	}
	return found
}

// fieldOf returns the field of its step that decides a finding.
func (s *simulation) fieldOf(finding rollout.Finding) string {
	switch at := s.slots[finding.Pod]; finding.Reason {
	case rollout.ReasonMaxPods:
		return "spec.maxPods"
	case rollout.ReasonTooDeep:
		return "spec.outputs"
	case rollout.ReasonUnsafeValue:
		if problem := s.step(at.step).Renderer.Check(at.assignment); problem != nil {
			return problem.Field
		}
	}
	return "spec.template"
}
