package transform

import (
	"math"
	"strconv"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

const (
	// modulo stands in for %, which CEL has only for integers.
	modulo = "%"
	// toString stands in for string(), which would spell the number 1000000 as 1e+06.
	toString = "string()"
)

// environment is built on first use, so that a step without an expression does not pay for it.
// It has no macros, which are CEL's only loops.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	number, text := cel.DoubleType, cel.StringType
	options := []cel.EnvOption{cel.ClearMacros()}
	global := func(name string, result *cel.Type, binding cel.OverloadOpt, parameters ...*cel.Type) {
		options = append(options, cel.Function(name, cel.Overload(name+"_number", parameters, result, binding)))
	}
	method := func(name string, result *cel.Type, binding cel.OverloadOpt, parameters ...*cel.Type) {
		options = append(options, cel.Function(name, cel.MemberOverload(name+"_text", parameters, result, binding)))
	}

	for name, f := range map[string]func(float64) float64{
		"abs": math.Abs, "ceil": math.Ceil, "floor": math.Floor, "round": math.Round,
		"sqrt": math.Sqrt, "exp": math.Exp, "ln": math.Log, "log2": math.Log2, "log10": math.Log10,
	} {
		global(name, number, cel.UnaryBinding(func(x ref.Val) ref.Val { return types.Double(f(asNumber(x))) }), number)
	}
	for name, f := range map[string]func(x, y float64) float64{"min": math.Min, "max": math.Max, "pow": math.Pow, modulo: math.Mod} {
		global(name, number, cel.BinaryBinding(func(x, y ref.Val) ref.Val { return types.Double(f(asNumber(x), asNumber(y))) }), number, number)
	}
	global("isNaN", cel.BoolType, cel.UnaryBinding(func(x ref.Val) ref.Val { return types.Bool(math.IsNaN(asNumber(x))) }), number)
	global("isInf", cel.BoolType, cel.UnaryBinding(func(x ref.Val) ref.Val { return types.Bool(math.IsInf(asNumber(x), 0)) }), number)
	global(toString, text, cel.UnaryBinding(func(x ref.Val) ref.Val {
		if number, ok := x.(types.Double); ok {
			return types.String(strconv.FormatFloat(float64(number), 'f', -1, 64))
		}
		return x.ConvertToType(types.StringType)
	}), cel.DynType)

	// CEL's own extension for text learns what a replace() costs only after it has built the result.
	method("replace", text, cel.FunctionBinding(replace), text, text, text)
	method("split", cel.ListType(text), cel.BinaryBinding(func(s, separator ref.Val) ref.Val {
		return types.NewStringList(types.DefaultTypeAdapter, strings.Split(asText(s), asText(separator)))
	}), text, text)
	for name, f := range map[string]func(string) string{"lower": strings.ToLower, "upper": strings.ToUpper} {
		method(name, text, cel.UnaryBinding(func(s ref.Val) ref.Val { return types.String(f(asText(s))) }), text)
	}
	return cel.NewEnv(options...)
})

func replace(args ...ref.Val) ref.Val {
	s, from, to := asText(args[0]), asText(args[1]), asText(args[2])
	if len(s)+strings.Count(s, from)*(len(to)-len(from)) > maxText {
		return types.NewErr("replace() would give more than %d bytes", maxText)
	}
	return types.String(strings.ReplaceAll(s, from, to))
}

// asNumber takes true for 1 and false for 0.
func asNumber(v ref.Val) float64 {
	if v == types.True {
		return 1
	}
	number, _ := v.(types.Double)
	return float64(number)
}

func asText(v ref.Val) string {
	text, _ := v.(types.String)
	return string(text)
}

var summaries = []string{"sum", "avg", "min", "max", "count"}

// summarize leaves NaN out, as `aggregate` does: one series that is new must not spoil the sum of all.
func summarize(function string, values []float64, slots []int32) float64 {
	count, sum, least, most := 0.0, 0.0, math.Inf(1), math.Inf(-1)
	for _, slot := range slots {
		if value := values[slot]; !math.IsNaN(value) {
			count, sum, least, most = count+1, sum+value, min(least, value), max(most, value)
		}
	}
	switch {
	case function == "count":
		return count
	case count == 0:
		return math.NaN()
	case function == "avg":
		return sum / count
	case function == "min":
		return least
	case function == "max":
		return most
	default:
		return sum
	}
}
