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
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tools/bitflowctl/internal/connect"
	"bitflow.com/bitflow/tools/bitflowctl/internal/exit"
	"bitflow.com/bitflow/tools/bitflowctl/internal/show"
)

const shownProblems = 10

func statusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "status",
		Short: "Show what is running, and what needs attention",
		Long:  "Show the steps, the regions, the databases, and what needs attention. The exit code is 1 if anything does.",
		Args:  cobra.NoArgs,
	}
	format := show.AddFormat(command, "table")
	addAllNamespaces(command)
	flags := connect.AddFlags(command)
	connectedWith(command, flags, func(ctx context.Context, c *call) error {
		all, err := c.analysis(ctx, format.Name != "table")
		if err != nil {
			return err
		}
		problems := append(c.problems(all), c.workflowProblems(ctx)...)
		databases, err := listDatabases(ctx, c.Config, c.Namespace)
		if err != nil {
			return err
		}
		return c.report(format, all, databases, problems)
	})
	// The databases are installed without a gateway too.
	withGateway := command.RunE
	command.RunE = func(cmd *cobra.Command, args []string) error {
		err := withGateway(cmd, args)
		if !errors.Is(err, connect.ErrNoGateway) {
			return err
		}
		c := &call{Session: &connect.Session{}, out: cmd.OutOrStdout()}
		if all, _ := cmd.Flags().GetBool(allNamespaces); !all { // the flag exists
			c.Namespace = flags.KubectlNamespace()
		}
		config, _ := flags.Config() // it has just been used
		if databases, _ := listDatabases(cmd.Context(), config, c.Namespace); len(databases) > 0 {
			return c.report(format, nil, databases, nil)
		}
		return err
	}
	return command
}

// analysis is what the status says of the pipelines.
type analysis struct {
	*pb.GetSummaryResponse
	steps   []*pb.StepStatus
	regions []*pb.Region
	// whole has every source and pod too. Only a program gets that.
	whole *pb.GetStatusResponse
}

func (c *call) analysis(ctx context.Context, whole bool) (all *analysis, err error) {
	all = &analysis{}
	if all.GetSummaryResponse, err = c.GetSummary(ctx, &pb.GetSummaryRequest{Namespace: c.Namespace}); err != nil {
		return nil, unlessOutdated(err)
	}
	if whole {
		all.whole, err = c.GetStatus(ctx, &pb.GetStatusRequest{Namespace: c.Namespace})
		all.steps, all.regions = all.whole.GetSteps(), all.whole.GetRegions()
		return all, err
	}
	all.regions, _, _ = c.regions(ctx, query{}) // the rest is worth showing without them
	all.steps, _, err = c.steps(ctx, query{})
	return all, err
}

func (all *analysis) unnamedProblems() int {
	return int(all.GetSources().GetInvalid()+all.GetPods().GetDisconnected()) - len(all.GetInvalidSources()) - len(all.GetDisconnectedPods())
}

// report prints the status, of which all is nil without a gateway.
func (c *call) report(format *show.Format, all *analysis, databases []*pb.Database, problems []string) error {
	var whole *pb.GetStatusResponse
	unnamed := 0
	if all != nil {
		whole, unnamed = all.whole, all.unnamedProblems()
	}
	var result any = whole
	if len(databases) > 0 {
		fields := map[string]any{}
		text, err := show.Marshal(whole)
		if err := errors.Join(err, json.Unmarshal(text, &fields)); err != nil {
			return err
		}
		described := make([]json.RawMessage, len(databases))
		for i, d := range databases {
			if described[i], err = show.Marshal(d); err != nil {
				return err
			}
		}
		fields["databases"], result = described, fields
	}
	for _, d := range databases {
		if d.GetFailing() {
			problems = append(problems, d.GetKind()+" "+c.nameOf(d)+": "+d.GetMessage())
		}
	}
	err := format.Print(c.out, result, func(page *show.Page) {
		if all != nil {
			c.showAnalysis(page, all)
		}
		if all != nil && len(databases) > 0 {
			page.Line()
		}
		page.Table(c.databaseRows(databases))
		showProblems(page, problems, unnamed)
	})
	if err != nil || len(problems) == 0 {
		return err
	}
	return exit.ErrReported
}

