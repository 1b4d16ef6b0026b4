package workflow

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// compile takes the YAML of a workflow's spec.
func compile(t testing.TB, spec string) (*Graph, error) {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(spec))
	if err != nil {
		t.Fatal(err)
	}
	declared, err := Decode(fmt.Appendf(nil, `{"spec":%s}`, data))
	if err != nil {
		return nil, err
	}
	return Compile(&declared.Spec)
}

func flows(list ...string) string { return "spec: [" + strings.Join(list, ", ") + "]" }

// switching is a workflow whose start, a, switches between b and c.
func switching(conditions ...string) string {
	return flows("{name: a, function: a, role: start, statement: switch, conditions: ["+strings.Join(conditions, ", ")+"]}",
		"{name: b, function: b}", "{name: c, function: c}")
}

// isOne is a condition, given its name and its destination.
func isOne(name, destination string) string {
	return fmt.Sprintf("{name: %s, type: int, operator: eq, comparison: 1, destination: {%s}}", name, destination)
}

func TestRefusalsNameTheField(t *testing.T) {
	const orphan, first = "{name: a, function: f, role: orphan}", "spec.spec[0].conditions[0]"
	for name, test := range map[string]struct{ spec, want string }{
		"no flows":                      {flows(), "spec.spec: needs one flow with the role start or orphan"},
		"a start and an orphan":         {flows(orphan, "{name: b, function: f, role: start}"), `spec.spec[1].role: only one flow can be the start or an orphan, and "a" is already`},
		"a duplicate flow":              {flows(orphan, "{name: a, function: f}"), `spec.spec[1].name: duplicate flow name "a"`},
		"a flow without a name":         {flows(orphan, "{function: f}"), "spec.spec[1].name: is missing"},
		"an unknown output":             {flows("{name: a, function: f, role: start, outputs: [b]}"), `spec.spec[0].outputs[0]: unknown flow "b"`},
		"an output twice":               {flows(orphan, "{name: b, function: f, outputs: [a, a]}"), `spec.spec[1].outputs[1]: duplicate flow "a"`},
		"another namespace's function":  {flows("{name: a, function: other/f, role: orphan}"), `spec.spec[0].function: "other/f" is not the name of a Function`},
		"an unknown role":               {flows(orphan, "{name: b, function: f, role: middle}"), `spec.spec[1].role: "middle" is not one of`},
		"an unknown statement":          {flows(orphan, "{name: b, function: f, statement: loop}"), `spec.spec[1].statement: "loop" is not one of`},
		"an unknown field":              {flows("{name: a, function: f, role: orphan, output: [a]}"), "spec.spec[0].output: is not a known field"},
		"a switch without conditions":   {switching(), "spec.spec[0].conditions: a switch needs at least one condition"},
		"conditions without a switch":   {flows("{name: a, function: f, role: orphan, conditions: [" + isOne("p", "") + "]}"), "spec.spec[0].conditions: only a flow with the statement switch"},
		"a duplicate condition":         {switching(isOne("p", ""), isOne("p", "")), `spec.spec[0].conditions[1].name: duplicate condition name "p"`},
		"a duplicate inline":            {switching(isOne("p", "isTrue: {conditions: ["+isOne("p", "")+"]}")), first + `.destination.isTrue.conditions[0].name: duplicate condition name "p"`},
		"an unknown condition":          {switching(isOne("p", "isFalse: {conditions: [q]}")), first + `.destination.isFalse.conditions[0]: unknown condition "q"`},
		"a condition twice":             {switching(isOne("p", "isTrue: {conditions: [q, q]}"), isOne("q", "")), first + `.destination.isTrue.conditions[1]: duplicate condition "q"`},
		"an unknown flow in a branch":   {switching(isOne("p", "isTrue: {flows: [d]}")), first + `.destination.isTrue.flows[0]: unknown flow "d"`},
		"an unknown field inline":       {switching(isOne("p", "isTrue: {conditions: [{name: q, typ: int}]}")), first + ".destination.isTrue.conditions[0].typ: is not a known field"},
		"a mistyped field inline":       {switching(isOne("p", "isTrue: {conditions: [{name: [q]}]}")), first + ".destination.isTrue.conditions[0].name: must be a string, not array"},
		"a number for a condition":      {switching(isOne("p", "isTrue: {conditions: [5]}")), first + ".destination.isTrue.conditions[0]: must be an object, not number"},
		"a cycle among conditions":      {switching(isOne("p", "isTrue: {conditions: [q]}"), isOne("q", "isFalse: {conditions: [p]}")), first + ".destination: the conditions form a cycle: p -> q -> p"},
		"an ordered bool":               {switching("{name: p, type: bool, operator: lt, comparison: true}"), first + ".operator: a bool has no order"},
		"an unknown operator":           {switching("{name: p, type: int, operator: is, comparison: 1}"), first + `.operator: "is" is not one of`},
		"an unknown type":               {switching("{name: p, type: date, operator: eq, comparison: 1}"), first + `.type: "date" is not one of`},
		"a word for an int":             {switching("{name: p, type: int, operator: eq, comparision: five}"), first + `.comparision: "five" is not an int`},
		"a fraction for an int":         {switching("{name: p, type: int, operator: eq, comparison: 0.9}"), first + ".comparison: 0.9 is not an int (the type float takes any number)"},
		"a number for a string":         {switching("{name: p, type: string, operator: eq, comparison: 5}"), first + ".comparison: 5 is not a string"},
		"a number for a bool":           {switching("{name: p, type: bool, operator: eq, target: 1, comparison: true}"), first + ".target: 1 is not a bool"},
		"a list for a literal":          {switching("{name: p, type: int, operator: eq, comparison: [1]}"), first + ".comparison: [1] is not an int"},
		"a broken path":                 {switching("{name: p, type: int, operator: eq, target: $.a..b, comparison: 1}"), first + `.target: the path "$.a..b" has an empty part`},
		"no comparison":                 {switching("{name: p, type: int, operator: eq}"), first + ".comparison: is missing"},
		"both spellings":                {switching("{name: p, type: int, operator: eq, comparison: 1, comparision: 2}"), first + ".comparision: is another spelling"},
		"a loop of outputs":             {flows("{name: a, function: f, role: start, outputs: [b]}", "{name: b, function: f, outputs: [c]}", "{name: c, function: f, outputs: [b]}"), "spec.spec[1].outputs: the loop b -> c -> b has no way out"},
		"a loop with a side output":     {flows("{name: a, function: f, role: start, outputs: [b, a]}", "{name: b, function: f, role: end}"), "spec.spec[0].outputs: the loop a -> a has no way out"},
		"a switch that always loops":    {switching(isOne("p", "isTrue: {flows: [a]}, isFalse: {flows: [b, a]}")), "spec.spec[0].conditions: the loop a -> a has no way out"},
		"a variable with an equal sign": {"env: {a=b: c}\n" + flows(orphan), "spec.env[a=b]: a variable's name"},
		"a deadline too far away":       {"timeoutSeconds: 301\n" + flows(orphan), "spec.timeoutSeconds: must be from 1 to 300"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := compile(t, test.spec); err == nil || !strings.HasPrefix(err.Error(), test.want) || strings.Contains(err.Error(), "; spec") {
				t.Errorf("got  %v\nwant %s, and no other problem", err, test.want)
			}
		})
	}
}

func TestManyProblemsMakeAShortMessage(t *testing.T) {
	_, err := compile(t, flows("{name: a, function: f, role: start, outputs: ["+strings.Repeat(strings.Repeat("x", 1000)+",", 100)+"]}"))
	if err == nil || len(err.Error()) > 1000 || !strings.HasSuffix(err.Error(), "and 97 more") {
		t.Errorf("got %v", err)
	}
}
