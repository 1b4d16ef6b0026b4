package match

import (
	"iter"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/selector"
)

// sourcesByLabel finds sources by key, then value.
type sourcesByLabel map[string]*labelKey

type labelKey struct {
	values   map[string]*labelValue
	verdicts verdicts
}

// labelValue is the sources that have one label. Most labels are on a single source, which takes no set.
type labelValue struct {
	only   *source
	shared *sharedValue
}

type sharedValue struct {
	sources  sets.Set[*source]
	verdicts verdicts
}

func (v *labelValue) size() int {
	if v.shared == nil {
		return 1
	}
	return len(v.shared.sources)
}

func (v *labelValue) appendTo(sources []*source) []*source {
	if v.shared == nil {
		return append(sources, v.only)
	}
	return slices.AppendSeq(sources, maps.Keys(v.shared.sources))
}

func (index sourcesByLabel) add(src *source, labels map[string]string) {
	for key, value := range labels {
		k := index[key]
		if k == nil {
			k = &labelKey{values: map[string]*labelValue{}}
			index[key] = k
		}
		switch v := k.values[value]; {
		case v == nil:
			k.values[value] = &labelValue{only: src}
		case v.shared == nil:
			*v = labelValue{shared: &sharedValue{sources: sets.New(v.only, src)}}
		default:
			v.shared.sources.Insert(src)
		}
	}
}

func (index sourcesByLabel) remove(src *source, labels map[string]string) {
	for key, value := range labels {
		values := index[key].values
		if v := values[value]; v.size() > 1 {
			v.shared.sources.Delete(src)
			continue
		}
		delete(values, value)
		if len(values) == 0 {
			delete(index, key)
		}
	}
}

// satisfying returns the labels that match the term, and on how many sources they are. Its patterns
// run once for each distinct label, however many sources carry it.
func (index sourcesByLabel) satisfying(term selector.Term) (found []*labelValue, size int) {
	for k := range matching(index, term.Key) {
		for v := range matching(k.values, term.Value) {
			found, size = append(found, v), size+v.size()
		}
	}
	return found, size
}

func matching[M ~map[string]V, V any](index M, pattern selector.Pattern) iter.Seq[V] {
	return func(yield func(V) bool) {
		if literal, ok := pattern.Literal(); ok {
			if entry, ok := index[literal]; ok {
				yield(entry)
			}
			return
		}
		for text, entry := range index {
			if pattern.Matches(text) && !yield(entry) {
				return
			}
		}
	}
}

// candidateSources returns the sources that satisfy the most selective of the terms.
func (n *namespace) candidateSources(terms selector.All) (candidates []*source) {
	// Looking up a literal is free, while a pattern has to visit every distinct label.
	literalOnly := slices.ContainsFunc(terms, isLiteral)
	var best []*labelValue
	bestSize := len(n.sources)
	for _, term := range terms {
		if term.Absent || literalOnly && !isLiteral(term) {
			continue
		}
		if found, size := n.byLabel.satisfying(term); size < bestSize {
			best, bestSize = found, size
		}
	}
	if bestSize == len(n.sources) {
		return slices.Collect(maps.Values(n.sources))
	}
	for _, v := range best {
		candidates = v.appendTo(candidates)
	}
	return candidates
}

func isLiteral(term selector.Term) bool {
	_, key := term.Key.Literal()
	_, value := term.Value.Literal()
	return key && value && !term.Absent
}
