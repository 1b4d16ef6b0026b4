package cli

import (
	"cmp"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflow-step/internal/replay"
)

func replayCommand() *cobra.Command {
	var config sdk.Config
	var speed string
	tags := pairs{}
	command := &cobra.Command{
		Use:     "replay",
		Short:   "Play a recorded file; on a server output, from its start to every client",
		Example: "  bitflow-step replay --in cpu.csv --tag host=db-1 --speed recorded --out listen://:9000",
		Args:    noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			factor, err := parseSpeed(speed)
			if err != nil {
				return err
			}
			config.Inputs = inputsOf(config.Inputs)
			if len(config.Inputs) == 0 {
				return errNoInput
			}
			config.CheckpointDir = cmp.Or(config.CheckpointDir, os.Getenv(checkpointDirVariable))
			options := replay.Options{Speed: factor, Tags: stream.NewTags(tags), BindAddress: os.Getenv(bindAddressVariable)}
			return replay.Run(command.Context(), config, options)
		},
	}
	config.AddInputFlags(command.Flags())
	config.AddFlags(command.Flags())
	command.Flags().StringVar(&speed, "speed", "full", "`pace`: full, recorded, or how many times faster than recorded")
	command.Flags().Var(tags, "tag", "tag to set on every sample; may be repeated")
	return command
}

func parseSpeed(text string) (float64, error) {
	switch text {
	case "full":
		return replay.FullSpeed, nil
	case "recorded":
		return 1, nil
	}
	if factor, err := strconv.ParseFloat(text, 64); err == nil && factor > 0 {
		return factor, nil
	}
	return 0, fmt.Errorf("--speed: %q is not full, recorded or a positive number", text)
}
