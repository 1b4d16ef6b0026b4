// Command bitflow-hook does the work of the chart's hooks. `cleanup` runs after an uninstall, and
// `test` is `helm test`. Both learn of the installation from the variables that the services read.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"bitflow.com/bitflow/libs/version"
	"bitflow.com/bitflow/tools/catalog"
)

const usage = "usage: bitflow-hook cleanup|test [-timeout DURATION] [-workflows]"

var services = catalog.All.Names()

type installation struct {
	name, namespace string
	// served is empty for all namespaces.
	served string
	// workflows is set if it has a workflow manager.
	workflows bool
}

// nameOf returns the name of a component's objects.
func (i installation) nameOf(component string) string { return i.name + "-" + component }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return errors.New(usage)
	}
	// Both give up before Helm's five minutes are over, so that the log ends with the reason.
	hook, known := map[string]struct {
		run     func(context.Context, installation) error
		timeout time.Duration
	}{
		"cleanup": {cleanUp, 4 * time.Minute},
		"test":    {test, time.Minute},
	}[args[0]]
	flags := flag.NewFlagSet("bitflow-hook", flag.ExitOnError)
	timeout := flags.Duration("timeout", hook.timeout, "how long to keep trying")
	workflows := flags.Bool("workflows", false, "have test expect a workflow manager")
	if !known || flags.Parse(args[1:]) != nil || flags.NArg() > 0 {
		return errors.New(usage)
	}
	i := installation{name: os.Getenv("OPERATOR_NAME"), namespace: os.Getenv("POD_NAMESPACE"), served: os.Getenv("WATCH_NAMESPACE")}
	i.workflows = *workflows
	if i.name == "" || i.namespace == "" {
		return errors.New("set OPERATOR_NAME and POD_NAMESPACE to the installation's name and namespace")
	}

	log.Printf("bitflow-hook %s: %s of %s/%s", version.String(), args[0], i.namespace, i.name)
	ctx, cancel := context.WithTimeout(ctx, *timeout)
	defer cancel()
	return hook.run(ctx, i)
}

// persist repeats a task until it succeeds or ctx ends, and logs what stands in its way.
func persist(ctx context.Context, task string, attempt func(context.Context) error) error {
	var obstacle error
	for {
		err := attempt(ctx)
		if err == nil {
			log.Printf("%s: ok", task)
			return nil
		}
		// An attempt that the deadline cut short says less than the one before it.
		if obstacle == nil || ctx.Err() == nil && err.Error() != obstacle.Error() {
			obstacle = err
			log.Printf("%s: not yet: %v", task, err)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%s: gave up: %w", task, obstacle)
		case <-time.After(500 * time.Millisecond):
		}
	}
}
