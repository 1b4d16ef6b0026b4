package workflow_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"bitflow.com/bitflow/libs/workflow"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first random workflow")
	seeds     = flag.Uint64("seeds", 500, "how many random workflows to run")
)

// apply is every function. Its result depends on all of its parameters, so a flow that is given
// the wrong ones shows in the workflow's result.
func apply(function string, params object) (any, error) {
	hash := fnv.New32a()
	fmt.Fprint(hash, function, params)
	h := hash.Sum32()
	digit := func(place int) float64 { return float64(h >> (4 * place) % 4) }
	switch {
	case h%61 == 0:
		return nil, errors.New("unlucky")
	case function == "scalar":
		return digit(1), nil
	case function == "constant":
		return object{"n": 1.0, "x": 0.25, "s": "b", "ok": true, "deep": object{"list": []any{0.0, 2.0}}}, nil
	}
	return object{
		"hash": float64(h), "n": digit(1), "x": digit(2) / 4, "s": string(rune('a' + int(digit(3)))), "ok": digit(4) < 2,
		"deep": object{"list": []any{digit(5), digit(6)}},
	}, nil
}

func call(_ context.Context, function string, data []byte) ([]byte, error) {
	var params object
	if err := json.Unmarshal(data, &params); err != nil {
		return nil, err
	}
	result, err := apply(function, params)
	if err != nil {
		return nil, err
	}
	return json.Marshal(result)
}

type generator struct {
	*rand.Rand
	size, inline int
	// backwards is the chance of each edge from a branch to an earlier flow.
	backwards float64
}

func (g *generator) pick(options ...any) any { return options[g.IntN(len(options))] }

func (g *generator) workflow() (flows []any) {
	g.size = 1 + g.IntN(7)
	for i := range g.size {
		flow := object{"name": fmt.Sprint("f", i), "function": g.pick("one", "two", "scalar", "constant"), "statement": "direct"}
		if i == 0 {
			flow["role"] = g.pick("start", "start", "start", "start", "orphan")
		} else if g.IntN(5) == 0 {
			flow["role"] = "end"
		}
		flow["outputs"] = g.successors(i, 0.005)
		// Loops on a constant never end, and a run to the budget takes as long as a hundred others.
		if g.backwards = 0.07; flow["function"] == "constant" {
			g.backwards = 0
		}
		if g.IntN(2) == 0 {
			flow["statement"], flow["conditions"] = "switch", g.conditions(i, flow["function"] == "scalar")
			if g.IntN(3) > 0 {
				delete(flow, "outputs")
			}
		}
		flows = append(flows, flow)
	}
	return flows
}

func (g *generator) successors(from int, backwards float64) (names []any) {
	for _, i := range g.Perm(g.size) {
		if i > from && g.IntN(3) == 0 || i <= from && g.Float64() < backwards {
			names = append(names, fmt.Sprint("f", i))
		}
	}
	return names
}

// conditions refer by name only to later ones, so they have no cycle. The root may stand anywhere.
func (g *generator) conditions(flow int, scalar bool) (conditions []any) {
	names := []any{g.pick("root", "c0"), "c1", "c2"}[:1+g.IntN(3)]
	for i, name := range names {
		conditions = append(conditions, g.condition(name, flow, scalar, names[i+1:]))
	}
	g.Shuffle(len(conditions), reflect.Swapper(conditions))
	return conditions
}

