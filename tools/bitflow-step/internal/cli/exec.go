package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/tools/bitflow-step/internal/program"
)

func execCommand() *cobra.Command {
	var config sdk.Config
	var options program.Options
	command := &cobra.Command{
		Use:     "exec [flags] -- COMMAND [ARGUMENT…]",
		Short:   "Run any program as a step: it reads CSV on standard input, and writes CSV",
		Example: "  bitflow-step exec --in tcp://node-1:9000 --out listen://:9000 -- python3 rate.py",
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name the program to run, as in: bitflow-step exec -- python3 rate.py")
			}
			options.Command, options.Reads = args, len(inputsOf(config.Inputs)) > 0
			return sdk.Run(command.Context(), config, func(rt *sdk.Runtime) (sdk.Step, error) { return program.New(rt, options) })
		},
	}
	flags := command.Flags()
	flags.SetInterspersed(false) // What follows the program's name is the program's.
	config.AddFlags(flags)
	config.AddInputFlags(flags)
	flags.BoolVar(&options.KeepsState, "state", false,
		"checkpoint $"+program.EnvStateFile+", which the program reads at its start and writes at the end of its input")
	return command
}
