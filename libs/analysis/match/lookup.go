package match

import (
	"iter"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/selector"
	"bitflow.com/bitflow/libs/operator/multimap"
)

// sourcesByLabel finds sources by key, then value.
type sourcesByLabel map[string]multimap.Sets[string, *source]

func (index sourcesByLabel) add(src *source, labels map[string]string) {
	for key, value := range labels {
		if index[key] == nil {
			index[key] = multimap.Sets[string, *source]{}
		}
		index[key].Set(value, src, true)
	}
}

func (index sourcesByLabel) remove(src *source, labels map[string]string) {
	for key, value := range labels {
		index[key].Set(value, src, false)
		if len(index[key]) == 0 {
			delete(index, key)
		}
	}
}

// satisfying returns the sets of sources that have a label which matches the term. Its patterns
// run once for each distinct label, however many sources carry it.
func (index sourcesByLabel) satisfying(term selector.Term) (found []sets.Set[*source], size int) {
	for values := range matching(index, term.Key) {
		for sources := range matching(values, term.Value) {
			found, size = append(found, sources), size+len(sources)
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
func (n *namespace) candidateSources(terms selector.All) sets.Set[*source] {
	// Looking up a literal is free, while a pattern has to visit every distinct label.
	literalOnly := slices.ContainsFunc(terms, isLiteral)
	var best []sets.Set[*source]
	bestSize := -1
	for _, term := range terms {
		if term.Absent || literalOnly && !isLiteral(term) {
			continue
		}
		if found, size := n.byLabel.satisfying(term); bestSize < 0 || size < bestSize {
			best, bestSize = found, size
		}
	}
	if bestSize < 0 {
		return sets.New(slices.Collect(maps.Values(n.sources))...)
	}
	candidates := make(sets.Set[*source], bestSize)
	for _, sources := range best {
		maps.Copy(candidates, sources)
	}
	return candidates
}

func isLiteral(term selector.Term) bool {
	_, key := term.Key.Literal()
	_, value := term.Value.Literal()
	return key && value && !term.Absent
}