func (g *generator) condition(name any, flow int, scalar bool, later []any) object {
	c := object{"name": name, "operator": g.pick("eq", "ne", "lt", "le", "gt", "ge")}
	spelling := g.pick("comparison", "comparision").(string)
	switch kind := g.IntN(4); {
	case scalar:
		c["type"], c["target"], c[spelling] = g.pick("int", "float"), g.pick(nil, "$", 2.0), g.pick(1.0, "2", "$")
	case kind == 0:
		c["type"], c["target"], c[spelling] = "int", g.pick("$.n", "$.deep.list.1"), g.pick(1.0, "2", "$.deep.list.0")
	case kind == 1:
		c["type"], c["target"], c[spelling] = "float", g.pick("$.x", "$.n"), g.pick(0.25, "0.5", 1.0)
	case kind == 2:
		c["type"], c["target"], c[spelling] = "string", "$.s", g.pick("b", "bb", "$.s")
	default:
		c["type"], c["target"], c[spelling], c["operator"] = "bool", "$.ok", g.pick(true, false, "true", "false"), g.pick("eq", "ne")
	}
	if g.IntN(25) == 0 {
		c["target"] = g.pick("$", "$.missing", "$.deep", "$.deep.list.2", "$.x", "$.s")
	}

	branch := func() object {
		nested := slices.DeleteFunc(slices.Clone(later), func(any) bool { return g.IntN(2) == 0 })
		if g.IntN(5) == 0 {
			g.inline++
			nested = append(nested, g.condition(fmt.Sprint("inline", g.inline), flow, scalar, later))
		}
		return object{"conditions": nested, "flows": g.successors(flow, g.backwards)}
	}
	c["destination"] = object{"isTrue": branch(), "isFalse": branch()}
	return c
}

func TestRandomWorkflowsAgreeWithTheReference(t *testing.T) {
	kinds := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		flows := (&generator{Rand: rand.New(rand.NewPCG(seed, 0))}).workflow()
		manifest, _ := json.Marshal(object{"spec": object{"spec": flows}})
		kind, err := compare(t.Context(), flows, manifest, object{"seed": float64(seed)})
		if err != nil {
			t.Fatalf("-seed %d -seeds 1: %v\n%s", seed, err, manifest)
		}
		kinds[kind]++
	}
	t.Log(kinds)
	for _, kind := range []string{"refused", "budget", "function", "condition", "loop", "nested", "plain"} {
		if *seeds >= 500 && kinds[kind] < 5 {
			t.Errorf("only %d workflows of the kind %q were tried", kinds[kind], kind)
		}
	}
}

// compare runs a workflow on both interpreters, and returns what kind of run it was.
func compare(ctx context.Context, flows []any, manifest []byte, params object) (string, error) {
	declared, err := workflow.Decode(manifest)
	if err != nil {
		return "", err
	}
	r := reference{flows: flows}
	graph, err := workflow.Compile(&declared.Spec)
	if err != nil {
		// The flow that it names must indeed never finish.
		_, loop, found := strings.Cut(err.Error(), "the loop ")
		if !found {
			return "", err
		}
		if _, finished := r.flow(strings.Fields(loop)[0], params); finished {
			return "", fmt.Errorf("the reference finishes what was refused: %w", err)
		}
		return "refused", nil
	}

	want, ok := r.flow("f0", params)
	data, _ := json.Marshal(params)
	result, err := graph.Run(ctx, "", data, call)
	if !ok {
		return compareFailure(&r, err)
	}
	if err != nil {
		return "", fmt.Errorf("%w; want %v", err, want)
	}
	var got object
	if json.Unmarshal(result, &got) != nil || !reflect.DeepEqual(got, want) {
		return "", fmt.Errorf("got %s, want %v", result, want)
	}
	switch {
	case strings.Contains(string(result), `"f0":`):
		return "loop", nil
	case strings.Contains(string(result), `"conditions":`):
		return "nested", nil
	}
	return "plain", nil
}

func compareFailure(r *reference, err error) (string, error) {
	// Past the budget, the order of the calls decides which faults are reached.
	if r.calls > workflow.CallBudget && err != nil {
		return "budget", nil //nolint:nilerr // The run has to fail, and it has.
	}
	for _, fault := range r.faults {
		if err != nil && strings.HasPrefix(err.Error(), fault) {
			if strings.Contains(fault, "condition") {
				return "condition", nil
			}
			return "function", nil
		}
	}
	return "", fmt.Errorf("got the error %w, want one of %q, after %d calls", err, r.faults, r.calls)
}
