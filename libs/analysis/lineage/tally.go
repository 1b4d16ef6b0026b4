package lineage

import (
	"maps"
	"slices"
)

// Tally is Merge over a set that changes. What each call costs does not depend on the size of the set.
type Tally struct {
	inputs map[*Traits]struct{}
	labels counts[label]
	steps  counts[string]
	depths counts[int]
}

type label struct{ key, value string }

type counts[K comparable] map[K]int

func (c counts[K]) add(key K, delta int) {
	c[key] += delta
	if c[key] == 0 {
		delete(c, key)
	}
}

// NewTally returns an empty tally.
func NewTally() *Tally {
	return &Tally{map[*Traits]struct{}{}, counts[label]{}, counts[string]{}, counts[int]{}}
}

// Add counts an input.
func (t *Tally) Add(input *Traits) {
	t.inputs[input] = struct{}{}
	t.count(input, 1)
}

// Remove forgets an input, if it was counted.
func (t *Tally) Remove(input *Traits) {
	if _, ok := t.inputs[input]; ok {
		delete(t.inputs, input)
		t.count(input, -1)
	}
}

func (t *Tally) count(input *Traits, delta int) {
	for key, value := range input.Labels {
		t.labels.add(label{key, value}, delta)
	}
	for _, step := range input.Steps {
		t.steps.add(step, delta)
	}
	t.depths.add(input.Depth, delta)
}

// Merged returns the merged inputs as one element, or nothing if there are none.
func (t *Tally) Merged() []Traits {
	// A label that all inputs share is among those of any one of them.
	for sample := range t.inputs {
		shared := maps.Clone(sample.Labels)
		maps.DeleteFunc(shared, func(key, value string) bool { return t.labels[label{key, value}] < len(t.inputs) })
		return []Traits{{
			Labels: shared,
			Steps:  slices.Sorted(maps.Keys(t.steps)),
			Depth:  slices.Max(slices.Collect(maps.Keys(t.depths))),
		}}
	}
	return nil
}
