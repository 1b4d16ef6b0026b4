package workflow_test

import (
	"fmt"
	"strconv"
	"strings"
)

// The reference interpreter follows "Running a flow" in docs/workflows.md word for word. It is
// recursive, does one thing at a time, reads the manifest as plain maps, and shares no code with
// the package.

type object = map[string]any

type reference struct {
	flows []any
	calls int
	// faults holds the beginning of the message of each failure. It goes on after one, because
	// which of several comes first is a matter of timing.
	faults []string
}

func list(value any) []any {
	items, _ := value.([]any)
	return items
}

func named(items []any, name any) object {
	for _, item := range items {
		if item.(object)["name"] == name {
			return item.(object)
		}
	}
	return nil
}

func (r *reference) flow(name any, params object) (object, bool) {
	flow := named(r.flows, name)
	if r.calls++; r.calls > 1000 {
		return nil, false
	}
	value, err := apply(flow["function"].(string), params)
	if err != nil {
		r.faults = append(r.faults, fmt.Sprintf("flow %q: %v", name, err))
		return nil, false
	}
	result, ok := value.(object)
	if !ok {
		result = object{"$": value}
	}

	if flow["statement"] == "switch" {
		root := named(list(flow["conditions"]), "root")
		if root == nil {
			root = list(flow["conditions"])[0].(object)
		}
		if result, ok = r.outcome(flow, root, result); !ok {
			return nil, false
		}
	}
	if flow["role"] == "end" || flow["role"] == "orphan" || len(list(flow["outputs"])) == 0 {
		return result, true
	}
	return r.each(list(flow["outputs"]), result)
}

func (r *reference) each(names []any, params object) (object, bool) {
	results, allOK := object{}, true
	for _, name := range names {
		result, ok := r.flow(name, params)
		results[name.(string)], allOK = result, allOK && ok
	}
	return results, allOK
}

func (r *reference) outcome(flow, condition, result object) (object, bool) {
	verdict, ok := judge(condition, result)
	if !ok {
		r.faults = append(r.faults, fmt.Sprintf("flow %q: condition %q", flow["name"], condition["name"]))
		return nil, false
	}
	branch := condition["destination"].(object)[map[bool]string{true: "isTrue", false: "isFalse"}[verdict]].(object)

	outcomes, allOK := object{}, true
	for _, item := range list(branch["conditions"]) {
		nested, isInline := item.(object)
		if !isInline {
			nested = named(list(flow["conditions"]), item)
		}
		outcome, ok := r.outcome(flow, nested, result)
		outcomes[nested["name"].(string)], allOK = outcome, allOK && ok
	}
	results, ok := r.each(list(branch["flows"]), result)

	outcome := object{}
	if len(outcomes) > 0 {
		outcome["conditions"] = outcomes
	}
	if len(results) > 0 {
		outcome["flows"] = results
	}
	return outcome, allOK && ok
}

func judge(condition, result object) (verdict, ok bool) {
	comparison := condition["comparison"]
	if comparison == nil {
		comparison = condition["comparision"]
	}
	a, b := operandOf(condition["type"], condition["target"], result), operandOf(condition["type"], comparison, result)
	if a == nil || b == nil {
		return false, false
	}
	less := false
	switch a := a.(type) {
	case float64:
		less = a < b.(float64)
	case string:
		less = a < b.(string)
	}
	return map[any]bool{"eq": a == b, "ne": a != b, "lt": less, "le": less || a == b, "gt": !less && a != b, "ge": !less}[condition["operator"]], true
}

// operandOf returns nil for what is missing or of another type.
func operandOf(kind, value any, result object) any {
	switch text, isText := value.(string); {
	case value == nil || text == "$":
		value = result["$"]
	case strings.HasPrefix(text, "$."):
		value = result
		for _, part := range strings.Split(text, ".")[1:] {
			if i, err := strconv.Atoi(part); err == nil && i < len(list(value)) {
				value = list(value)[i]
			} else {
				fields, _ := value.(object)
				value = fields[part]
			}
		}
	case isText && kind == "bool":
		value = text == "true"
	case isText && kind != "string":
		value, _ = strconv.ParseFloat(text, 64)
	}

	number, isNumber := value.(float64)
	_, isString := value.(string)
	_, isBool := value.(bool)
	if map[any]bool{"int": isNumber && number == float64(int(number)), "float": isNumber, "string": isString, "bool": isBool}[kind] {
		return value
	}
	return nil
}
