package transform

import (
	"cmp"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
)

// The two names that are no metric.
const (
	metricsName = "metrics"
	tagsName    = "tags"
)

// rewriter changes a parsed expression in two ways. Each mention of the sample becomes a typed variable, so that
// the expression can be checked before any header is known. And every number becomes a double, since CEL would
// refuse 1-x, and take 1/2 for 0.
type rewriter struct {
	*expression
	source *ast.SourceInfo
	nodes  ast.ExprFactory
	lastID int64
	err    error
}

func rewrite(e *expression, tree *ast.AST) error {
	w := &rewriter{expression: e, source: tree.SourceInfo(), nodes: ast.NewExprFactory(), lastID: ast.MaxID(tree)}
	w.visit(tree.Expr())
	return w.err
}

func (w *rewriter) fail(at ast.Expr, format string, args ...any) {
	w.err = cmp.Or(w.err, w.errorAt(w.source.GetStartLocation(at.ID()), fmt.Sprintf(format, args...)))
}

func (w *rewriter) visit(nodes ...ast.Expr) {
	for _, node := range nodes {
		if v, ok := w.mention(node); ok {
			w.bind(node, v)
			continue
		}
		switch node.Kind() {
		case ast.LiteralKind:
			if t := node.AsLiteral().Type(); t == types.IntType || t == types.UintType {
				node.SetKindCase(w.nodes.NewLiteral(0, node.AsLiteral().ConvertToType(types.DoubleType)))
			}
		case ast.CallKind:
			w.visitCall(node, node.AsCall())
		case ast.SelectKind:
			w.visit(node.AsSelect().Operand())
		case ast.ListKind:
			w.visit(node.AsList().Elements()...)
		case ast.MapKind:
			for _, entry := range node.AsMap().Entries() {
				w.visit(entry.AsMapEntry().Key(), entry.AsMapEntry().Value())
			}
		default:
			w.fail(node, "%s", selectorHint) // CEL reads cpu{} as a protobuf message.
		}
	}
}

func (w *rewriter) visitCall(node ast.Expr, call ast.CallExpr) {
	if v, ok := w.question(node, call); ok {
		w.bind(node, v)
		return
	}
	args := call.Args()
	if call.IsMemberFunction() {
		w.visit(call.Target())
	}
	w.visit(args...)
	switch call.FunctionName() {
	case operators.Modulo:
		node.SetKindCase(w.nodes.NewCall(0, modulo, args...))
	case overloads.TypeConvertString:
		if !call.IsMemberFunction() {
			node.SetKindCase(w.nodes.NewCall(0, toString, args...))
		}
	case overloads.Size, overloads.TypeConvertInt, overloads.TypeConvertUint:
		w.convert(node, overloads.TypeConvertDouble)
	case operators.Index:
		if args[0].Kind() != ast.MapKind {
			w.convert(args[1], overloads.TypeConvertInt)
		}
	case overloads.Matches:
		if len(args) > 0 {
			w.checkRegex(args[len(args)-1])
		}
	}
}

// mention recognizes cpu, system.cpu, metrics.cpu, metrics["cpu"], tags.host and tags["host"].
func (w *rewriter) mention(node ast.Expr) (variable, bool) {
	if node.Kind() == ast.CallKind && node.AsCall().FunctionName() == operators.Index {
		args := node.AsCall().Args()
		return w.entry(args[0], args[1])
	}
	path, start := dotted(node)
	switch root, rest, _ := strings.Cut(path, "."); {
	case path == "":
		return variable{}, false
	case root != metricsName && root != tagsName:
		return w.variableFor(start, metricsName, path), true
	case rest == "":
		w.fail(node, `%s needs a name, as in %[1]s["name"]`, root)
		return variable{}, true
	default:
		return w.variableFor(start, root, rest), true
	}
}

// dotted returns a.b.c and its first node, or nothing for any other expression.
func dotted(node ast.Expr) (path string, start ast.Expr) {
	if node.Kind() == ast.SelectKind {
		if path, start = dotted(node.AsSelect().Operand()); path != "" {
			return path + "." + node.AsSelect().FieldName(), start
		}
	}
	return node.AsIdent(), node
}

// entry recognizes the two sides of metrics["cpu"], or of "cpu" in metrics.
func (w *rewriter) entry(container, key ast.Expr) (variable, bool) {
	root := container.AsIdent()
	if root != metricsName && root != tagsName {
		return variable{}, false
	}
	name, ok := key.AsLiteral().(types.String)
	if !ok {
		w.fail(key, "%s takes a name as text in quotes", root)
	}
	return w.variableFor(key, root, string(name)), true
}

func (w *rewriter) variableFor(at ast.Expr, root, name string) variable {
	v := variable{kind: tagValue, text: name, place: w.source.GetStartLocation(at.ID())}
	err := checkKey(name)
	if root == metricsName {
		v.kind = seriesValue
		v.series, err = parseReference(name)
	}
	if err != nil {
		w.fail(at, "%v", err)
	}
	return v
}

// question recognizes the calls that are answered from the sample: has(x), "x" in metrics, sum(x) and the like, and time().
func (w *rewriter) question(node ast.Expr, call ast.CallExpr) (v variable, ok bool) {
	name, args := call.FunctionName(), call.Args()
	switch {
	case call.IsMemberFunction():
		return v, false
	case name == "time" && len(args) == 0:
		return variable{kind: sampleTime}, true
	case name == operators.In:
		v, ok = w.entry(args[1], args[0])
	case len(args) != 1:
		return v, false
	case name == operators.Has:
		if v, ok = w.mention(args[0]); !ok {
			w.fail(node, "has() takes a metric or a tag, as in has(cpu) or has(tags.host)")
		}
	case slices.Contains(summaries, name):
		if v, ok = w.mention(args[0]); !ok || v.isTag() {
			w.fail(node, "%s() takes the name of a metric; to sum up an expression, give it a name with an earlier --set", name)
		}
		v.kind, v.summary = seriesSummary, name
		return v, true
	}
	if v.isTag() {
		v.kind = tagPresent
	} else {
		v.kind = seriesPresent
	}
	return v, ok
}

// bind puts a variable in the place of a node.
func (w *rewriter) bind(node ast.Expr, v variable) {
	index := slices.IndexFunc(w.variables, func(known variable) bool {
		return known.kind == v.kind && known.text == v.text && known.summary == v.summary
	})
	if index < 0 {
		index = len(w.variables)
		w.variables = append(w.variables, v)
	}
	node.SetKindCase(w.nodes.NewIdent(0, variableName(index)))
}

// convert wraps a node in a call. Both have its position, for the checker's messages.
func (w *rewriter) convert(node ast.Expr, function string) {
	w.lastID++
	inner := w.nodes.NewUnspecifiedExpr(w.lastID)
	inner.SetKindCase(node)
	if position, ok := w.source.GetOffsetRange(node.ID()); ok {
		w.source.SetOffsetRange(inner.ID(), position)
	}
	node.SetKindCase(w.nodes.NewCall(0, function, inner))
}

func (w *rewriter) checkRegex(node ast.Expr) {
	pattern, ok := node.AsLiteral().(types.String)
	if !ok {
		w.fail(node, "matches() takes its regex as text in quotes")
	} else if err := checkRegex(string(pattern)); err != nil {
		w.fail(node, "%v", err)
	}
}

func checkRegex(pattern string) error {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return err
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err == nil && len(program.Inst) > maxRegex {
		return fmt.Errorf("the regex is too large: it takes %d instructions, and the limit is %d", len(program.Inst), maxRegex)
	}
	return err
}
