package workflow

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
)

const (
	rootName      = "root"
	maxConditions = 256
)

type condition struct {
	name               string
	path               *field.Path
	kind               serverless.ConditionType
	operator           serverless.Operator
	target, comparison operand
	isTrue, isFalse    branch
}

type branch struct {
	conditions []*condition
	flows      []*flow
}

// switchCompiler compiles the conditions of one flow, which share one set of names whether they
// are listed or inline.
type switchCompiler struct {
	*compiler
	all    []*condition
	byName map[string]*condition
	// references wait until every name is known.
	references []reference
}

type reference struct {
	path *field.Path
	name string
	from *branch
}

// compileSwitch returns the root condition.
func (c *compiler) compileSwitch(path *field.Path, declared []serverless.Condition) *condition {
	s := switchCompiler{compiler: c, byName: map[string]*condition{}}
	var root *condition
	for i := range declared {
		if compiled := s.compile(path.Index(i), &declared[i]); i == 0 || compiled.name == rootName {
			root = compiled
		}
	}
	if len(s.all) > maxConditions {
		c.refuse(path, "a flow can have at most %d conditions", maxConditions)
		return root
	}
	s.resolve()
	s.checkCycles()
	return root
}

func (s *switchCompiler) compile(path *field.Path, declared *serverless.Condition) *condition {
	c := &condition{name: declared.Name, path: path, kind: declared.Type, operator: declared.Operator}
	s.all = append(s.all, c)
	if len(s.all) > maxConditions {
		return c
	}
	s.checkName(path.Child("name"), c.name)
	if s.byName[c.name] != nil {
		s.refuse(path.Child("name"), "duplicate condition name %.80q", c.name)
	}
	s.byName[c.name] = c

	s.checkOperator(c)
	s.compileOperands(c, declared)
	s.compileBranch(path.Child("destination", "isTrue"), &c.isTrue, declared.Destination.IsTrue)
	s.compileBranch(path.Child("destination", "isFalse"), &c.isFalse, declared.Destination.IsFalse)
	return c
}

func (s *switchCompiler) checkOperator(c *condition) {
	switch c.operator {
	case serverless.Eq, serverless.Ne:
	case serverless.Lt, serverless.Le, serverless.Gt, serverless.Ge:
		if c.kind == serverless.Bool {
			s.refuse(c.path.Child("operator"), "a bool has no order, so it takes eq or ne, not %s", c.operator)
		}
	default:
		s.refuse(c.path.Child("operator"), "%.80q is not one of eq, ne, lt, le, gt, ge", c.operator)
	}
}

func (s *switchCompiler) compileOperands(c *condition, declared *serverless.Condition) {
	if _, known := typeNames[c.kind]; !known {
		s.refuse(c.path.Child("type"), "%.80q is not one of string, int, float, bool", c.kind)
		return
	}
	var err error
	if declared.Target != nil && string(declared.Target.Raw) != `""` {
		if c.target, err = parseOperand(declared.Target.Raw, c.kind); err != nil {
			s.refuse(c.path.Child("target"), "%v", err)
		}
	}

	spelling := "comparison"
	if declared.Comparision != nil {
		spelling = "comparision"
	}
	switch given := cmp.Or(declared.Comparison, declared.Comparision); {
	case given == nil:
		s.refuse(c.path.Child(spelling), "is missing")
	case declared.Comparison != nil && declared.Comparision != nil:
		s.refuse(c.path.Child(spelling), "is another spelling of comparison, so give only one")
	default:
		if c.comparison, err = parseOperand(given.Raw, c.kind); err != nil {
			s.refuse(c.path.Child(spelling), "%v", err)
		}
	}
}

func (s *switchCompiler) compileBranch(path *field.Path, b *branch, declared serverless.Branch) {
	b.flows = s.lookUpFlows(path.Child("flows"), declared.Flows)
	for i, nested := range declared.Conditions {
		path := path.Child("conditions").Index(i)
		var name string
		if json.Unmarshal(nested.Raw, &name) == nil {
			s.references = append(s.references, reference{path, name, b})
			continue
		}
		// The API server cannot check these: a schema has no recursion.
		var inline serverless.Condition
		if problems := decodeStrictly(path.String(), nested.Raw, &inline); len(problems) > 0 {
			s.problems = append(s.problems, problems...)
			continue
		}
		b.conditions = append(b.conditions, s.compile(path, &inline))
	}
}

func (s *switchCompiler) resolve() {
	for _, r := range s.references {
		switch c := s.byName[r.name]; {
		case c == nil:
			s.refuse(r.path, "unknown condition %.80q", r.name)
		case slices.Contains(r.from.conditions, c):
			s.refuse(r.path, "duplicate condition %.80q", r.name)
		default:
			r.from.conditions = append(r.from.conditions, c)
		}
	}
}

func (s *switchCompiler) checkCycles() {
	visited := map[*condition]bool{}
	var visit func(c *condition, trail []string)
	visit = func(c *condition, trail []string) {
		if i := slices.Index(trail, c.name); i >= 0 && visited[c] {
			s.refuse(c.path.Child("destination"), "the conditions form a cycle: %s -> %s", strings.Join(trail[i:], " -> "), c.name)
		}
		if visited[c] {
			return
		}
		visited[c] = true
		for _, next := range slices.Concat(c.isTrue.conditions, c.isFalse.conditions) {
			visit(next, append(trail, c.name))
		}
	}
	for _, c := range s.all {
		visit(c, nil)
	}
}
