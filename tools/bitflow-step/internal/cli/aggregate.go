package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/tools/bitflow-step/internal/aggregate"
	"bitflow.com/bitflow/tools/bitflow-step/internal/step"
	"bitflow.com/bitflow/tools/bitflow-step/internal/window"
)

func addWindowFlags(flags *pflag.FlagSet, size *window.Size) {
	flags.DurationVar(&size.Length, "window", 0, "length of a window, by the samples' own times")
	flags.IntVar(&size.Count, "count", 0, "`number` of samples in a window, instead of --window")
}

func checkWindowFlags(flags *pflag.FlagSet, size window.Size) error {
	switch byTime, byCount := flags.Changed("window"), flags.Changed("count"); {
	case byTime && byCount:
		return errors.New("give --window or --count, not both")
	case byTime && size.Length <= 0:
		return fmt.Errorf("--window: %v is not positive", size.Length)
	case byCount && size.Count <= 0:
		return fmt.Errorf("--count: %d is not positive", size.Count)
	}
	return nil
}

func aggregateCommand() *cobra.Command {
	var size window.Size
	var names []string
	command := &cobra.Command{
		Use:     "aggregate",
		Short:   "Give the mean, minimum, maximum, sum and count of each metric, for each window",
		Example: "  bitflow-step aggregate --in cpu.csv --window 1h --functions mean,max",
	}
	addWindowFlags(command.Flags(), &size)
	command.Flags().StringSliceVar(&names, "functions", aggregate.Functions, "`names` of the figures to give")
	return processorCommand(command, func(*sdk.Config) (sdk.Factory, error) {
		if err := checkWindowFlags(command.Flags(), size); err != nil {
			return nil, err
		} else if size == (window.Size{}) {
			return nil, errors.New("give the size of a window, as in --window 1m or --count 100")
		}
		functions, err := aggregate.ParseFunctions(names)
		if err != nil {
			return nil, fmt.Errorf("--functions: %w", err)
		}
		return step.Aggregate(size, functions), nil
	})
}
