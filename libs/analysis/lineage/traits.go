// Package lineage decides what an output inherits from its inputs, and what its source looks like.
package lineage

import (
	"maps"
	"slices"
	"strconv"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/naming"
)

// Traits are what a source passes on. They are never changed in place.
type Traits struct {
	Labels map[string]string
	// Steps are all the steps upstream, sorted. Labels cannot stand in for them, since an
	// all-to-one step drops the labels in which its inputs differ.
	Steps []string
	Depth int
}

// Equal reports whether both say the same.
func (t Traits) Equal(other Traits) bool {
	return t.Depth == other.Depth && slices.Equal(t.Steps, other.Steps) && maps.Equal(t.Labels, other.Labels)
}

// Passed reports whether the data has been through the step, which then must not take it again.
func (t Traits) Passed(step string) bool {
	return len(t.Steps) > 0 && (slices.Contains(t.Steps, step) || slices.Contains(t.Steps, naming.LabelValue(step)))
}

// With returns the steps upstream, and this one.
func (t Traits) With(step string) []string {
	return union(t.Steps, []string{step})
}

// Output returns the traits of one output of a pod whose inputs have the traits t.
func (t Traits) Output(step string, stepType apiv1.StepType, pod string, own map[string]string) Traits {
	output := Traits{Labels: make(map[string]string, len(t.Labels)+len(own)+5), Steps: t.With(step), Depth: t.Depth + 1}
	depth := strconv.Itoa(output.Depth)
	maps.Copy(output.Labels, t.Labels)
	maps.Copy(output.Labels, own)
	output.Labels[apiv1.LabelStep] = naming.LabelValue(step)
	output.Labels[apiv1.LabelType] = string(stepType)
	output.Labels[apiv1.LabelPod] = pod
	output.Labels[apiv1.LabelDepth] = depth
	output.Labels[apiv1.LabelStagePrefix+depth] = naming.LabelValue(step)
	return output
}

// Merge returns what one or more inputs pass on together: the labels that all share, the steps
// that any has been through, and the greatest depth.
func Merge(inputs []Traits) Traits {
	merged := inputs[0]
	merged.Labels = maps.Clone(merged.Labels)
	for _, input := range inputs[1:] {
		maps.DeleteFunc(merged.Labels, func(key, value string) bool {
			other, ok := input.Labels[key]
			return !ok || other != value
		})
		merged.Steps = union(merged.Steps, input.Steps)
		merged.Depth = max(merged.Depth, input.Depth)
	}
	return merged
}

func union(a, b []string) []string {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}
