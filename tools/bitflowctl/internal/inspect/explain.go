package inspect

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tools/bitflowctl/internal/exit"
	"bitflow.com/bitflow/tools/bitflowctl/internal/show"
)

// shownRows is how many near misses and nodes a table has.
const shownRows = 20

func explainCommand() *cobra.Command {
	request := &pb.ExplainRequest{}
	command := &cobra.Command{
		Use:   "explain STEP [SOURCE]",
		Short: "Tell why a step runs for a source, or does not",
		Long: `Tell why a step runs for a source, or does not: each selector's verdict, likely slips, and what each
node makes of the pod. Without a source, tell how the step fares with all. The exit code is 1 unless it runs.`,
		Example: "  bitflowctl explain detect db-1\n  bitflowctl explain --source db-1",
		Args: func(cmd *cobra.Command, args []string) error {
			if request.GetSource() != "" {
				return cobra.MaximumNArgs(1)(cmd, args)
			}
			return cobra.RangeArgs(1, 2)(cmd, args)
		},
	}
	command.Flags().StringVar(&request.Source, "source", "", "without a step, list those that take or nearly take the source of this `name`")
	format := show.AddFormat(command, "table")
	return connected(command, func(ctx context.Context, c *call) error {
		names := make([]string, 2)
		copy(names, c.args)
		request.Namespace, request.Step, request.Source = c.Namespace, names[0], cmp.Or(request.GetSource(), names[1])
		if format.Name == "table" {
			request.MaxNodes = shownRows
		}
		e, err := c.Explain(ctx, request)
		if err != nil {
			return err
		}
		if err := format.Print(c.out, e, func(page *show.Page) { showExplanation(page, request, e) }); err != nil || e.GetRunning() {
			return err
		}
		return exit.ErrReported
	}, stepNames, sourceNames)
}

func showExplanation(page *show.Page, request *pb.ExplainRequest, e *pb.ExplainResponse) {
	page.Line(show.Strong.Of(e.GetSummary()))
	var checks, takers, misses, nodes [][]any
	for _, check := range e.GetChecks() {
		checks = append(checks, []any{"", mark(check.GetHolds()), check.GetField(), check.GetRule(), check.GetEvidence()})
		if check.GetNearMiss() != "" {
			checks = append(checks, []any{"", "", "", "", show.Waiting.Of("near miss: " + check.GetNearMiss())})
		}
	}
	for _, taker := range e.GetTakers() {
		takers = append(takers, []any{"", taker.GetStep(), "in pod " + taker.GetPod()})
	}
	for _, miss := range e.GetNearMisses()[:min(len(e.GetNearMisses()), shownRows)] {
		name := miss.GetSource()
		if request.GetStep() == "" {
			name = miss.GetStep()
		}
		for _, check := range miss.GetChecks() {
			misses, name = append(misses, []any{"", name, check.GetField(), show.Waiting.Of(check.GetNearMiss())}), ""
		}
	}
	for _, node := range e.GetNodes() {
		nodes = append(nodes, []any{"", node.GetNode(), verdictOf(node), node.GetArithmetic()})
	}
	forWhom := "Nodes"
	if e.GetPod() == "" {
		forWhom = "Nodes, for one more pod"
	}
	section(page, "Checks", checks, 0)
	section(page, "Taken by", takers, 0)
	section(page, "Near misses", misses, int(e.GetNearMissesFound())-shownRows)
	section(page, forWhom, nodes, int(e.GetHiddenNodes()))
}

func verdictOf(node *pb.NodeVerdict) show.Toned {
	switch fault := cmp.Or(node.GetTrouble(), node.GetRejection()); {
	case node.GetChosen() && fault != "":
		return show.Bad.Of("chosen, but " + fault)
	case node.GetChosen():
		return show.Good.Of("chosen")
	case fault != "":
		return show.Bad.Of(fault)
	default:
		return show.Faint.Of("has room")
	}
}

func mark(holds bool) show.Toned {
	if holds {
		return show.Good.Of("yes")
	}
	return show.Bad.Of("no")
}

func section(page *show.Page, title string, rows [][]any, hidden int) {
	if len(rows) > 0 {
		page.Line()
		page.Line(title, ":")
		page.Table(rows)
	}
	if hidden > 0 {
		page.Line("   and ", hidden, " more: see -o json")
	}
}
