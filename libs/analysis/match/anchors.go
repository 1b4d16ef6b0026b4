package match

import (
	"cmp"
	"math"
	"slices"

	"bitflow.com/bitflow/libs/analysis/selector"
)

// telling is the worth from which an anchor is taken to be selective: that of a needle of four bytes.
const telling = 5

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

// stepsByAnchor finds the steps that could take a source.
type stepsByAnchor struct {
	// needles has the anchors of that kind, by their text alone, and steps the others.
	steps   map[anchor][]*step
	needles map[string][]*step
	// lengths counts the steps at needles of each length.
	lengths map[int]int
	// search numbers the calls of candidates.
	search int
}

func newStepsByAnchor() *stepsByAnchor {
	return &stepsByAnchor{steps: map[anchor][]*step{}, needles: map[string][]*step{}, lengths: map[int]int{}}
}

// anchorsOf returns anchors of one kind, of which every source of the step has at least one. Among
// telling ones it takes those with the fewest steps: a label that all steps ask for tells none apart.
func (index *stepsByAnchor) anchorsOf(terms selector.All) []anchor {
	best, bestWorth, bestCrowd := []anchor{{}}, 0, 0
	for _, term := range terms {
		anchors, worth := anchorsAt(term)
		crowd := 0
		for _, at := range anchors {
			crowd = max(crowd, len(index.at(at)))
		}
		if cmp.Or(cmp.Compare(min(worth, telling), min(bestWorth, telling)), cmp.Compare(bestCrowd, crowd), cmp.Compare(worth, bestWorth)) > 0 {
			best, bestWorth, bestCrowd = anchors, worth, crowd
		}
	}
	return best
}

// anchorsAt returns the anchors that one term offers, and how selective they are likely to be.
func anchorsAt(term selector.Term) (anchors []anchor, worth int) {
	key, keyIsLiteral := term.Key.Literal()
	switch needles := term.Value.Needles(); {
	case term.Absent:
	case isLiteral(term):
		value, _ := term.Value.Literal()
		return []anchor{{atLabel, key, value}}, math.MaxInt
	case needles != nil:
		for _, needle := range needles {
			anchors = append(anchors, anchor{kind: atNeedle, value: needle})
		}
		return anchors, 1 + selector.Shortest(needles)
	case keyIsLiteral:
		return []anchor{{kind: atKey, key: key}}, 1
	}
	return nil, -1
}

func (index *stepsByAnchor) at(at anchor) []*step {
	if at.kind == atNeedle {
		return index.needles[at.value]
	}
	return index.steps[at]
}

func (index *stepsByAnchor) add(st *step) {
	st.anchors = index.anchorsOf(st.spec.Selector)
	for _, at := range st.anchors {
		if at.kind == atNeedle {
			index.needles[at.value] = append(index.needles[at.value], st)
			index.lengths[len(at.value)]++
		} else {
			index.steps[at] = append(index.steps[at], st)
		}
	}
}

func (index *stepsByAnchor) remove(st *step) {
	for _, at := range st.anchors {
		if at.kind != atNeedle {
			unlist(index.steps, at, st)
			continue
		}
		unlist(index.needles, at.value, st)
		index.lengths[len(at.value)]--
		if index.lengths[len(at.value)] == 0 {
			delete(index.lengths, len(at.value))
		}
	}
	st.anchors = nil
}

func unlist[K comparable](lists map[K][]*step, key K, st *step) {
	lists[key] = slices.DeleteFunc(lists[key], func(other *step) bool { return other == st })
	if len(lists[key]) == 0 {
		delete(lists, key)
	}
}

// candidates appends, once each, the steps that could take a source with these labels.
func (index *stepsByAnchor) candidates(found []*step, labels []label) []*step {
	index.search++
	found = append(found, index.steps[anchor{}]...)
	for _, l := range labels {
		found = append(found, index.steps[anchor{kind: atKey, key: l.key}]...)
		found = append(found, index.steps[anchor{atLabel, l.key, l.value}]...)
		if len(index.needles) > 0 {
			found = index.withNeedleIn(found, selector.Fold(l.value))
		}
	}
	return found
}

func (index *stepsByAnchor) withNeedleIn(found []*step, value string) []*step {
	for length := range index.lengths {
		for end := length; end <= len(value); end++ {
			for _, st := range index.needles[value[end-length:end]] {
				if st.foundIn != index.search { // only needles can lead to the same step twice
					st.foundIn = index.search
					found = append(found, st)
				}
			}
		}
	}
	return found
}