func (c *call) problems(all *analysis) (found []string) {
	for _, service := range []string{"matcher", "pod-manager", "pipeline-manager", "coordinator"} {
		if !slices.ContainsFunc(all.GetInfo().GetServices(), func(a *pb.Activity) bool { return a.GetService() == service && a.GetLeader() }) {
			found = append(found, "the "+service+" has no leader")
		}
	}
	if !slices.ContainsFunc(all.GetInfo().GetServices(), func(a *pb.Activity) bool { return a.GetService() == "scheduler" }) {
		found = append(found, "the scheduler does not answer")
	}
	for _, step := range all.steps {
		// A step that is Ready fails only by its pods' connectivity, which is told below.
		if step.GetHealth() == pb.Health_HEALTH_FAILING && (step.GetValidationError() != "" || !step.GetProgress().GetReady()) {
			found = append(found, "step "+c.nameOf(step)+": "+cmp.Or(step.GetValidationError(), step.GetProgress().GetMessage()))
		}
		if message := step.GetProgress().GetDegradedMessage(); message != "" {
			found = append(found, "step "+c.nameOf(step)+" is degraded: "+message)
		}
	}
	for _, region := range all.regions {
		if region.GetHealth() == pb.Health_HEALTH_FAILING {
			found = append(found, "region "+c.nameOf(region)+": "+region.GetMessage())
		}
	}
	for _, source := range all.GetInvalidSources() {
		found = append(found, "source "+c.nameOf(source)+": "+source.GetValidationError())
	}
	for _, pod := range all.GetDisconnectedPods() {
		found = append(found, strings.TrimSuffix("pod "+c.nameOf(pod)+": connectivity is "+pod.GetConnectivity()+": "+pod.GetConnectivityMessage(), ": "))
	}
	return found
}

func (c *call) workflowProblems(ctx context.Context) (found []string) {
	list, err := c.GetWorkflows(ctx, &pb.GetWorkflowsRequest{Namespace: c.Namespace})
	if err != nil && status.Code(err) != codes.PermissionDenied {
		return []string{status.Convert(err).Message()}
	}
	for _, workflow := range list.GetWorkflows() {
		if workflow.GetHealth() == pb.Health_HEALTH_FAILING {
			found = append(found, "workflow "+c.nameOf(workflow)+": "+workflow.GetMessage())
		}
	}
	return found
}

func (c *call) showAnalysis(page *show.Page, all *analysis) {
	sources, due := all.GetSources(), all.GetPods().GetDue()
	pods := fmt.Sprintf("%d of %d ready", all.GetPods().GetReady(), all.GetPods().GetExisting()+due)
	if due > 0 {
		pods += fmt.Sprintf("; %d wait to be created", due)
	}
	page.Table([][]any{
		{"Namespace:", cmp.Or(c.Namespace, "all")},
		{"Sources:", fmt.Sprintf("%d declared, of which no step takes %d; %d outputs", sources.GetDeclared(), sources.GetUntaken(), sources.GetOutputs())},
		{"Pods:", pods},
	})
	page.Line()
	if len(all.steps) == 0 {
		page.Line("There are no steps yet.")
	} else {
		page.Table(c.stepRows(all.steps))
	}
	if len(all.regions) > 0 {
		page.Line()
		page.Table(c.regionRows(all.regions))
	}
}

// showProblems also counts those that there is no text for.
func showProblems(page *show.Page, problems []string, unnamed int) {
	if len(problems) > 0 {
		page.Line()
		page.Line(show.Bad.Of("Needs attention:"))
	}
	for _, problem := range problems[:min(len(problems), shownProblems)] {
		page.Line("  ", problem)
	}
	if hidden := len(problems) + unnamed - shownProblems; hidden > 0 {
		page.Line("  and ", hidden, " more")
	}
}
