// Package workflows is the commands that store functions, and run them and workflows.
package workflows

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/tools/bitflowctl/internal/connect"
	"bitflow.com/bitflow/tools/bitflowctl/internal/exit"
)

// Commands returns `function` and `workflow`.
func Commands() []*cobra.Command {
	return []*cobra.Command{
		group("function", "Store, show and try out functions", createCommand(), updateCommand(), getCommand(), listCommand(), deleteCommand(), testCommand()),
		group("workflow", "List workflows, and run them", listWorkflowsCommand(), invokeCommand()),
	}
}

func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	parent.AddCommand(commands...)
	return parent
}

var errTurnedOff = exit.NotFound.Errorf("the installation has workflows turned off: set workflows.enabled in its chart")

// call is one run of a command.
type call struct {
	*cobra.Command
	cluster *connect.Flags
	// name is that of the function or workflow.
	name string
}

// runs has the command run until it is done or interrupted. It connects to nothing yet, as some runs need no cluster.
func runs(command *cobra.Command, run func(context.Context, *call) error) *cobra.Command {
	cluster := connect.AddFlags(command)
	command.Flags().Var(command.Flags().Lookup("namespace").Value, "ns", "the same as --namespace")
	command.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		err := run(ctx, &call{cmd, cluster, append(args, "")[0]})
		if meta.IsNoMatchError(err) {
			return errTurnedOff
		}
		return err
	}
	return command
}

// aboutFunction is runs for a command that takes a function's name, as an argument or by --name.
func aboutFunction(command *cobra.Command, run func(context.Context, *call) error) *cobra.Command {
	command.Args = cobra.MaximumNArgs(1)
	name := command.Flags().String("name", "", "the function's `name`, which may also be given as an argument")
	return runs(command, func(ctx context.Context, c *call) error {
		if c.name != "" && *name != "" {
			return exit.Usage.Errorf("give the function's name once: as an argument, or by --name")
		}
		c.name += *name
		return run(ctx, c)
	})
}

// space is a namespace, reached with the user's own rights.
type space struct {
	client.Client
	name string
}

// open asks the gateway only if no namespace is given, for the one that it serves.
func (c *call) open(ctx context.Context) (*space, error) {
	s := &space{name: c.cluster.Namespace()}
	if s.name == "" {
		session, err := c.cluster.Open(ctx)
		if err != nil {
			return nil, err
		}
		defer session.Close()
		s.name = session.Namespace
	}
	config, err := c.cluster.Config()
	if err != nil {
		return nil, err
	}
	scheme, builder := runtime.NewScheme(), runtime.NewSchemeBuilder(corev1.AddToScheme, serverless.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, err
	}
	s.Client, err = client.New(config, client.Options{Scheme: scheme})
	return s, err
}
