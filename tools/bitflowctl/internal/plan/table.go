package plan

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"bitflow.com/bitflow/libs/analysis/names"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tools/bitflowctl/internal/show"
)

func (plan *Plan) show(page *show.Page) {
	outputs := map[string][]string{}
	for _, source := range plan.Sources {
		pod := source.Annotations[apiv1.AnnotationPod]
		outputs[pod] = append(outputs[pod], strings.TrimPrefix(source.Name, names.OutputPrefix+pod+"."))
	}
	shards := map[string]string{}
	for _, shard := range plan.Shards {
		shards[shard.Pod] = ", " + shard.String()
	}
	rows := [][]any{{"NAMESPACE", "STEP", "POD", "SOURCE", "OUTPUTS", "NODE"}}
	for _, pod := range plan.Pods {
		rows = append(rows, []any{
			pod.Namespace, pod.Annotations[apiv1.AnnotationStep], pod.Name,
			cmp.Or(pod.Annotations[apiv1.AnnotationSource], "("+cmp.Or(pod.Annotations[apiv1.AnnotationGroup], pod.Labels[apiv1.LabelType])+shards[pod.Name]+")"),
			cmp.Or(strings.Join(outputs[pod.Name], ","), "-"), cmp.Or(pod.Annotations[names.AnnotationNode], "-"),
		})
	}
	page.Table(rows)
	page.Line()
	page.Line(fmt.Sprintf("pods: %d, outputs: %d, errors: %d", len(plan.Pods), len(plan.Sources), len(plan.Errors)))
}

func (c *Changes) show(page *show.Page) {
	rows := [][]any{{"ACTION", "STEP", "POD", "SOURCE", "REASON"}}
	add := func(action show.Toned, changes []Change) {
		for _, change := range changes {
			reads := cmp.Or(change.Source, change.Group)
			if change.Shard > 0 {
				reads = strings.TrimSpace(fmt.Sprintf("%s (shard %d)", reads, change.Shard))
			}
			rows = append(rows, []any{action, change.Step, change.Pod, cmp.Or(reads, "-"), change.Reason})
		}
	}
	add(show.Good.Of("create"), c.Create)
	add(show.Waiting.Of("restart"), c.Restart)
	add(show.Bad.Of("delete"), c.Delete)
	if len(rows) > 1 {
		page.Table(rows)
		page.Line()
	}
	for _, move := range c.Moves {
		page.Line(move.String())
	}
	page.Line(fmt.Sprintf("create: %d, restart: %d, delete: %d, keep: %d, errors: %d", len(c.Create), len(c.Restart), len(c.Delete), c.Kept, len(c.Errors)))
}

func showErrors(out io.Writer, errs []Error) {
	for _, e := range errs {
		fmt.Fprintln(out, show.Inert(strings.Join(slices.DeleteFunc([]string{e.Object, e.Field, e.Message}, func(part string) bool { return part == "" }), ": ")))
	}
}
