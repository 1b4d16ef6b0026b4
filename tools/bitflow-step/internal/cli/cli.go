// Package cli is the command line of bitflow-step.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/libs/version"
	"bitflow.com/bitflow/tools/bitflow-step/internal/program"
	"bitflow.com/bitflow/tools/bitflow-step/internal/step"
)

// Main runs the command that the process was started with, and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // so that a second signal kills a step that is slow to stop

	if command, err := rootCommand().ExecuteContextC(ctx); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", command.CommandPath(), err)
		if exit, ok := errors.AsType[*program.ExitError](err); ok {
			return exit.Code
		}
		return 1
	}
	return 0
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "bitflow-step",
		Short: "The analysis steps that come with Bitflow",
		Long: `The analysis steps that come with Bitflow.

An endpoint of --in or --out is one of these. A prefix of csv+ or bin+ sets an output's format.

  tcp://HOST:PORT        dials
  listen://:PORT         accepts senders, or serves clients
  http://HOST:PORT/PATH  reads a stream or follows a source list, or serves a stream
  dynamic://HOST:PORT/…  follows a source list
  file://PATH, PATH      reads a file, or appends to it
  std://-, -             standard input or output`,
		Version:           version.String(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.AddCommand(
		collectCommand(),
		replayCommand(),
		scrapeCommand(),
		detectCommand(),
		aggregateCommand(),
		processorCommand(&cobra.Command{
			Use:     "merge",
			Short:   "Join many inputs, tagging each sample with its source",
			Example: "  bitflow-step merge --in tcp://node-1:9000 --in tcp://node-2:9000 --out listen://:9000",
		}, always(step.Merge)),
		sinkCommand(),
		workflowCommand(),
		execCommand(),
	)
	return root
}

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
	config.AddFlags(command.Flags())
	if command.Args == nil {
		command.Args = noArguments
	}
	command.RunE = func(command *cobra.Command, _ []string) error {
		newStep, err := prepare(config)
		if err != nil {
			return err
		}
		return sdk.Run(command.Context(), *config, newStep)
	}
	return command
}

// processorCommand is for a step that reads streams.
func processorCommand(command *cobra.Command, prepare preparation) *cobra.Command {
	config := new(sdk.Config)
	config.AddInputFlags(command.Flags())
	return stepCommand(command, config, prepare)
}
