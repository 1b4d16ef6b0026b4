package workflow

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func mustCompile(t *testing.T, spec string) *Graph {
	t.Helper()
	graph, err := compile(t, spec)
	if err != nil {
		t.Fatal(err)
	}
	return graph
}

// returning has the function a return a result, and any other its parameters.
func returning(result string) Caller {
	return func(_ context.Context, function string, params []byte) ([]byte, error) {
		if function == "a" {
			return []byte(result), nil
		}
		return params, nil
	}
}

func TestConditions(t *testing.T) {
	for _, test := range []struct{ condition, result, want string }{
		{`type: int, operator: eq, comparision: 5`, `5`, "true"},
		{`type: int, operator: eq, target: "", comparison: "5"`, `5.0`, "true"},
		{`type: int, operator: eq, comparison: 9007199254740993`, `9007199254740992`, "false"},
		{`type: int, operator: lt, comparison: "123456789012345678901234567891"`, `123456789012345678901234567890`, "true"},
		{`type: int, operator: gt, target: 3, comparison: $`, `2`, "true"},
		{`type: int, operator: le, target: $.a.1, comparison: $.b.0`, `{"a":[9,2],"b":{"0":2}}`, "true"},
		{`type: int, operator: eq, target: $.1.a, comparison: 7`, `[0,{"a":7}]`, "true"},
		{`type: float, operator: ge, target: $.score, comparison: 0.9`, `{"score":0.9}`, "true"},
		{`type: float, operator: ge, target: $.score, comparison: "0.9"`, `{"score":0.8999}`, "false"},
		{`type: float, operator: ge, target: $.score, comparison: 0.9`, `{"score":1}`, "true"},
		{`type: string, operator: lt, comparison: "9"`, `"10"`, "true"},
		{`type: string, operator: eq, comparison: $5`, `"$5"`, "true"},
		{`type: string, operator: eq, comparison: ""`, `""`, "true"},
		{`type: bool, operator: ne, comparison: false`, `true`, "true"},
		{`type: bool, operator: eq, comparison: "false"`, `false`, "true"},

		{`type: int, operator: eq, comparison: 5`, `"5"`, `$ is "5", which is not an int`},
		{`type: int, operator: eq, comparison: 5`, `null`, `$ is null, which is not an int`},
		{`type: int, operator: eq, comparison: 5`, `1e999999999`, `$ is 1e999999999, which is not an int`},
		{`type: int, operator: eq, comparison: 5`, `{"a":5}`, "$ stands for a scalar result, but the result is an object"},
		{`type: int, operator: eq, target: $.a.b, comparison: 5`, `{"a":5}`, "the result has no $.a.b"},
		{`type: int, operator: eq, target: $.a.1, comparison: 5`, `{"a":[5]}`, "the result has no $.a.1"},
		{`type: int, operator: eq, target: $.a.-1, comparison: 5`, `{"a":[5]}`, "the result has no $.a.-1"},
	} {
		graph := mustCompile(t, switching("{name: p, "+test.condition+", destination: {isTrue: {flows: [b]}, isFalse: {flows: [c]}}}"))
		result, err := graph.Run(t.Context(), "", []byte("{}"), returning(test.result))
		want, isVerdict := map[string]string{"true": `{"flows":{"b":`, "false": `{"flows":{"c":`}[test.want]
		got := string(result)
		if !isVerdict {
			got, want = fmt.Sprint(err), `flow "a": condition "p": `+test.want
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s on %s: got %s, %v; want %s", test.condition, test.result, result, err, test.want)
		}
	}
}

func TestShapesOfResults(t *testing.T) {
	for name, test := range map[string]struct{ spec, result, want string }{
		"a list is wrapped like a scalar": {flows("{name: a, function: a, role: orphan}"), `[1]`, `{"$":[1]}`},
		"an end ignores its outputs": {
			flows("{name: a, function: a, role: start, outputs: [b]}", "{name: b, function: b, role: end, outputs: [a]}"),
			`{"n":18446744073709551617}`, `{"b":{"n":18446744073709551617}}`,
		},
		"an empty branch": {switching(isOne("p", "isFalse: {flows: [b]}")), `1`, `{}`},
		"root goes before the first": {
			switching(isOne("p", "isTrue: {flows: [b]}"), isOne("root", "isTrue: {conditions: [p], flows: [c]}")),
			`1`, `{"conditions":{"p":{"flows":{"b":{"$":1}}}},"flows":{"c":{"$":1}}}`,
		},
		"a switch's outputs get its outcome": {
			flows("{name: a, function: a, role: start, outputs: [c], statement: switch, conditions: ["+isOne("p", "isTrue: {flows: [b]}")+"]}",
				"{name: b, function: b}", "{name: c, function: c}"),
			`1`, `{"c":{"flows":{"b":{"$":1}}}}`,
		},
	} {
		if got, err := mustCompile(t, test.spec).Run(t.Context(), "", []byte("{}"), returning(test.result)); string(got) != test.want {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, test.want)
		}
	}
}

