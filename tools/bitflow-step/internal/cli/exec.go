package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/tools/bitflow-step/internal/program"
)

func execCommand() *cobra.Command {
	var config sdk.Config
	var options program.Options
	var record recording
	command := &cobra.Command{
		Use:   "exec [flags] -- COMMAND [ARGUMENT…]",
		Short: "Run any program as a step: it reads CSV on standard input, and writes CSV",
		Example: "  bitflow-step exec --in tcp://node-1:9000 --out listen://:9000 -- python3 rate.py\n" +
			"  bitflow-step exec --sdk --state --in tcp://node-1:9000 -- python3 step.py",
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name the program to run, as in: bitflow-step exec -- python3 rate.py")
			}
			options.Command, options.Reads = args, len(inputsOf(config.Inputs)) > 0
			// An SDK passes its own arguments on, and a stray one must not be taken for the program.
			if options.SDK && command.ArgsLenAtDash() != 0 {
				return fmt.Errorf("%q is no flag; give each input with --in, and the program after --", args[0])
			}
			if options.SDK && !options.Reads {
				return errNoInput
			}
			return record.run(command.Context(), config, func(rt *sdk.Runtime) (sdk.Step, error) { return program.New(rt, options) })
		},
	}
	flags := command.Flags()
	flags.SetInterspersed(false) // What follows the program's name is the program's.
	config.AddFlags(flags)
	config.AddInputFlags(flags)
	record.addFlags(flags)
	flags.BoolVar(&options.KeepsState, "state", false,
		"checkpoint $"+program.EnvStateFile+", which the program reads at its start and writes at the end of its input")
	flags.BoolVar(&options.SDK, "sdk", false, "the program is built on the Python SDK, and keeps running through checkpoints")
	return command
}
