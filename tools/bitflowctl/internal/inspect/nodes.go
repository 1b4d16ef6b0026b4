package inspect

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"bitflow.com/bitflow/libs/analysis/budget"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tools/bitflowctl/internal/show"
)

func nodesCommand() *cobra.Command {
	command := &cobra.Command{Use: "nodes", Short: "Show each node's budget, and how much of it analysis takes", Args: cobra.NoArgs}
	format := show.AddFormat(command, "table")
	limit := command.Flags().Uint16("limit", 0, "list only `N`: those that are not Ready, then the fullest; by default all")
	return connected(command, func(ctx context.Context, c *call) error {
		list, err := c.ListNodes(ctx, &pb.ListNodesRequest{Limit: int32(*limit)})
		if err != nil {
			return err
		}
		if list.GetHiddenNodes() > 0 {
			fmt.Fprintf(c.errs, "There are more nodes than --limit %d.\n", *limit)
		}
		return format.Print(c.out, list, func(page *show.Page) {
			rows := [][]any{{"NODE", "STATUS", "CONTAINERS", "SLOTS", "SHARE", "CPU", "MEMORY"}}
			for _, node := range list.GetNodes() {
				rows = append(rows, nodeRow(node))
			}
			page.Table(rows)
		})
	})
}

func nodeRow(node *pb.NodeBudget) []any {
	state := show.Good.Of("Ready")
	if !node.GetReady() {
		state = show.Bad.Of("NotReady")
	} else if budget.FromProto(node.GetExcess()) != (budget.Size{}) {
		state = show.Bad.Of("OverBudget")
	}
	if node.GetBudget() == nil {
		return []any{node.GetNode(), state, node.GetContainers(), "-", "-", "no budget", "no budget"}
	}
	use, total, share := node.GetUse(), node.GetBudget(), node.GetShare()
	return []any{
		node.GetNode(), state, node.GetContainers(), node.GetSlots(), fmt.Sprintf("%dm, %dMi", share.GetCpuMillis(), share.GetMemoryBytes()>>20),
		fraction(use.GetCpuMillis(), total.GetCpuMillis(), "m"), fraction(use.GetMemoryBytes()>>20, total.GetMemoryBytes()>>20, "Mi"),
	}
}

func fraction(use, total int64, unit string) string {
	return fmt.Sprintf("%d%s of %d%[2]s (%[4]d%%)", use, unit, total, (100*use+total/2)/max(total, 1))
}
