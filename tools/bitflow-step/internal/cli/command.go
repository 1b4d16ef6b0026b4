package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"bitflow.com/bitflow/libs/sdk"
)

// preparation checks a command's own flags, and returns its step. It may adjust the config.
type preparation func(*sdk.Config) (sdk.Factory, error)

func always(newStep sdk.Factory) preparation {
	return func(*sdk.Config) (sdk.Factory, error) { return newStep, nil }
}

// noArguments replaces cobra.NoArgs, which would call a file name an unknown command.
func noArguments(command *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case command.Flags().Lookup("in") == nil:
		return errors.New("it takes only flags")
	}
	return errors.New("it takes only flags; give each input with --in")
}

// stepCommand makes command take the flags of every step, and run one.
func stepCommand(command *cobra.Command, config *sdk.Config, prepare preparation) *cobra.Command {
	return runningCommand(command, config, new(recording), prepare)
}

func runningCommand(command *cobra.Command, config *sdk.Config, record *recording, prepare preparation) *cobra.Command {
	config.AddFlags(command.Flags())
	if command.Args == nil {
		command.Args = noArguments
	}
	command.RunE = func(command *cobra.Command, _ []string) error {
		newStep, err := prepare(config)
		if err != nil {
			return err
		}
		return record.run(command.Context(), *config, newStep)
	}
	return command
}

// processorCommand is for a step that reads streams.
func processorCommand(command *cobra.Command, prepare preparation) *cobra.Command {
	return recordingCommand(command, new(recording), prepare)
}

// recordingCommand is for a step that reads streams, and has its own use for the recorder.
func recordingCommand(command *cobra.Command, record *recording, prepare preparation) *cobra.Command {
	config := new(sdk.Config)
	config.AddInputFlags(command.Flags())
	record.addFlags(command.Flags())
	return runningCommand(command, config, record, prepare)
}
