package selector

import (
	"math"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxNeedles is above the number of host names that fit into one selector.
const maxNeedles = 2048

// Needles returns distinct texts of which the Fold of every match contains at least one, or nil if
// there are none to speak of. An index can then pass over a pattern without running it.
func (p Pattern) Needles() []string { return p.needles }

// Fold gives one spelling to all texts that a regex takes for the same when it ignores case.
func Fold(text string) string { return strings.Map(foldRune, text) }

func foldRune(r rune) rune {
	least := r
	if r >= utf8.RuneSelf { // a few of these, such as the long s, are forms of ASCII letters
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			least = min(least, other)
		}
	}
	return unicode.ToLower(least)
}

// Shortest returns the length of the shortest needle, which is how selective they are likely to be.
func Shortest(needles []string) int {
	if len(needles) == 0 {
		return 0
	}
	length := math.MaxInt
	for _, needle := range needles {
		length = min(length, len(needle))
	}
	return length
}

func useful(needles []string) []string {
	if Shortest(needles) == 0 {
		return nil
	}
	folded := make([]string, len(needles))
	for i, needle := range needles {
		folded[i] = Fold(needle)
	}
	slices.Sort(folded)
	return slices.Compact(folded)
}

// needlesOf finds the needles of a regex. If whole is set, it matches nothing but those texts, in whatever
// case, so that they can be joined to their neighbours: the parser turns "web1|web2" into "web[12]".
func needlesOf(re *syntax.Regexp) (needles []string, whole bool) {
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpBeginText, syntax.OpEndText:
		return []string{""}, true
	case syntax.OpLiteral:
		return []string{string(re.Rune)}, true
	case syntax.OpCharClass:
		return expandClass(re.Rune)
	case syntax.OpCapture:
		return needlesOf(re.Sub[0])
	case syntax.OpAlternate:
		whole = true
		for _, sub := range re.Sub {
			some, all := needlesOf(sub)
			needles, whole = append(needles, some...), whole && all
			if some == nil || len(needles) > maxNeedles {
				return nil, false
			}
		}
		return needles, whole
	case syntax.OpConcat:
		return needlesOfSequence(re.Sub)
	}
	return nil, false
}

func expandClass(ranges []rune) (needles []string, whole bool) {
	const maxClass = 16 // the digits of a hex number
	for pair := range slices.Chunk(ranges, 2) {
		for r := pair[0]; r <= pair[1]; r++ {
			if needle := string(foldRune(r)); !slices.Contains(needles, needle) {
				needles = append(needles, needle)
			}
			if len(needles) > maxClass {
				return nil, false
			}
		}
	}
	return needles, needles != nil
}

// needlesOfSequence joins runs of whole parts, and returns the most selective.
func needlesOfSequence(parts []*syntax.Regexp) (best []string, whole bool) {
	consider := func(needles []string) {
		if Shortest(needles) > Shortest(best) {
			best = needles
		}
	}
	run, whole := []string{""}, true
	for _, part := range parts {
		needles, joins := needlesOf(part)
		if !joins || len(run)*len(needles) > maxNeedles {
			consider(run)
			consider(needles)
			run, whole = []string{""}, false
			continue
		}
		var longer []string
		for _, head := range run {
			for _, tail := range needles {
				longer = append(longer, head+tail)
			}
		}
		run = longer
	}
	if whole {
		return run, true
	}
	consider(run)
	return best, false
}
