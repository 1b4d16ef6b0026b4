package workflows

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tools/bitflowctl/internal/show"
)

func listWorkflowsCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the workflows", Args: cobra.NoArgs}
	format := show.AddFormat(command, "table")
	return runs(command, func(ctx context.Context, c *call) error {
		session, err := c.cluster.Open(ctx)
		if err != nil {
			return err
		}
		defer session.Close()
		list, err := session.GetWorkflows(ctx, &pb.GetWorkflowsRequest{Namespace: session.Namespace})
		if err != nil {
			return err
		} else if !list.GetEnabled() {
			return errTurnedOff
		}
		return format.Print(c.OutOrStdout(), list, func(page *show.Page) {
			rows := [][]any{{"WORKFLOW", "STATUS", "READY", "FLOWS", "FUNCTIONS", ""}}
			for _, workflow := range list.GetWorkflows() {
				rows = append(rows, workflowRow(workflow))
			}
			page.Table(rows)
		})
	})
}

func workflowRow(workflow *pb.Workflow) []any {
	message := workflow.GetMessage()
	if workflow.GetHealth() == pb.Health_HEALTH_OK {
		message = ""
	}
	ready := 0
	for _, pod := range workflow.GetPods() {
		if pod.GetReady() {
			ready++
		}
	}
	var functions []string
	for _, flow := range workflow.GetFlows() {
		functions = append(functions, flow.GetFunction())
	}
	slices.Sort(functions)
	return []any{
		workflow.GetName(), show.ToneOf(workflow.GetHealth()).Of(workflow.GetReason()), fmt.Sprintf("%d/%d", ready, workflow.GetReplicas()),
		len(workflow.GetFlows()), strings.Join(slices.Compact(functions), ","), message,
	}
}
