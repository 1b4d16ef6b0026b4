// Package inspect is the commands that look at a running installation's pipelines, and the one that resets a region.
package inspect

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"bitflow.com/bitflow/tools/bitflowctl/internal/connect"
	"bitflow.com/bitflow/tools/bitflowctl/internal/exit"
	"bitflow.com/bitflow/tools/bitflowctl/internal/show"
)

// Commands returns them all.
func Commands() []*cobra.Command {
	return []*cobra.Command{
		statusCommand(), incidentsCommand(), getCommand(), nodesCommand(), graphCommand(), explainCommand(), tailCommand(), logsCommand(), dashboardCommand(), regionCommand(),
	}
}

// call is one run of a command.
type call struct {
	*connect.Session
	args      []string
	out, errs io.Writer
}

// completer finds the words that can complete an argument.
type completer func(ctx context.Context, c *call, prefix string) (names []string, more bool)

// connected has the command run with a session, until it is done or interrupted.
func connected(command *cobra.Command, run func(context.Context, *call) error, arguments ...completer) *cobra.Command {
	return connectedWith(command, connect.AddFlags(command), run, arguments...)
}

func connectedWith(command *cobra.Command, flags *connect.Flags, run func(context.Context, *call) error, arguments ...completer) *cobra.Command {
	command.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		session, err := flags.Open(ctx)
		if err != nil {
			return err
		}
		defer session.Close()
		if all, _ := cmd.Flags().GetBool(allNamespaces); all { // not every command has it
			session.Namespace = ""
		} else if session.Served != "" && session.Served != session.Namespace {
			return exit.NotFound.Errorf("the installation serves namespace %s, not %s", session.Served, session.Namespace)
		}
		return run(ctx, &call{session, args, cmd.OutOrStdout(), cmd.ErrOrStderr()})
	}
	command.ValidArgsFunction = func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(arguments) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		session, err := flags.Open(cmd.Context())
		if err != nil { // a shell can show no error
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		defer session.Close()
		names, more := arguments[len(args)](cmd.Context(), &call{Session: session}, prefix)
		if more { // Given only the first, the shell would fill in what just those have in common.
			names = cobra.AppendActiveHelp(nil, fmt.Sprintf("More than %d names start like this.", maxCompletions))
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
	return command
}

// untilInterrupted is for a command that is meant to be ended that way.
func untilInterrupted(run func(context.Context, *call) error) func(context.Context, *call) error {
	return func(ctx context.Context, c *call) error {
		if err := run(ctx, c); ctx.Err() == nil {
			return err
		}
		return nil
	}
}

const allNamespaces = "all-namespaces"

func addAllNamespaces(command *cobra.Command) {
	command.Flags().BoolP(allNamespaces, "A", false, "show every namespace that is served, and that you may read")
}

type named interface {
	GetNamespace() string
	GetName() string
}

func namesOf[T named](items []T) (found []string) {
	for _, item := range items {
		found = append(found, item.GetName())
	}
	return found
}

// nameOf has the namespace in it if several are shown.
func (c *call) nameOf(item named) string {
	if c.Namespace == "" {
		return item.GetNamespace() + "/" + item.GetName()
	}
	return item.GetName()
}

// withColumn adds a column before the last one, unless no row has anything in it.
func withColumn(rows [][]any, title string, cells []show.Toned) [][]any {
	if !slices.ContainsFunc(cells, func(cell show.Toned) bool { return cell.Text != "" }) {
		return rows
	}
	for i, cell := range append([]show.Toned{{Text: title}}, cells...) {
		rows[i] = slices.Insert(rows[i], len(rows[i])-1, any(cell.Tone.Of(cmp.Or(cell.Text, "-"))))
	}
	return rows
}

// few names the first of several, and counts the rest.
func few(names []string) string {
	const shown = 3
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ","), len(names)-shown)
	}
	return cmp.Or(strings.Join(names, ","), "-")
}
