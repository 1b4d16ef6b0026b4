package inspect

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"
	"mvdan.cc/sh/v3/syntax"

	"bitflow.com/bitflow/libs/stream"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tools/bitflowctl/internal/exit"
	"bitflow.com/bitflow/tools/bitflowctl/internal/show"
)

func incidentsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "incidents [ID]",
		Short: "List the incidents that the history keeps, or show one",
		Example: `  bitflowctl incidents --since 12h
  bitflowctl incidents --since 7d --tag host=db-1 -o json
  bitflowctl incidents 3f9a1c27d04be855`,
		Args: cobra.MaximumNArgs(1),
	}
	request, flags := &pb.ListIncidentsRequest{Limit: 1000}, command.Flags()
	flags.StringVar(&request.Since, "since", "", "leave out those that ended before this `time`: an age such as 12h or 7d, or as in 2026-03-01T08:00:00Z")
	flags.StringVar(&request.Until, "until", "", "leave out those that began after this `time`")
	flags.StringArrayVar(&request.Tag, "tag", nil, "list only those with this tag, given as `KEY=VALUE`; may be repeated")
	flags.StringVar(&request.Source, "source", "", "list only those of the source of this `name`")
	format := show.AddFormat(command, "table")
	addAllNamespaces(command)
	return connected(command, func(ctx context.Context, c *call) error {
		if len(c.args) == 0 {
			return c.listIncidents(ctx, request, format)
		} else if slices.ContainsFunc([]string{"since", "until", "tag", "source"}, flags.Changed) {
			return exit.Usage.Errorf("give either an incident's id, or flags that choose among them")
		}
		found, err := c.GetIncident(ctx, &pb.GetIncidentRequest{Namespace: c.Namespace, Id: c.args[0]})
		if err != nil {
			return err
		}
		return format.Print(c.out, found.GetIncident(), func(page *show.Page) { describeIncident(page, found.GetIncident()) })
	})
}

// listedIncident starts with the fields that a backtest prints.
type listedIncident struct {
	Start     time.Time         `json:"start"`
	End       time.Time         `json:"end"`
	Tags      map[string]string `json:"tags"`
	Metrics   []string          `json:"metrics"`
	ID        string            `json:"id"`
	Namespace string            `json:"namespace"`
	Source    string            `json:"source"`
	Open      bool              `json:"open"`
}

func (c *call) listIncidents(ctx context.Context, request *pb.ListIncidentsRequest, format *show.Format) error {
	incidents, err := c.allIncidents(ctx, request)
	if err != nil {
		return err
	}
	listed := []listedIncident{}
	for _, i := range incidents {
		tags := map[string]string{}
		maps.Copy(tags, i.GetTags())
		listed = append(listed, listedIncident{i.GetStart().AsTime(), i.GetEnd().AsTime(), tags, i.GetMetrics(), i.GetId(), i.GetNamespace(), i.GetSource(), i.GetOpen()})
	}
	return format.Print(c.out, map[string]any{"incidents": listed}, func(page *show.Page) {
		if len(incidents) == 0 {
			page.Line("No incidents.", c.latestIncident(ctx))
			return
		}
		rows := [][]any{{"START", "DURATION", "ID", "WHERE", "MORE SERIES", "FIRST SERIES"}}
		for _, i := range incidents {
			id, first := i.GetId(), ""
			if c.Namespace == "" {
				id += " -n " + i.GetNamespace()
			}
			if series := i.GetSeries(); len(series) > 0 {
				first = series[0].GetDescription()
			}
			rows = append(rows, []any{startOf(i), lasted(i), id, whereOf(i), max(i.GetSeriesCount()-1, 0), first})
		}
		page.Table(rows)
	})
}

// allIncidents returns the oldest first, so that the newest stand next to the prompt.
func (c *call) allIncidents(ctx context.Context, request *pb.ListIncidentsRequest) (all []*pb.Incident, _ error) {
	request.Namespace = c.Namespace
	for {
		page, err := c.ListIncidents(ctx, request)
		if err != nil {
			return nil, err
		} else if !page.GetEnabled() {
			return nil, errors.New("this installation keeps no history; the chart's value history.enabled turns it on")
		}
		all, request.PageToken = append(all, page.GetIncidents()...), page.GetNextPageToken()
		if request.GetPageToken() == "" {
			if warning := page.GetWarning(); warning != "" {
				fmt.Fprintln(c.errs, "Warning:", show.Inert(warning))
			}
			slices.Reverse(all)
			return all, nil
		}
	}
}

// latestIncident helps whoever asks for last night, of data that was replayed from long ago.
func (c *call) latestIncident(ctx context.Context) string {
	latest, _ := c.ListIncidents(ctx, &pb.ListIncidentsRequest{Namespace: c.Namespace, Limit: 1}) // It is only a hint.
	if len(latest.GetIncidents()) == 0 {
		return ""
	}
	return " The latest of all began at " + startOf(latest.GetIncidents()[0]) + "."
}

func describeIncident(page *show.Page, i *pb.Incident) {
	page.Table([][]any{{"START", "DURATION", "WHERE", "SOURCE", "STEP"}, {startOf(i), lasted(i), whereOf(i), i.GetSource(), i.GetStep()}})
	page.Line()
	page.Line(show.Strong.Of("Series, in order of blame:"))
	for _, series := range i.GetSeries() {
		page.Line("  ", series.GetDescription())
	}
	if more := int(i.GetSeriesCount()) - len(i.GetSeries()); more > 0 {
		page.Line("  and ", more, " more")
	}
	if len(i.GetSilencers()) > 0 {
		page.Line()
		page.Line(show.Strong.Of("Any one of these would have kept it quiet:"))
	}
	for _, silencer := range i.GetSilencers() {
		var words []string
		for _, arg := range silencer.GetArgs() {
			word, _ := syntax.Quote(arg, syntax.LangBash) // It fails only for a NUL, which no argument can have.
			words = append(words, word)
		}
		page.Line("  ", strings.Join(words, " "))
		page.Line("      ", silencer.GetEffect())
	}
}

func startOf(i *pb.Incident) string {
	return i.GetStart().AsTime().Local().Format(time.DateTime + " MST")
}

func lasted(i *pb.Incident) show.Toned {
	text := duration.HumanDuration(i.GetEnd().AsTime().Sub(i.GetStart().AsTime()))
	if i.GetOpen() {
		return show.Bad.Of(text + ", still open")
	}
	return show.Toned{Text: text}
}

func whereOf(i *pb.Incident) string {
	if len(i.GetTags()) == 0 {
		return i.GetSource()
	}
	return stream.NewTags(i.GetTags()).String()
}
