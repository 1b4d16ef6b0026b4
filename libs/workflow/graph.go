// Package workflow checks workflows and interprets them. It is pure: how a function is called is
// up to its user.
package workflow

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/libs/workflow/trigger"
)

const (
	maxNameLength = 253
	// The kernel refuses to start a process with a much longer variable.
	maxEnvBytes = 64 << 10
)

// Graph is a checked workflow. It is never changed once compiled.
type Graph struct {
	start *flow
	flows map[string]*flow
}

type flow struct {
	name, function string
	path           *field.Path
	// root is nil unless the flow is a switch.
	root *condition
	// outputs is empty for an end or an orphan, whatever it declares.
	outputs []*flow
}

// Compile checks a workflow. Its error names each field that has to change, on one line that is
// short enough for a status.
func Compile(spec *serverless.WorkflowSpec) (*Graph, error) {
	c := compiler{Graph: Graph{flows: map[string]*flow{}}}
	path := field.NewPath("spec", "spec")

	flows := make([]*flow, len(spec.Flows))
	for i := range spec.Flows {
		flows[i] = c.declare(path.Index(i), &spec.Flows[i])
	}
	if c.start == nil {
		c.refuse(path, "needs one flow with the role start or orphan")
	}
	for i := range spec.Flows {
		c.connect(flows[i], &spec.Flows[i])
	}
	if len(c.problems) == 0 {
		c.checkLoops(flows)
	}
	c.checkEnv(spec.Env)
	if spec.TimeoutSeconds < 0 || spec.Timeout() > trigger.MaxTimeout {
		c.refuse(field.NewPath("spec", "timeoutSeconds"), "must be from 1 to %.0f", trigger.MaxTimeout.Seconds())
	}

	if len(c.problems) > 0 {
		return nil, summarize(c.problems)
	}
	return &c.Graph, nil
}

type compiler struct {
	Graph
	problems []string
}

func (c *compiler) refuse(path *field.Path, format string, args ...any) {
	c.problems = append(c.problems, fmt.Sprintf("%.300s: %.300s", path.String(), fmt.Sprintf(format, args...)))
}

func summarize(problems []string) error {
	const shown = 3
	if len(problems) > shown {
		problems = append(problems[:shown], fmt.Sprintf("and %d more", len(problems)-shown))
	}
	return errors.New(strings.Join(problems, "; "))
}

func (c *compiler) declare(path *field.Path, declared *serverless.Flow) *flow {
	f := &flow{name: declared.Name, function: declared.Function, path: path}
	c.checkName(path.Child("name"), f.name)
	if c.flows[f.name] != nil {
		c.refuse(path.Child("name"), "duplicate flow name %.80q", f.name)
	}
	c.flows[f.name] = f

	if len(validation.IsDNS1123Subdomain(f.function)) > 0 {
		c.refuse(path.Child("function"), "%.80q is not the name of a Function: a workflow can call only those of its own namespace, by their plain names", f.function)
	}

	switch declared.Role {
	case "", serverless.End:
	case serverless.Start, serverless.Orphan:
		if c.start != nil {
			c.refuse(path.Child("role"), "only one flow can be the start or an orphan, and %.80q is already", c.start.name)
		} else {
			c.start = f
		}
	default:
		c.refuse(path.Child("role"), "%.80q is not one of start, end, orphan", declared.Role)
	}
	return f
}

func (c *compiler) checkName(path *field.Path, name string) {
	if name == "" {
		c.refuse(path, "is missing")
	} else if len(name) > maxNameLength {
		c.refuse(path, "has %d bytes, and the limit is %d", len(name), maxNameLength)
	}
}

func (c *compiler) connect(f *flow, declared *serverless.Flow) {
	outputs := c.lookUpFlows(f.path.Child("outputs"), declared.Outputs)
	if declared.Role != serverless.End && declared.Role != serverless.Orphan {
		f.outputs = outputs
	}

	conditions := f.path.Child("conditions")
	switch declared.Statement {
	case "", serverless.Direct:
		if len(declared.Conditions) > 0 {
			c.refuse(conditions, "only a flow with the statement switch has conditions")
		}
	case serverless.Switch:
		if len(declared.Conditions) == 0 {
			c.refuse(conditions, "a switch needs at least one condition")
		} else {
			f.root = c.compileSwitch(conditions, declared.Conditions)
		}
	default:
		c.refuse(f.path.Child("statement"), "%.80q is not one of direct, switch", declared.Statement)
	}
}

func (c *compiler) lookUpFlows(path *field.Path, names []string) []*flow {
	var flows []*flow
	for i, name := range names {
		switch f := c.flows[name]; {
		case f == nil:
			c.refuse(path.Index(i), "unknown flow %.80q", name)
		case slices.Contains(flows, f):
			c.refuse(path.Index(i), "duplicate flow %.80q", name)
		default:
			flows = append(flows, f)
		}
	}
	return flows
}

func (c *compiler) checkEnv(env map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		path := field.NewPath("spec", "env").Key(name)
		switch value := env[name]; {
		case len(validation.IsRelaxedEnvVarName(name)) > 0:
			c.refuse(path, "a variable's name is printable ASCII without =")
		case strings.Contains(value, "\x00"):
			c.refuse(path, "a variable cannot hold a NUL character")
		case len(name)+len(value) > maxEnvBytes:
			c.refuse(path, "has %d bytes, and the limit is %d", len(name)+len(value), maxEnvBytes)
		}
	}
}
