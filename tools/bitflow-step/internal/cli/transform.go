package cli

import (
	"github.com/spf13/cobra"

	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/libs/transform"
	"bitflow.com/bitflow/tools/bitflow-step/internal/step"
)

func transformCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "transform",
		Short: "Keep, drop, rename and derive metrics and tags",
		Long: `Keep, drop, rename and derive metrics and tags. Each flag may be repeated, and they apply in the order given.

In a CEL expression, a metric is its name, or metrics["disk-io"], or metrics['cpu{mode="idle"}']. A tag is tags.host.`,
		Example: `  bitflow-step transform --in node.csv --ignore '{__name__=~"go_.*"}' --set 'mem_used=1-avail/total'
  bitflow-step transform --in tcp://scraper:9000 --rename node_load1=load --rename-tag instance=host --drop-if 'tags.env == "test"'`,
	}
	var flags transform.Flags
	flags.AddTo(command.Flags())
	return processorCommand(command, func(*sdk.Config) (sdk.Factory, error) {
		rules, err := transform.Compile(flags)
		return step.Transform(rules), err
	})
}
