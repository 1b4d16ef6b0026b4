// Command bitflowctl shows, explains and previews pipelines, manages functions, and runs Bitflow on this machine.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"bitflow.com/bitflow/tools/bitflowctl/internal/backtest"
	"bitflow.com/bitflow/tools/bitflowctl/internal/exit"
	"bitflow.com/bitflow/tools/bitflowctl/internal/inspect"
	"bitflow.com/bitflow/tools/bitflowctl/internal/local"
	"bitflow.com/bitflow/tools/bitflowctl/internal/migrate"
	"bitflow.com/bitflow/tools/bitflowctl/internal/plan"
	"bitflow.com/bitflow/tools/bitflowctl/internal/show"
	"bitflow.com/bitflow/tools/bitflowctl/internal/workflows"
)

func main() {
	klog.SetLogger(logr.Discard()) // client-go logs each port-forward that is closed
	understood := false
	root := &cobra.Command{
		Use:              "bitflowctl",
		Short:            "See, explain and preview Bitflow pipelines, and run them on this machine",
		SilenceUsage:     true,
		SilenceErrors:    true,
		PersistentPreRun: func(*cobra.Command, []string) { understood = true },
	}
	root.AddCommand(inspect.Commands()...)
	root.AddCommand(workflows.Commands()...)
	root.AddCommand(backtest.Command(), local.Command(), migrate.Command(), plan.Command(), versionCommand())
	command, err := root.ExecuteC()
	if err == nil {
		return
	}
	code, message := exit.Of(err)
	if !understood {
		code, message = exit.Usage, fmt.Sprintf("%s\nSee `%s --help`.", strings.TrimSpace(message), command.CommandPath())
	}
	if !errors.Is(err, exit.ErrReported) {
		fmt.Fprint(os.Stderr, "bitflowctl: ")
		for line := range strings.SplitSeq(message, "\n") {
			fmt.Fprintln(os.Stderr, show.Inert(line))
		}
	}
	os.Exit(int(code))
}
