// Package selector compiles a step's selectors and its `where`, and tests sources against them.
package selector

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
)

// MaxRegexProgram bounds a compiled regex, in instructions. Its length alone does not: a few
// counted repetitions expand to megabytes, which every label would then be run through.
const MaxRegexProgram = 20000

// Term is one compiled selector. It holds when some label matches both patterns or, if Absent
// is set, when none does.
type Term struct {
	Key, Value Pattern
	Absent     bool
}

// Error tells which field of a selector has to change.
type Error struct {
	Field, Message string
}

func (e *Error) Error() string { return e.Field + ": " + e.Message }

// Compile checks a selector and prepares it.
func Compile(s apiv1.Selector) (Term, *Error) {
	if s.Key == "" {
		return Term{}, &Error{"key", "is required"}
	}
	if listed := s.Check == apiv1.CheckIn || s.Check == apiv1.CheckNotIn; listed && len(s.Values) == 0 {
		return Term{}, &Error{"values", fmt.Sprintf("at least one is required with check %q", s.Check)}
	} else if !listed && len(s.Values) > 0 {
		return Term{}, &Error{"values", `needs check "in" or "notIn"`}
	}
	switch s.Check {
	case "", apiv1.CheckWildcard:
		return Term{Key: wildcard(s.Key), Value: wildcard(s.Value)}, nil
	case apiv1.CheckExact:
		return Term{Key: Pattern{text: s.Key}, Value: Pattern{text: s.Value}}, nil
	case apiv1.CheckPresent, apiv1.CheckAbsent:
		if s.Value != "" {
			return Term{}, &Error{"value", fmt.Sprintf("must be omitted with check %q", s.Check)}
		}
		return Term{Key: Pattern{text: s.Key}, Value: wildcard("*"), Absent: s.Check == apiv1.CheckAbsent}, nil
	case apiv1.CheckIn, apiv1.CheckNotIn:
		if s.Value != "" {
			return Term{}, &Error{"value", fmt.Sprintf("must be omitted with check %q, which takes values", s.Check)}
		}
		return Term{Key: Pattern{text: s.Key}, Value: oneOf(s.Values), Absent: s.Check == apiv1.CheckNotIn}, nil
	case apiv1.CheckRegex:
		key, err := regex(s.Key)
		if err != nil {
			return Term{}, &Error{"key", err.Error()}
		}
		value, err := regex(s.Value)
		if err != nil {
			return Term{}, &Error{"value", err.Error()}
		}
		return Term{Key: key, Value: value}, nil
	default:
		return Term{}, &Error{"check", fmt.Sprintf("%q is not one of wildcard, exact, regex, present, absent, in, notIn", s.Check)}
	}
}

// Holds reports whether the labels satisfy the term.
func (t Term) Holds(labels map[string]string) bool {
	if key, ok := t.Key.Literal(); ok {
		value, present := labels[key]
		return (present && t.Value.Matches(value)) != t.Absent
	}
	for key, value := range labels {
		if t.Key.Matches(key) && t.Value.Matches(value) {
			return !t.Absent
		}
	}
	return t.Absent
}

// All is the conjunction of a step's terms.
type All []Term

// Holds reports whether the labels satisfy every term.
func (all All) Holds(labels map[string]string) bool {
	for _, term := range all {
		if !term.Holds(labels) {
			return false
		}
	}
	return true
}

// Pattern matches a label's key or value.
type Pattern struct {
	text    string
	match   func(string) bool // nil if only text itself matches
	needles []string
	isRegex bool

	// These are for near misses.
	oneOf         []string
	matchesFolded func(string) bool
}

// Literal returns the only string that matches, if there is just one. Indexes look it up.
func (p Pattern) Literal() (string, bool) { return p.text, p.match == nil }

// Regex returns the expression, if the pattern is one.
func (p Pattern) Regex() (string, bool) { return p.text, p.isRegex }

// Matches reports whether s matches.
func (p Pattern) Matches(s string) bool {
	if p.match == nil {
		return s == p.text
	}
	return p.match(s)
}

func oneOf(values []string) Pattern {
	return Pattern{match: sets.New(values...).Has, needles: useful(values), oneOf: values}
}

func wildcard(text string) Pattern {
	parts := strings.Split(text, "*")
	if len(parts) == 1 {
		return Pattern{text: text}
	}
	folded := func(s string) bool { return wildcard(strings.ToLower(text)).Matches(strings.ToLower(s)) }
	first, middle, last := parts[0], parts[1:len(parts)-1], parts[len(parts)-1]
	longest := slices.MaxFunc(parts, func(a, b string) int { return len(a) - len(b) })
	return Pattern{text: text, needles: useful([]string{longest}), matchesFolded: folded, match: func(s string) bool {
		s, ok := strings.CutPrefix(s, first)
		for i := 0; ok && i < len(middle); i++ {
			_, s, ok = strings.Cut(s, middle[i])
		}
		return ok && strings.HasSuffix(s, last)
	}}
}

func regex(text string) (Pattern, error) {
	parsed, err := syntax.Parse(text, syntax.Perl)
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		return Pattern{}, fmt.Errorf("regex %.80q is invalid: %s", text, bad.Code)
	} else if err != nil {
		return Pattern{}, err
	}
	if size := instructions(parsed); size > MaxRegexProgram {
		return Pattern{}, fmt.Errorf("regex %.80q is too large: it expands to %d instructions, and the limit is %d",
			text, size, MaxRegexProgram)
	}
	compiled, err := regexp.Compile(text)
	if err != nil {
		return Pattern{}, err
	}
	needles, _ := needlesOf(parsed)
	ignoringCase := sync.OnceValues(func() (*regexp.Regexp, error) { return regexp.Compile("(?i)" + text) })
	return Pattern{text: text, isRegex: true, needles: useful(needles), match: compiled.MatchString, matchesFolded: func(s string) bool {
		folded, err := ignoringCase()
		return err == nil && folded.MatchString(s)
	}}, nil
}

// instructions estimates a regex's size without compiling it, which is the cost to be refused.
func instructions(re *syntax.Regexp) int {
	size := 1
	for _, sub := range re.Sub {
		size += instructions(sub)
	}
	switch re.Op {
	case syntax.OpLiteral:
		return len(re.Rune)
	case syntax.OpRepeat:
		return size * max(re.Min, re.Max, 1)
	default:
		return size
	}
}
