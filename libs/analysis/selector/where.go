package selector

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
)

// MaxWhereCost bounds one evaluation, in CEL's units. A look at each of 50 labels takes about 500.
const MaxWhereCost = 5000

// Subject is what an expression can see of a source.
type Subject struct {
	Name, URL string
	Labels    map[string]string
}

// ResolveName makes a subject the variables of an expression.
func (s *Subject) ResolveName(name string) (any, bool) {
	switch name {
	case "name":
		return s.Name, true
	case "url":
		return s.URL, true
	default:
		return sortedLabels{types.NewStringStringMap(types.DefaultTypeAdapter, s.Labels), s.Labels}, name == "labels"
	}
}

// sortedLabels is iterated by key. In Go's random order, the same source could match one time and not the next.
type sortedLabels struct {
	traits.Mapper
	labels map[string]string
}

func (s sortedLabels) Iterator() traits.Iterator {
	return types.NewStringList(types.DefaultTypeAdapter, slices.Sorted(maps.Keys(s.labels))).Iterator()
}

// Parent belongs to ResolveName.
func (*Subject) Parent() interpreter.Activation { return nil }

// Where is a compiled CEL expression. Nil holds for every source.
type Where struct{ program cel.Program }

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("name", cel.StringType), cel.Variable("url", cel.StringType),
		cel.Variable("labels", cel.MapType(cel.StringType, cel.StringType)),
		cel.OptionalTypes(),
	)
})

// CompileWhere checks an expression and prepares it. The empty one gives nil.
func CompileWhere(text string) (*Where, error) {
	if text == "" {
		return nil, nil
	}
	env, err := environment()
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(text)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("line %d, column %d: %s", first.Location.Line(), first.Location.Column()+1, first.Message)
	}
	if !checked.OutputType().IsExactType(cel.BoolType) {
		return nil, fmt.Errorf("gives a %s, and must give true or false", checked.OutputType())
	}
	if err := checkRegexes(checked.NativeRep()); err != nil {
		return nil, err
	}
	program, err := env.Program(checked, cel.CostLimit(MaxWhereCost), cel.EvalOptions(cel.OptOptimize))
	if err != nil {
		return nil, err
	}
	return &Where{program}, nil
}

// checkRegexes holds them to the selectors' limit. CEL prices a regex by its length, not by what it expands to.
func checkRegexes(tree *ast.AST) error {
	for _, call := range ast.MatchDescendants(ast.NavigateAST(tree), ast.FunctionMatcher(overloads.Matches)) {
		arguments := call.AsCall().Args()
		pattern := arguments[len(arguments)-1]
		if pattern.Kind() != ast.LiteralKind {
			return errors.New("matches() takes its regex as text in quotes")
		}
		if _, err := regex(fmt.Sprint(pattern.AsLiteral().Value())); err != nil {
			return err
		}
	}
	return nil
}

// Holds reports whether the expression is true for a source. With an error, it is not.
func (w *Where) Holds(subject Subject) (bool, error) {
	if w == nil {
		return true, nil
	}
	variables := subject // only this copy escapes, so a step without an expression allocates nothing
	result, _, err := w.program.Eval(&variables)
	return err == nil && result.Value() == true, err
}
