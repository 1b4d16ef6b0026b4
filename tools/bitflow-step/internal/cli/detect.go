package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/tools/bitflow-step/internal/step"
)

func detectCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "detect",
		Short: "Find incidents, and add the metrics anomaly_score (0 to 1) and anomaly (0 or 1) to each sample",
		Example: `  bitflow-step detect --in cpu.csv --explain
  bitflow-step detect --in tcp://scraper:9000 --preset node --emit incidents
  bitflow-step detect --in shop.csv --min-change 20% --direction 'orders=down' --for '{__name__=~"latency.*"}=5m'`,
	}
	var d step.Detect
	var emit string
	flags := command.Flags()
	flags.StringVar(&emit, "emit", "samples", "`what` to write: samples, each with its score, or only incidents")
	flags.BoolVar(&d.Explain, "explain", false, "tag each anomaly with anomaly_metric, the series that is most to blame")
	d.Tuning.AddFlags(flags)
	record := new(recording)
	return recordingCommand(command, record, func(*sdk.Config) (sdk.Factory, error) {
		d.Incidents, d.Recorder = emit == "incidents", record.use()
		if !d.Incidents && emit != "samples" {
			return nil, fmt.Errorf("--emit: %q is neither samples nor incidents", emit)
		}
		return d.New, nil
	})
}
