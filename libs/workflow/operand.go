package workflow

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
)

// scalarKey holds a result that is not an object.
const scalarKey = "$"

var typeNames = map[serverless.ConditionType]string{
	serverless.String: "a string", serverless.Int: "an int", serverless.Float: "a float", serverless.Bool: "a bool",
}

// operand is a literal or a path into a result. The zero operand is `$`.
type operand struct {
	literal any
	path    []string
}

func (o operand) String() string { return strings.Join(append([]string{"$"}, o.path...), ".") }

func parseOperand(data []byte, kind serverless.ConditionType) (operand, error) {
	value, err := decodeValue(data)
	if err != nil {
		return operand{}, err
	}
	if text, isText := value.(string); isText {
		if text == "$" {
			return operand{}, nil
		}
		if rest, isPath := strings.CutPrefix(text, "$."); isPath {
			path := strings.Split(rest, ".")
			if slices.Contains(path, "") {
				return operand{}, fmt.Errorf("the path %.80q has an empty part", text)
			}
			return operand{path: path}, nil
		}
		// A number or a boolean may be quoted, as every comparison is in Tass.
		if kind != serverless.String && json.Valid([]byte(text)) {
			value, _ = decodeValue([]byte(text))
		}
	}
	literal, ok := as(kind, value)
	if !ok {
		return operand{}, fmt.Errorf("%.80s is not %s%s", data, typeNames[kind], hint(kind, value))
	}
	return operand{literal: literal}, nil
}

// decodeValue keeps numbers as text, because a float64 would round large integers.
func decodeValue(data []byte) (value any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

// as converts a JSON value to a string, a bool, a float64 or a *big.Int.
func as(kind serverless.ConditionType, value any) (any, bool) {
	switch value := value.(type) {
	case string:
		return value, kind == serverless.String
	case bool:
		return value, kind == serverless.Bool
	case json.Number:
		float, err := value.Float64()
		if err != nil {
			return nil, false
		}
		if kind != serverless.Int {
			return float, kind == serverless.Float
		}
		if whole, ok := new(big.Int).SetString(value.String(), 10); ok {
			return whole, true
		}
		// Python writes 10/2 as 5.0, where Go and JavaScript write 5.
		whole, _ := big.NewFloat(float).Int(nil)
		return whole, float == math.Trunc(float)
	}
	return nil, false
}

func hint(kind serverless.ConditionType, value any) string {
	if _, isFloat := as(serverless.Float, value); isFloat && kind == serverless.Int {
		return " (the type float takes any number)"
	}
	return ""
}

func (o operand) resolve(kind serverless.ConditionType, result map[string]any) (any, error) {
	if o.literal != nil {
		return o.literal, nil
	}
	value, err := o.find(result)
	if err != nil {
		return nil, err
	}
	converted, ok := as(kind, value)
	if !ok {
		shown, _ := json.Marshal(value)
		return nil, fmt.Errorf("%s is %.80s, which is not %s%s", o, shown, typeNames[kind], hint(kind, value))
	}
	return converted, nil
}

func (o operand) find(result map[string]any) (any, error) {
	value, isWrapped := result[scalarKey]
	if len(o.path) == 0 {
		if !isWrapped {
			return nil, errors.New("$ stands for a scalar result, but the result is an object: name one of its fields, as in $.score")
		}
		return value, nil
	}
	// A list is wrapped like a scalar, and $.0 is its first item.
	if _, isField := result[o.path[0]]; isField || !isWrapped {
		value = result
	}
	for _, part := range o.path {
		found := false
		switch parent := value.(type) {
		case map[string]any:
			value, found = parent[part]
		case []any:
			if i, err := strconv.ParseUint(part, 10, 31); err == nil && int(i) < len(parent) {
				value, found = parent[i], true
			}
		}
		if !found {
			return nil, fmt.Errorf("the result has no %.200s", o)
		}
	}
	return value, nil
}

// choose returns the branch that a result takes.
func (c *condition) choose(result map[string]any) (branch, error) {
	target, err := c.target.resolve(c.kind, result)
	if err != nil {
		return branch{}, err
	}
	comparison, err := c.comparison.resolve(c.kind, result)
	if err != nil {
		return branch{}, err
	}
	if holds(c.operator, compare(target, comparison)) {
		return c.isTrue, nil
	}
	return c.isFalse, nil
}

func compare(a, b any) int {
	switch a := a.(type) {
	case string:
		return cmp.Compare(a, b.(string))
	case float64:
		return cmp.Compare(a, b.(float64))
	case *big.Int:
		return a.Cmp(b.(*big.Int))
	}
	if a == b {
		return 0
	}
	return 1
}

func holds(operator serverless.Operator, order int) bool {
	switch operator {
	case serverless.Eq:
		return order == 0
	case serverless.Ne:
		return order != 0
	case serverless.Lt:
		return order < 0
	case serverless.Le:
		return order <= 0
	case serverless.Gt:
		return order > 0
	default:
		return order >= 0
	}
}