func TestTheBudgetIsExact(t *testing.T) {
	graph := mustCompile(t, switching(isOne("p", "isFalse: {flows: [a]}")))
	for needed, want := range map[int]error{CallBudget: nil, CallBudget + 1: ErrBudget} {
		calls := 0
		_, err := graph.Run(t.Context(), "", []byte("{}"), func(context.Context, string, []byte) ([]byte, error) {
			calls++
			return fmt.Append(nil, needed-calls+1), nil
		})
		if !errors.Is(err, want) || calls != CallBudget {
			t.Errorf("a loop of %d made %d calls, and ended with %v", needed, calls, err)
		}
	}
}

func TestTheFirstErrorCancelsTheRest(t *testing.T) {
	graph := mustCompile(t, flows(
		"{name: a, function: a, role: start, outputs: [slow, inner]}",
		"{name: slow, function: slow, outputs: [never]}",
		"{name: inner, function: a, outputs: [never], statement: switch, conditions: ["+isOne("p", "isTrue: {flows: [slow, bad]}")+"]}",
		"{name: bad, function: bad}", "{name: never, function: never}"))

	var bothSlow sync.WaitGroup
	bothSlow.Add(2)
	var cancelled atomic.Int32
	_, err := graph.Run(t.Context(), "", []byte("{}"), func(ctx context.Context, function string, _ []byte) ([]byte, error) {
		switch function {
		case "slow":
			bothSlow.Done()
			<-ctx.Done()
			cancelled.Add(1)
		case "bad":
			bothSlow.Wait() // which also shows that siblings run at once
			return nil, errors.New("boom")
		case "never":
			t.Error("a flow ran after the failure")
		}
		return []byte("1"), nil
	})
	if fmt.Sprint(err) != `flow "bad": boom` || cancelled.Load() != 2 {
		t.Errorf("got %v, with %d calls cancelled", err, cancelled.Load())
	}
}

func TestResultsAreBounded(t *testing.T) {
	large := `"` + strings.Repeat("x", 3<<20) + `"`
	fanOut := mustCompile(t, switching(isOne("p", "isTrue: {flows: [b, c]}")))
	_, err := fanOut.Run(t.Context(), "", []byte("{}"), func(_ context.Context, function string, _ []byte) ([]byte, error) {
		return []byte(map[bool]string{true: "1", false: large}[function == "a"]), nil
	})
	if !errors.Is(err, ErrTooLarge) {
		t.Errorf("two large results: %v", err)
	}

	// Each level doubles the outcome, and none calls a function.
	var lattice []string
	for level := range 100 {
		next := fmt.Sprintf("isTrue: {conditions: [p%d, q%[1]d]}", level+1)
		lattice = append(lattice, isOne(fmt.Sprint("p", level), next), isOne(fmt.Sprint("q", level), next))
	}
	_, err = mustCompile(t, switching(append(lattice, isOne("p100", ""), isOne("q100", ""))...)).Run(t.Context(), "", []byte("{}"), returning("1"))
	if !errors.Is(err, ErrTooLarge) {
		t.Errorf("conditions that unfold: %v", err)
	}

	orphan := mustCompile(t, flows("{name: a, function: a, role: orphan}"))
	deep := strings.Repeat("[", maxDepth) + strings.Repeat("]", maxDepth)
	if _, err := orphan.Run(t.Context(), "", []byte("{}"), returning(deep)); err == nil || !strings.Contains(err.Error(), "nested") {
		t.Errorf("a deep result: %v", err)
	}
	if _, err := orphan.Run(t.Context(), "", []byte("{}"), returning(`"\"`+deep+`"`)); err != nil {
		t.Errorf("brackets in a string: %v", err)
	}
}
