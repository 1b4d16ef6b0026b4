package transform

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common"
)

// An expression has no loops, so these bound its cost.
const (
	// maxExpression is the most characters in an expression.
	maxExpression = 8192
	// maxText is the most bytes in a tag that an expression reads, and in what replace() returns.
	maxText = 16 << 10
	// maxRegex is the most instructions that a regex compiles to. CEL prices one by its length, not by what it expands to.
	maxRegex = 5000
	// maxCost is in CEL's units, of which one is an operation or ten bytes of text.
	maxCost = 100_000
)

// expression is compiled CEL, in which each mention of the sample has been replaced by a variable.
type expression struct {
	program   cel.Program
	variables []variable
	// indent is the number of characters in the flag's value before the expression.
	indent int
}

// variable is one thing that an expression reads of a sample.
type variable struct {
	kind variableKind
	// text is the key of a tag, or else how the series were written.
	text   string
	series reference
	// summary names the function that makes one number of all the series.
	summary string
	place   common.Location
}

type variableKind int

const (
	seriesValue variableKind = iota
	seriesPresent
	seriesSummary
	tagValue
	tagPresent
	sampleTime
)

func (v variable) isTag() bool { return v.kind == tagValue || v.kind == tagPresent }

// perSeries reports whether the expression is evaluated once for each series that the variable names.
func (v variable) perSeries() bool { return v.kind == seriesValue || v.kind == seriesPresent }

func (v variable) celType() *cel.Type {
	switch v.kind {
	case seriesPresent, tagPresent:
		return cel.BoolType
	case tagValue:
		return cel.StringType
	default:
		return cel.DoubleType
	}
}

// variableName cannot be typed in CEL, so it collides with nothing.
func variableName(index int) string { return "@" + strconv.Itoa(index) }

// compile reads the expression that starts at an offset in a flag's value. The demand explains the wanted types.
func compile(value string, offset int, demand string, wanted ...*cel.Type) (*expression, error) {
	text := value[offset:]
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("the expression is empty")
	}
	if utf8.RuneCountInString(text) > maxExpression {
		return nil, fmt.Errorf("the expression is longer than %d characters", maxExpression)
	}
	env, err := environment()
	if err != nil {
		return nil, err
	}
	e := &expression{indent: utf8.RuneCountInString(value[:offset])}
	tree, issues := env.Parse(text)
	if issues.Err() != nil {
		return nil, fmt.Errorf("%w%s", e.firstOf(issues), hintFor(text))
	}
	if err := rewrite(e, tree.NativeRep()); err != nil {
		return nil, err
	}
	var declarations []cel.EnvOption
	for i, v := range e.variables {
		declarations = append(declarations, cel.Variable(variableName(i), v.celType()))
	}
	if env, err = env.Extend(declarations...); err != nil {
		return nil, err
	}
	if tree, issues = env.Check(tree); issues.Err() != nil {
		return nil, e.firstOf(issues)
	}
	if !slices.ContainsFunc(wanted, tree.OutputType().IsExactType) {
		return nil, fmt.Errorf("the expression gives a %s, but %s", tree.OutputType(), demand)
	}
	options := []cel.ProgramOption{cel.EvalOptions(cel.OptOptimize)}
	if slices.ContainsFunc(e.variables, variable.isTag) { // Counting is slow, and only text makes the cost depend on the sample.
		options = append(options, cel.CostLimit(maxCost))
	}
	e.program, err = env.Program(tree, options...)
	return e, err
}

// parsersNoise is the part of CEL's messages that lists its grammar's tokens, or speaks of protobuf.
var parsersNoise = regexp.MustCompile(` expecting \{.*| \(in container ''\)`)

func (e *expression) firstOf(issues *cel.Issues) error {
	first := issues.Errors()[0]
	return e.errorAt(first.Location, parsersNoise.ReplaceAllString(first.Message, ""))
}

// errorAt counts columns from the start of the flag's value, which is what the message shows.
func (e *expression) errorAt(place common.Location, message string) error {
	switch {
	case place.Line() < 1:
		return errors.New(message)
	case place.Line() == 1:
		return fmt.Errorf("column %d: %s", e.indent+max(place.Column(), 0)+1, message)
	default:
		return fmt.Errorf("line %d, column %d: %s", place.Line(), max(place.Column(), 0)+1, message)
	}
}

const selectorHint = `write a selector, or a name with other characters than letters, digits, _ and dots, as metrics['cpu{mode="idle"}']`

var (
	promQLName  = regexp.MustCompile(`\w\{|\w:\w+:\w`)
	promQLLogic = regexp.MustCompile(`(?i)\s(and|or|not)\s|[^=!<>]=[^=]|!~|\^`)
)

// hintFor helps somebody who has written PromQL.
func hintFor(text string) string {
	switch {
	case promQLName.MatchString(text):
		return "; " + selectorHint
	case promQLLogic.MatchString(text):
		return "; CEL's operators are ==, &&, || and !, and it has matches() for =~ and pow() for ^"
	default:
		return ""
	}
}
