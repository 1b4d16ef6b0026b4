// Command bitflow-cassandra-agent is the main process of a Cassandra pod, and of the Jobs that run Medusa beside it.
// An init container copies it there, so that the official images are used as they are.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"bitflow.com/bitflow/libs/cassandra/node"
	"bitflow.com/bitflow/services/cassandra-agent/internal/agent"
	"bitflow.com/bitflow/services/cassandra-agent/internal/launch"
	"bitflow.com/bitflow/services/cassandra-agent/internal/medusa"
)

const usage = "usage: bitflow-cassandra-agent install | run | medusa | nodetool ARGUMENT…"

func main() {
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stdout, nil)))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, err)
	_ = os.WriteFile("/dev/termination-log", []byte(err.Error()), 0o600) // the kubelet falls back on the log
	if errors.Is(err, medusa.ErrRefused) {
		os.Exit(node.ExitRefused)
	}
	os.Exit(1)
}

func run(ctx context.Context, args []string) error {
	switch append(args, "")[0] {
	case "install":
		return launch.Install()
	case "run":
		return agent.Run(ctx)
	case "medusa":
		return medusa.Run(ctx)
	case "nodetool":
		return launch.Nodetool(args[1:])
	}
	return errors.New(usage)
}
