// Package plan is `bitflowctl plan`. It works out, with the services' own decisions, what some
// manifests would run, or what they would change in a cluster.
package plan

import (
	"cmp"
	"context"
	"flag"
	"io"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"bitflow.com/bitflow/libs/analysis/installation"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tools/bitflowctl/internal/connect"
	"bitflow.com/bitflow/tools/bitflowctl/internal/exit"
	"bitflow.com/bitflow/tools/bitflowctl/internal/manifest"
	"bitflow.com/bitflow/tools/bitflowctl/internal/show"
)

type options struct {
	installation.Installation
	cluster      *connect.Flags
	format       *show.Format
	files        []string
	configMap    string
	live, delete bool
}

// Command returns `plan`.
func Command() *cobra.Command {
	var o options
	command := &cobra.Command{
		Use:   "plan -f PATH [-f PATH…]",
		Short: "Show what manifests would run or, with --live, what applying them would change",
		Long: `Show the pods and outputs that sources and steps would give, to the end of every pipeline. That needs
no cluster. If the input has the operator's ConfigMap, its settings apply. If it has Nodes, pods are
placed and sized.

With --live, show the pods that "kubectl apply" would create, restart and delete. Nothing is changed.

Invalid objects are reported and the others still planned; the exit code is then 1.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	o.cluster, o.format = connect.AddFlags(command), show.AddFormat(command, "table")
	flags := command.Flags()
	flags.StringArrayVarP(&o.files, "filename", "f", nil, "YAML or JSON file, folder, or - for standard input; repeatable")
	flags.BoolVar(&o.live, "live", false, "compare with the cluster, and take the flags below from its installation")
	flags.BoolVar(&o.delete, "delete", false, `with --live, preview "kubectl delete" instead`)
	flags.StringVar(&o.configMap, "config-map", "bitflow-config", "name of the ConfigMap with the settings")
	shared := &flag.FlagSet{}
	o.AddFlags(shared)
	flags.AddGoFlagSet(shared)
	flags.SortFlags = false
	return command
}

func (o *options) run(cmd *cobra.Command) error {
	if len(o.files) == 0 {
		return exit.Usage.Errorf("-f is required: name a file, a folder, or - for standard input")
	}
	if o.delete && !o.live {
		return exit.Usage.Errorf("--delete needs --live")
	}
	if err := o.Check(); err != nil {
		return exit.Usage.Errorf("%w", err)
	}
	reader := &manifest.Reader{Stdin: cmd.InOrStdin()}
	for _, path := range o.files {
		reader.Read(path)
	}

	if !o.live {
		plan := o.plan(reader)
		return o.print(cmd, plan, plan.show, plan.Errors)
	}
	changes, err := o.compare(cmd.Context(), reader, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	return o.print(cmd, changes, changes.show, changes.Errors)
}

func (o *options) print(cmd *cobra.Command, result any, table func(*show.Page), errs []Error) error {
	if err := o.format.Print(cmd.OutOrStdout(), result, table); err != nil || len(errs) == 0 {
		return err
	}
	if o.format.Name == "table" {
		showErrors(cmd.ErrOrStderr(), errs)
	}
	return exit.ErrReported
}

func (o *options) plan(reader *manifest.Reader) *Plan {
	if len(o.Labels) == 0 {
		o.Labels["operator"] = "bitflow"
	}
	o.GatewayURL = cmp.Or(o.GatewayURL, "http://bitflow-gateway:8888")
	in := newInput(reader, o.configMap)
	for _, object := range distinct(reader, cmp.Or(o.cluster.Namespace(), "default")) {
		in.add(&object)
	}
	in.checkTemplates(&o.Installation)

	plan := &Plan{Pods: []*corev1.Pod{}, Sources: []*apiv1.BitflowSource{}, Errors: in.errors}
	if outcome, err := simulate(in, &o.Installation); err != nil {
		plan.Errors = append(plan.Errors, Error{Object: "plan", Message: err.Error()})
	} else {
		outcome.describe(plan)
	}
	return plan
}

func (o *options) compare(ctx context.Context, reader *manifest.Reader, notes io.Writer) (*Changes, error) {
	session, err := o.cluster.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	in, given, err := readLive(ctx, session, reader, o.delete, notes)
	if err != nil {
		return nil, err
	}
	changes := &Changes{Create: []Change{}, Restart: []Change{}, Delete: []Change{}, Errors: in.errors}
	if outcome, err := simulate(in, given); err != nil {
		changes.Errors = append(changes.Errors, Error{Object: "plan", Message: err.Error()})
	} else {
		outcome.compare(changes)
	}
	return changes, nil
}
