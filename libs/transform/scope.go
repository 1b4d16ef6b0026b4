package transform

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
)

// scope is a sample as the rules so far have left it, and gives an expression its variables.
type scope struct {
	time   time.Time
	values []float64
	tags   map[string]string

	expression *expression
	// bound has the value of each variable, or nil if the sample lacks it.
	bound []ref.Val
}

// enter binds the variables that are the same in each row.
func (s *scope) enter(e *expression, b *binding) {
	s.expression, s.bound = e, slices.Grow(s.bound[:0], len(e.variables))[:len(e.variables)]
	clear(s.bound)
	for i := range e.variables {
		switch v := &e.variables[i]; v.kind {
		case sampleTime:
			s.bound[i] = types.Double(float64(s.time.Unix()) + float64(s.time.Nanosecond())/1e9)
		case seriesSummary:
			if len(b.summed[i]) > 0 || v.summary == "count" {
				s.bound[i] = types.Double(summarize(v.summary, s.values, b.summed[i]))
			}
		case tagPresent:
			_, present := s.tags[v.text]
			s.bound[i] = types.Bool(present)
		case tagValue:
			if value := s.tags[v.text]; len(value) <= maxText {
				s.bound[i] = types.String(value)
			} else {
				s.bound[i] = types.NewErr("the tag %s is longer than the %d bytes that an expression can read", v.text, maxText)
			}
		}
	}
}

// evaluate returns nil if there is no result. That is no error if a value is missing or NaN, which CEL refuses to compare.
func (s *scope) evaluate(r row) (ref.Val, error) {
	for i, slot := range r.slots {
		switch kind := s.expression.variables[i].kind; {
		case kind == seriesPresent:
			s.bound[i] = types.Bool(slot != absent)
		case kind == seriesValue && slot == absent:
			s.bound[i] = nil
		case kind == seriesValue:
			s.bound[i] = types.Double(s.values[slot])
		}
	}
	result, _, err := s.expression.program.Eval(s)
	if err == nil {
		return result, nil
	}
	if slices.ContainsFunc(s.bound, func(v ref.Val) bool { return v == nil || math.IsNaN(asNumber(v)) }) {
		err = nil
	}
	return nil, err
}

// ResolveName implements [interpreter.Activation].
func (s *scope) ResolveName(name string) (any, bool) {
	index, err := strconv.Atoi(name[1:])
	if err != nil || s.bound[index] == nil {
		return nil, false
	}
	return s.bound[index], true
}

// Parent implements [interpreter.Activation].
func (*scope) Parent() interpreter.Activation { return nil }
