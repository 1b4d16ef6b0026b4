package workflows

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/libs/workflow/codestore"
	"bitflow.com/bitflow/tools/bitflowctl/internal/exit"
	"bitflow.com/bitflow/tools/bitflowctl/internal/show"
)

var errNoName = exit.Usage.Errorf("give the function's name, with --name")

func createCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "create --name NAME --code FILE", Short: "Store a new function",
		Example: "  bitflowctl function create --name sample --ns default --env golang --code sample.go",
	}
	given := addDefinition(command)
	return aboutFunction(command, func(ctx context.Context, c *call) error {
		if c.name == "" {
			return errNoName
		} else if given.code == "" {
			return exit.Usage.Errorf("give the function's file, with --code")
		}
		function := &serverless.Function{}
		code, err := given.apply(&function.Spec, c.InOrStdin())
		if err != nil {
			return err
		}
		s, err := c.open(ctx)
		if err != nil {
			return err
		}
		function.Namespace, function.Name, function.Spec.Digest = s.name, c.name, codestore.Digest(code)
		// Code must not be stored for a function that is refused: with workflows off, nothing would collect it.
		err = s.Create(ctx, function.DeepCopy(), client.DryRunAll)
		if err == nil {
			err = codestore.Store(ctx, s, s.name, code, func(string) error { return s.Create(ctx, function) })
		}
		if apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("function %q exists already in namespace %s; `bitflowctl function update` changes it", c.name, s.name)
		}
		return c.report(s, "created", err)
	})
}

func updateCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "update --name NAME [--code FILE]", Short: "Change a function's code or resources",
		Long: `Change a function's code or resources. What is not given stays as it is.

The workflows that call it change over without a gap, also to code that does not compile or load, which then fails
every call. So try new code first, with "bitflowctl function test --code FILE".`,
	}
	given := addDefinition(command)
	return aboutFunction(command, func(ctx context.Context, c *call) error {
		if *given == (definition{}) {
			return exit.Usage.Errorf("give what to change: --code, --env, --cpu or --memory")
		}
		s, function, err := c.openFunction(ctx)
		if err != nil {
			return err
		}
		before := function.DeepCopy()
		code, err := given.apply(&function.Spec, c.InOrStdin())
		if err != nil {
			return err
		}
		write := func(digest string) error {
			function.Spec.Digest = digest
			return s.Patch(ctx, function, client.MergeFrom(before))
		}
		if code == nil {
			err = write(function.Spec.Digest)
		} else {
			err = codestore.Store(ctx, s, s.name, code, write)
		}
		if err = c.report(s, "updated", err); err == nil && function.Generation != before.Generation {
			c.warnCallers(ctx, s, "New pods take over once it has loaded; `bitflowctl workflow list` then says why.")
		}
		return err
	})
}

func deleteCommand() *cobra.Command {
	command := &cobra.Command{Use: "delete --name NAME", Short: "Delete a function, and its code unless another has the same"}
	return aboutFunction(command, func(ctx context.Context, c *call) error {
		s, function, err := c.openFunction(ctx)
		if err != nil {
			return err
		}
		err = c.report(s, "deleted", s.Delete(ctx, function))
		if err == nil {
			c.warnCallers(ctx, s, "Running pods go on, but no new one can start until it is created again.")
		}
		return err
	})
}

func getCommand() *cobra.Command {
	command := &cobra.Command{Use: "get --name NAME", Short: "Show a function, or with -o code its code"}
	format := show.AddFormat(command, "table", "code")
	return aboutFunction(command, func(ctx context.Context, c *call) error {
		s, function, err := c.openFunction(ctx)
		if err != nil {
			return err
		}
		if format.Name != "code" {
			return format.Print(c.OutOrStdout(), asManifest(*function), func(page *show.Page) { page.Table(functionRows(*function)) })
		}
		code, err := s.codeOf(ctx, function)
		if err == nil {
			_, err = c.OutOrStdout().Write(code)
		}
		return err
	})
}

func listCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the functions", Args: cobra.NoArgs}
	format := show.AddFormat(command, "table")
	return runs(command, func(ctx context.Context, c *call) error {
		s, err := c.open(ctx)
		if err != nil {
			return err
		}
		list := &serverless.FunctionList{}
		if err := s.List(ctx, list, client.InNamespace(s.name)); err != nil {
			return err
		}
		functions := make([]serverless.Function, len(list.Items))
		for i, function := range list.Items {
			functions[i] = asManifest(function)
		}
		return format.Print(c.OutOrStdout(), map[string]any{"functions": functions}, func(page *show.Page) { page.Table(functionRows(functions...)) })
	})
}

func (c *call) openFunction(ctx context.Context) (*space, *serverless.Function, error) {
	if c.name == "" {
		return nil, nil, errNoName
	}
	s, err := c.open(ctx)
	if err != nil {
		return nil, nil, err
	}
	function := &serverless.Function{}
	if err = s.Get(ctx, client.ObjectKey{Namespace: s.name, Name: c.name}, function); apierrors.IsNotFound(err) {
		err = exit.NotFound.Errorf("there is no function %q in namespace %s", c.name, s.name)
	}
	return s, function, err
}

func (s *space) codeOf(ctx context.Context, function *serverless.Function) ([]byte, error) {
	if function.Spec.Digest == "" {
		return nil, fmt.Errorf("function %q has no code yet; `bitflowctl function update --code` gives it some", function.Name)
	}
	return codestore.Get(ctx, s, s.name, function.Spec.Digest)
}

func (c *call) report(s *space, done string, err error) error {
	if err == nil {
		_, err = fmt.Fprintf(c.OutOrStdout(), "Function %s is %s in namespace %s.\n", c.name, done, s.name)
	}
	return err
}

// warnCallers names the workflows that a change of the function reaches, if there are any.
func (c *call) warnCallers(ctx context.Context, s *space, consequence string) {
	list := &serverless.WorkflowList{}
	if s.List(ctx, list, client.InNamespace(s.name)) != nil {
		return // The change is made, and needs no right to see workflows.
	}
	var callers []string
	for _, workflow := range list.Items {
		if slices.Contains(workflow.Spec.Functions(), c.name) {
			callers = append(callers, workflow.Name)
		}
	}
	if len(callers) > 0 {
		fmt.Fprintf(c.ErrOrStderr(), "Workflows that call it: %s. %s\n", strings.Join(callers, ", "), consequence)
	}
}

// asManifest makes a function what kubectl would print.
func asManifest(function serverless.Function) serverless.Function {
	function.SetGroupVersionKind(serverless.GroupVersion.WithKind(serverless.FunctionKind))
	function.ManagedFields = nil
	return function
}

func functionRows(functions ...serverless.Function) [][]any {
	rows := [][]any{{"FUNCTION", "ENVIRONMENT", "CPU", "MEMORY", "DIGEST", "STATUS", ""}}
	for _, function := range functions {
		state, message := show.Waiting.Of("Pending"), ""
		switch ready := meta.FindStatusCondition(function.Status.Conditions, serverless.ConditionReady); {
		case ready == nil, function.Status.ObservedGeneration != function.Generation:
		case ready.Status == metav1.ConditionTrue:
			state = show.Good.Of("Ready")
		default:
			state, message = show.Bad.Of(ready.Reason), ready.Message
		}
		spec := function.Spec
		rows = append(rows, []any{
			function.Name, spec.Environment, new(spec.Resource.CPUOrDefault()), new(spec.Resource.MemoryOrDefault()),
			fmt.Sprintf("%.12s", cmp.Or(spec.Digest, "-")), state, message,
		})
	}
	return rows
}
