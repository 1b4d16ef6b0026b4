// Package local is `bitflowctl local`, which runs Bitflow and Kubernetes on this machine.
package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/syntax"

	"slices"

	"bitflow.com/bitflow/tools/bitflowctl/internal/demo"
	"bitflow.com/bitflow/tools/catalog"
	"bitflow.com/bitflow/tools/localcluster"
)

// maxNodes is what one agent keeps alive with time to spare, and catches a slip of the finger.
const maxNodes = 1000

// Command returns `local` and its subcommands.
func Command() *cobra.Command {
	local := &cobra.Command{
		Use:   "local",
		Short: "Run Bitflow and Kubernetes on this machine",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	local.AddCommand(upCommand())
	return local
}

type upOptions struct {
	dir      string
	nodes    int
	simulate bool
	switches map[string]*bool
	demo     bool
	data     string
	alerts   demo.AlertOptions
}

func upCommand() *cobra.Command {
	options := upOptions{switches: map[string]*bool{}}
	up := &cobra.Command{
		Use:   "up --dir DIR",
		Short: "Run a local cluster until interrupted",
		Long: `Run a real Kubernetes control plane and the Bitflow services on free loopback ports, without
root or Docker. Pods run as processes on this machine: images are not pulled, and limits are
not enforced. Ctrl-C stops everything; what you declared is kept in DIR for the next run.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			if err := options.validate(cmd.Flags().Changed); err != nil {
				return err
			}
			err := options.run(ctx, cmd.OutOrStdout())
			if ctx.Err() != nil {
				return nil // an interrupt is how this command is meant to end, at any stage
			}
			return err
		},
	}
	flags := up.Flags()
	flags.StringVar(&options.dir, "dir", "", "folder for the cluster's state, kubeconfig and logs (required)")
	flags.IntVar(&options.nodes, "nodes", 2, "number of nodes, named node-1, node-2 and so on")
	flags.BoolVar(&options.simulate, "simulate", false, "report pods as running without executing them")
	for _, s := range catalog.All.Core().Optional() {
		options.switches[s.Switch] = flags.Bool(s.Switch, s.Standard || s.Local, s.About)
	}
	flags.BoolVar(&options.demo, "demo", false, "detect anomalies in this machine's live metrics, and print the results")
	flags.StringVar(&options.data, "data", "", "run the demo on the CSV files in this folder instead")
	flags.StringArrayVar(&options.alerts.Exporters, "scrape", nil, "run examples/node-exporter.yaml on the exporter at this `URL`, and print its incidents; may be repeated")
	flags.StringVar(&options.alerts.Alertmanager, "alertmanager", "", "send those incidents to the Alertmanager at this `URL` instead")
	flags.DurationVar(&options.alerts.Interval, "interval", time.Second, "time between the scrapes of --scrape")
	return up
}

func (o *upOptions) validate(given func(flag string) bool) error {
	switch {
	case o.dir == "":
		return errors.New("--dir is required: name a folder for the cluster's state")
	case o.nodes < 0 || o.nodes > maxNodes:
		return fmt.Errorf("--nodes %d: want 0 to %d", o.nodes, maxNodes)
	case o.simulate && o.runsDemo():
		return errors.New("the demo needs pods that run: leave out --simulate")
	case given("scrape") && o.data != "":
		return errors.New("give either --scrape or --data")
	case !given("scrape") && (given("alertmanager") || given("interval")):
		return errors.New("--alertmanager and --interval need --scrape URL, the address of a node_exporter")
	}
	return nil
}

func (o *upOptions) runsDemo() bool { return o.demo || o.data != "" || len(o.alerts.Exporters) > 0 }

func (o *upOptions) run(ctx context.Context, out io.Writer) error {
	binDir, err := ownFolder()
	if err != nil {
		return fmt.Errorf("find the folder of bitflowctl: %w", err)
	}
	var pipeline *demo.Demo
	if len(o.alerts.Exporters) > 0 {
		pipeline, err = demo.Alerts(ctx, o.alerts, o.nodes)
	} else if o.runsDemo() {
		pipeline, err = demo.Scores(o.data, o.nodes)
	}
	if err != nil {
		return err
	}

	began := time.Now()
	progress := func(message string) {
		fmt.Fprintf(out, "[%5.1fs] %s\n", time.Since(began).Seconds(), message)
	}
	cluster, err := localcluster.Start(ctx, localcluster.Config{
		Dir:      o.dir,
		BinDir:   binDir,
		Nodes:    nodeNames(o.nodes),
		Simulate: o.simulate,
		Enable:   slices.DeleteFunc(catalog.All.Core().Switches(), func(name string) bool { return !*o.switches[name] }),
		Progress: progress,
	})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	defer progress("Stopping")

	progress("Ready. Ctrl-C stops everything.")
	kubeconfig := shellWord(cluster.Kubeconfig())
	fmt.Fprintf(out, "\nLook around:  %s --kubeconfig %s get bitflow-steps,bitflow-sources,pods\n", shellWord(asTyped(cluster.Kubectl())), kubeconfig)
	fmt.Fprintf(out, "              %s status --kubeconfig %s\n", shellWord(os.Args[0]), kubeconfig)
	fmt.Fprintf(out, "Gateway:      %s\nDashboard:    %[1]s/dashboard/\n\n", cluster.GatewayURL())

	if pipeline != nil {
		return pipeline.Run(ctx, cluster, o.dir, out)
	}
	<-ctx.Done()
	return nil
}

func nodeNames(count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("node-%d", i+1)
	}
	return names
}

// ownFolder follows symlinks, so that a link on PATH still finds the programs beside its target.
func ownFolder() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	self, err = filepath.EvalSymlinks(self)
	return filepath.Dir(self), err
}

// asTyped returns the program's bare name if that is what PATH would find.
func asTyped(program string) string {
	if found, err := exec.LookPath(filepath.Base(program)); err == nil && found == program {
		return filepath.Base(program)
	}
	return program
}

func shellWord(word string) string {
	if quoted, err := syntax.Quote(word, syntax.LangBash); err == nil {
		return quoted
	}
	return word
}
