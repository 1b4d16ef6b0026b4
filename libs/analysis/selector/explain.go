package selector

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
)

// Describe writes a selector as people would say it.
func Describe(s apiv1.Selector) string {
	switch s.Check {
	case apiv1.CheckPresent, apiv1.CheckAbsent:
		return fmt.Sprintf("%.80s is %s", s.Key, s.Check)
	case apiv1.CheckIn, apiv1.CheckNotIn:
		return fmt.Sprintf("%.80s %s (%.120s)", s.Key, s.Check, strings.Join(s.Values, ", "))
	case apiv1.CheckRegex:
		return fmt.Sprintf("/%.80s/ = /%.120s/", s.Key, s.Value)
	default:
		return fmt.Sprintf("%.80s = %.120s", s.Key, s.Value)
	}
}

// Evidence names the label that decides the term, either way.
func (t Term) Evidence(labels map[string]string) string {
	evidence := "it has no such label"
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if t.Key.Matches(key) {
			evidence = "it has " + key + "=" + labels[key]
			if t.Value.Matches(labels[key]) {
				break
			}
		}
	}
	return evidence
}

// NearMisses returns a function that gives, for labels on which the selector does not hold, the slip that is
// likely to be the cause, or "". The term has to be the selector's. The function is not safe for concurrent use.
func NearMisses(s apiv1.Selector, t Term) func(labels map[string]string) string {
	// Many sources share few keys, and to compare two words costs far more than to look one up.
	type nearness struct {
		slip   string
		isNear bool
	}
	keys := map[string]nearness{}
	return func(labels map[string]string) string {
		if t.Absent {
			return ""
		}
		var found []string
		for key, value := range labels {
			k, known := keys[key]
			if !known {
				k.slip, k.isNear = t.Key.near(key)
				keys[key] = k
			}
			if !k.isNear {
				continue
			}
			if slip, isNear := t.Value.near(value); isNear {
				found = append(found, fmt.Sprintf("the label %s=%s differs only %s", key, value, max(k.slip, slip)))
			}
		}
		if len(found) > 0 {
			return slices.Min(found)
		}
		return wrongCheck(s, labels)
	}
}

// NearKey reports whether a label of that key can make a selector hold, or be the cause of a near miss.
func NearKey(s apiv1.Selector, t Term, key string) bool {
	_, isNear := t.Key.near(key)
	return isNear || key == s.Key
}

// FarFrom returns a function that reports whether one of a step's selectors fails on the labels, and not by a slip.
// It remembers its verdicts, as steps share most of their selectors. It is not safe for concurrent use.
func FarFrom(labels map[string]string) func([]apiv1.Selector, All) bool {
	type identity struct {
		check              apiv1.Check
		key, value, values string
	}
	far := map[identity]bool{}
	return func(given []apiv1.Selector, terms All) bool {
		for i, s := range given {
			id := identity{s.Check, s.Key, s.Value, strings.Join(s.Values, "\x00")}
			isFar, known := far[id]
			if !known {
				isFar = !terms[i].Holds(labels) && NearMisses(s, terms[i])(labels) == ""
				far[id] = isFar
			}
			if isFar {
				return true
			}
		}
		return false
	}
}

// wrongCheck names another check with which the selector would hold, if its value seems to be meant for one.
func wrongCheck(s apiv1.Selector, labels map[string]string) string {
	value, present := labels[s.Key]
	switch {
	case !present || s.Check == apiv1.CheckIn:
		return ""
	case s.Check != apiv1.CheckRegex && slices.Contains(strings.FieldsFunc(s.Value, isListSeparator), value):
		return "the value reads like a list: use check: in, with values"
	case s.Check != apiv1.CheckWildcard && s.Check != "" && wildcard(s.Value).Matches(value):
		return "it would hold with check: wildcard"
	default:
		return ""
	}
}

func isListSeparator(r rune) bool { return r == ',' || r == '|' || r == ' ' }

// near reports whether the text matches or almost does, and if only almost, how it differs.
func (p Pattern) near(text string) (slip string, isNear bool) {
	if p.Matches(text) {
		return "", true
	}
	if p.matchesFolded != nil && p.matchesFolded(text) {
		return "in case", true
	}
	for _, wanted := range p.alternatives() {
		if slip := Slip(wanted, text); slip != "" {
			return slip, true
		}
	}
	return "", false
}

func (p Pattern) alternatives() []string {
	if literal, ok := p.Literal(); ok {
		return []string{literal}
	}
	return p.oneOf
}

// Slip says how two texts differ, if one looks like a slip for the other. Numbers tell machines
// apart, so web-1 is no slip for web-2.
func Slip(wanted, found string) string {
	const shortest = 4 // among shorter words, nearly all are one letter apart
	switch {
	case wanted == found || len(wanted) > 2*len(found):
		return ""
	case strings.EqualFold(wanted, found):
		return "in case"
	case digitsOf(wanted) != digitsOf(found):
		return ""
	case strings.EqualFold(lettersOf(wanted), lettersOf(found)):
		return "in punctuation"
	case len(wanted) >= shortest && levenshtein.ComputeDistance(wanted, found) <= 1+min(len(wanted)/6, 1):
		return "in spelling"
	default:
		return ""
	}
}

func digitsOf(text string) string  { return keep(text, unicode.IsDigit) }
func lettersOf(text string) string { return keep(text, unicode.IsLetter) }

func keep(text string, wanted func(rune) bool) string {
	return string(slices.DeleteFunc([]rune(text), func(r rune) bool { return !wanted(r) }))
}
