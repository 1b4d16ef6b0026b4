package render

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

var ours = regexp.MustCompile(`(\$?)\{((?i:BITFLOW)[-_][-._a-zA-Z0-9]*)\}`)

// Unfilled finds the {BITFLOW_…} placeholders in the template that its pods would get as they are written.
func (r *Renderer) Unfilled() spec.Problems {
	example := &pb.Assignment{Group: r.step.GroupOf(nil)}
	if r.step.Spec.Type == apiv1.OneToOne {
		example.Source = &pb.Source{}
	}
	shared := r.variables(example)
	maps.Copy(shared, r.extraEnv)

	var problems spec.Problems
	check := func(values map[string]string, field, text string) {
		for _, match := range ours.FindAllStringSubmatch(text, -1) {
			if _, known := values[match[2]]; !known && match[1] == "" {
				problems = append(problems, spec.Problem{Field: field, Message: fmt.Sprintf("{%s} is not filled in: this step has only %s",
					match[2], strings.Join(slices.Sorted(maps.Keys(values)), ", "))})
			}
		}
	}
	pod := &r.step.Spec.Template.Spec
	for path, container := range containersOf(pod) {
		values := shared
		if container == &pod.Containers[r.step.MainContainer] {
			values = r.mainVariables(shared, example)
		}
		for i, word := range container.Command {
			check(values, fmt.Sprintf("%s.command[%d]", path, i), word)
		}
		for i, word := range container.Args {
			check(values, fmt.Sprintf("%s.args[%d]", path, i), word)
		}
		for i, variable := range container.Env {
			check(values, fmt.Sprintf("%s.env[%d].value", path, i), variable.Value)
		}
	}
	return problems
}
