package inspect

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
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
	var selector string
	sources := lister("source", []string{"bso"}, func(all *pb.GetStatusResponse) *[]*pb.SourceStatus { return &all.Sources }, (*call).sourceRows,
		func(source *pb.SourceStatus) bool {
			wanted, _ := labels.Parse(selector) // PreRunE has tried it
			return wanted.Matches(labels.Set(source.GetLabels()))
		})
	sources.Flags().StringVarP(&selector, "selector", "l", "", "label selector, as kubectl takes it")
	sources.PreRunE = func(*cobra.Command, []string) error {
		if _, err := labels.Parse(selector); err != nil {
			return exit.Usage.Errorf("--selector: %w", err)
		}
		return nil
	}
	get.AddCommand(sources,
		lister("step", []string{"bst"}, func(all *pb.GetStatusResponse) *[]*pb.StepStatus { return &all.Steps }, (*call).stepRows, nil),
		lister("pod", []string{"po"}, func(all *pb.GetStatusResponse) *[]*pb.Pod { return &all.Pods }, (*call).podRows, nil),
		lister("region", []string{"bre"}, func(all *pb.GetStatusResponse) *[]*pb.Region { return &all.Regions }, (*call).regionRows, nil))
	return get
}

// lister returns the command for one of the status's lists.
func lister[T named](kind string, aliases []string, list func(*pb.GetStatusResponse) *[]T, rows func(*call, []T) [][]any, wanted func(T) bool) *cobra.Command {
	command := &cobra.Command{Use: kind + "s [NAME]", Aliases: append(aliases, kind), Short: "List " + kind + "s", Args: cobra.MaximumNArgs(1)}
	format := show.AddFormat(command, "table")
	addAllNamespaces(command)
	return connected(command, func(ctx context.Context, c *call) error {
		all, err := c.fetch(ctx, kind)
		if err != nil {
			return err
		}
		if format.Name == "table" { // A program that asks for pods gets only those that exist.
			all.Pods = append(all.GetDuePods(), all.GetPods()...)
		}
		items := slices.DeleteFunc(*list(all), func(item T) bool {
			return len(c.args) > 0 && item.GetName() != c.args[0] || wanted != nil && !wanted(item)
		})
		if len(items) == 0 && len(c.args) > 0 {
			return exit.NotFound.Errorf("there is no %s %q", kind, c.args[0])
		}
		result := make([]json.RawMessage, len(items))
		for i := 0; i < len(items) && format.Name != "table" && err == nil; i++ {
			result[i], err = show.Marshal(items[i])
		}
		return errors.Join(err, format.Print(c.out, map[string]any{kind + "s": result}, func(page *show.Page) { page.Table(rows(c, items)) }))
	}, func(all *pb.GetStatusResponse) []string { return namesOf(*list(cmp.Or(all, &pb.GetStatusResponse{}))) })
}

// fetch returns a status with the list of that kind. Regions have a call of their own, which fails if they are unknown.
func (c *call) fetch(ctx context.Context, kind string) (*pb.GetStatusResponse, error) {
	if kind != "region" {
		return c.GetStatus(ctx, &pb.GetStatusRequest{Namespace: c.Namespace})
	}
	list, err := c.GetRegions(ctx, &pb.GetRegionsRequest{Namespace: c.Namespace})
	return &pb.GetStatusResponse{Regions: list.GetRegions()}, err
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
			c.nameOf(step), cmp.Or(step.GetType(), "-"), len(step.GetSources()), fmt.Sprintf("%d/%d", p.GetReadyPods(), p.GetDesiredPods()),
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
	var connectivity []show.Toned
	for _, pod := range pods {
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
		if len(pod.GetSources()) > 1 {
			reads = fmt.Sprintf("%d sources", len(pod.GetSources()))
		}
		if pod.GetGroup() != "" {
			reads += " (" + pod.GetGroup() + ")"
		}
		rows = append(rows, []any{c.nameOf(pod), pod.GetStep(), state, cmp.Or(pod.GetNode(), "-"), reads,
			cmp.Or(pod.GetTrouble(), pod.GetConnectivityMessage(), pod.GetDegradedMessage())})
	}
	return withColumn(rows, "CONNECTIVITY", connectivity)
}
