// Package cli is the command line of bitflow-step.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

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
		// One failure may have ended both the step's work and its last flush.
		lines := slices.Compact(strings.Split(err.Error(), "\n"))
		fmt.Fprintf(os.Stderr, "%s: %s\n", command.CommandPath(), strings.Join(lines, "\n"))
		if exit, ok := errors.AsType[*program.ExitError](err); ok {
			return exit.Code
		}
		return 1
	}
	return 0
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:               "bitflow-step",
		Short:             "The analysis steps that come with Bitflow",
		Long:              "The analysis steps that come with Bitflow.\n\n" + endpointsHelp,
		Version:           version.String(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.AddCommand(
		collectCommand(),
		replayCommand(),
		scrapeCommand(),
		transformCommand(),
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
