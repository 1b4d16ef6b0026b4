package match

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/selector"
	"bitflow.com/bitflow/libs/operator/multimap"
)

// anchor is something that a source must have for a step to take it. A source is tested only
// against the steps that are anchored at what it has.
type anchor struct {
	kind       anchorKind
	key, value string
}

// The kinds, from the least selective to the most.
type anchorKind int

const (
	anywhere anchorKind = iota
	atKey
	// atNeedle is text within the value of any label.
	atNeedle
	atLabel
)

// anchorsOf returns anchors of one kind, of which every source of the step has at least one.
func anchorsOf(terms selector.All) []anchor {
	best, bestNeedle := []anchor{{}}, 0
	for _, term := range terms {
		key, keyIsLiteral := term.Key.Literal()
		switch needles := term.Value.Needles(); {
		case term.Absent:
		case isLiteral(term):
			value, _ := term.Value.Literal()
			return []anchor{{atLabel, key, value}}
		case selector.Shortest(needles) > bestNeedle:
			best, bestNeedle = nil, selector.Shortest(needles)
			for needle := range sets.New(needles...) {
				best = append(best, anchor{kind: atNeedle, value: needle})
			}
		case keyIsLiteral && best[0].kind == anywhere:
			best = []anchor{{kind: atKey, key: key}}
		}
	}
	return best
}

// stepsByAnchor finds the steps that could take a source.
type stepsByAnchor struct {
	steps multimap.Sets[anchor, *step]
	// needles counts the anchors of that kind by their length.
	needles map[int]int
}

func newStepsByAnchor() stepsByAnchor {
	return stepsByAnchor{multimap.Sets[anchor, *step]{}, map[int]int{}}
}

func (index stepsByAnchor) add(st *step) {
	st.anchors = anchorsOf(st.spec.Selector)
	for _, at := range st.anchors {
		index.steps.Set(at, st, true)
		if at.kind == atNeedle {
			index.needles[len(at.value)]++
		}
	}
}

func (index stepsByAnchor) remove(st *step) {
	for _, at := range st.anchors {
		index.steps.Set(at, st, false)
		if at.kind == atNeedle {
			index.needles[len(at.value)]--
			if index.needles[len(at.value)] == 0 {
				delete(index.needles, len(at.value))
			}
		}
	}
	st.anchors = nil
}

// candidates returns, once each, the steps that could take a source with these labels.
func (index stepsByAnchor) candidates(labels map[string]string) []*step {
	var found []*step
	collect := func(at anchor) {
		for st := range index.steps[at] {
			found = append(found, st)
		}
	}
	collect(anchor{})
	for key, value := range labels {
		collect(anchor{kind: atKey, key: key})
		collect(anchor{atLabel, key, value})
	}

	// Only needles can lead to the same step twice.
	seen := sets.New[*step]()
	for length := range index.needles {
		for _, value := range labels {
			for end := length; end <= len(value); end++ {
				for st := range index.steps[anchor{kind: atNeedle, value: value[end-length : end]}] {
					if !seen.Has(st) {
						seen.Insert(st)
						found = append(found, st)
					}
				}
			}
		}
	}
	return found
}
