package inspect

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tools/bitflowctl/internal/exit"
	"bitflow.com/bitflow/tools/bitflowctl/internal/show"
)

func getCommand() *cobra.Command {
	get := &cobra.Command{
		Use: "get", Short: "List sources, steps, pods or regions, with what they belong to",
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	get.AddCommand(sourcesCommand(),
		lister("step", "bst", &query{}, (*call).steps, (*call).stepRows),
		podsCommand(),
		lister("region", "bre", &query{}, (*call).regions, (*call).regionRows))
	return get
}

func sourcesCommand() *cobra.Command {
	q := &query{}
	command := lister("source", "bso", q, (*call).sources, (*call).sourceRows)
	command.Flags().StringVarP(&q.selector, "selector", "l", "", "label selector, as kubectl takes it")
	command.Flags().StringVar(&q.step, "step", "", "list only those that the step of this `name` takes")
	command.PreRunE = func(*cobra.Command, []string) error {
		if _, err := labels.Parse(q.selector); err != nil {
			return exit.Usage.Errorf("--selector: %w", err)
		}
		return nil
	}
	return command
}

func podsCommand() *cobra.Command {
	q := &query{}
	command := lister("pod", "po", q, (*call).pods, (*call).podRows)
	command.Flags().StringVar(&q.step, "step", "", "list only those of the step of this `name`")
	return command
}

// lister returns the command for one kind. Flags may fill in the query.
func lister[T named](kind, alias string, q *query, list listing[T], rows func(*call, []T) [][]any) *cobra.Command {
	command := &cobra.Command{Use: kind + "s [NAME]", Aliases: []string{alias, kind}, Short: "List " + kind + "s", Args: cobra.MaximumNArgs(1)}
	format := show.AddFormat(command, "table")
	addAllNamespaces(command)
	command.Flags().UintVar(&q.limit, "limit", 0, "list only the first `N`; by default all")
	return connected(command, func(ctx context.Context, c *call) error {
		if len(c.args) > 0 {
			q.name = c.args[0]
		}
		// A program that asks for pods gets only those that exist.
		q.due, q.names = format.Name == "table", format.Name != "table"
		items, more, err := list(c, ctx, *q)
		if err != nil {
			return err
		}
		if len(c.args) > 0 && (len(items) == 0 || q.name == "") {
			return exit.NotFound.Errorf("there is no %s %q", kind, q.name)
		}
		result := make([]json.RawMessage, len(items))
		for i := 0; i < len(items) && format.Name != "table" && err == nil; i++ {
			result[i], err = show.Marshal(items[i])
		}
		err = errors.Join(err, format.Print(c.out, map[string]any{kind + "s": result}, func(page *show.Page) { page.Table(rows(c, items)) }))
		if more {
			fmt.Fprintf(c.errs, "There are more %ss than --limit %d.\n", kind, q.limit)
		}
		return err
	}, completing(list))
}

func (c *call) stepRows(steps []*pb.StepStatus) [][]any {
	rows := [][]any{{"STEP", "TYPE", "SOURCES", "READY", "UP-TO-DATE", "WAITING", "STATUS"}}
	var connectivity []show.Toned
	for _, step := range steps {
		p := step.GetProgress()
		state := cmp.Or(p.GetReason(), "Pending")
		if p.GetReady() && p.GetDegradedReason() != "" {
			state = "Degraded: " + p.GetDegradedReason()
		}
		connectivity = append(connectivity, show.ToneOf(step.GetHealth()).Of(step.GetConnectivity()))
		rows = append(rows, []any{
			c.nameOf(step), cmp.Or(step.GetType(), "-"), step.GetSourceCount(), fmt.Sprintf("%d/%d", p.GetReadyPods(), p.GetDesiredPods()),
			p.GetUpdatedPods(), p.GetWaitingPods(), show.ToneOf(step.GetHealth()).Of(state),
		})
	}
	return withColumn(rows, "CONNECTIVITY", connectivity)
}

func (c *call) sourceRows(sources []*pb.SourceStatus) [][]any {
	rows := [][]any{{"SOURCE", "STATUS", "URL", "FROM", "TAKEN BY", "LABELS"}}
	for _, source := range sources {
		state := show.Good.Of("Ready")
		if source.GetValidationError() != "" {
			state = show.Bad.Of("Invalid")
		} else if !source.GetReady() {
			state = show.Waiting.Of("Away")
		}
		rows = append(rows, []any{
			c.nameOf(source), state, fmt.Sprintf("%.60s", source.GetUrl()), cmp.Or(source.GetProducer().GetStep(), "-"), few(source.GetSteps()),
			cmp.Or(strings.Join(source.GetDisplayLabels(), ","), "<none>"),
		})
	}
	return rows
}

var connectivityTones = map[apiv1.Connectivity]show.Tone{
	apiv1.ConnectivityFull: show.Good, apiv1.ConnectivityPartial: show.Waiting, apiv1.ConnectivityNone: show.Bad,
}

func (c *call) podRows(pods []*pb.Pod) [][]any {
	rows := [][]any{{"POD", "STEP", "STATUS", "NODE", "READS", ""}}
	var shards, connectivity []show.Toned
	for i, pod := range pods {
		shards = append(shards, show.Toned{})
		if pod.Shard != nil {
			shards[i].Text = fmt.Sprint(pod.GetShard())
		}
		connectivity = append(connectivity, connectivityTones[apiv1.Connectivity(pod.GetConnectivity())].Of(pod.GetConnectivity()))
		state := show.Good.Of("Ready")
		switch {
		case pod.GetDue():
			state = show.Waiting.Of("Waiting")
		case pod.GetTrouble() != "":
			state = show.Bad.Of("Failing")
		case !pod.GetReady():
			state = show.Waiting.Of("Starting")
		}
		reads := cmp.Or(strings.Join(pod.GetSources(), ""), "-")
		if pod.GetSourceCount() > 1 || pod.GetSourceCount() == 0 && pod.Shard != nil {
			reads = fmt.Sprintf("%d sources", pod.GetSourceCount())
		}
		if pod.GetGroup() != "" {
			reads += " (" + pod.GetGroup() + ")"
		}
		rows = append(rows, []any{c.nameOf(pod), pod.GetStep(), state, cmp.Or(pod.GetNode(), "-"), reads,
			cmp.Or(pod.GetTrouble(), pod.GetConnectivityMessage(), pod.GetDegradedMessage())})
	}
	return withColumn(withColumn(rows, "SHARD", shards), "CONNECTIVITY", connectivity)
}
