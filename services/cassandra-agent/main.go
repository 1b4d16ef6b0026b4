// Command bitflow-cassandra-agent is the main process of a Cassandra pod, and of the Jobs that run Medusa beside it.
// An init container copies it there, so that the official images are used as they are.
package main

import (
	"context"
	"errors"

	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/services/cassandra-agent/internal/launch"
	"bitflow.com/bitflow/services/cassandra-agent/internal/medusa"
	"bitflow.com/bitflow/services/cassandra-agent/internal/supervisor"
)

const usage = "usage: bitflow-cassandra-agent install | run | medusa | nodetool ARGUMENT…"

func main() { agent.Main(run) }

func run(ctx context.Context, command string, args []string) error {
	switch command {
	case "install":
		return launch.Install()
	case "run":
		return supervisor.Run(ctx)
	case "medusa":
		return medusa.Run(ctx)
	case "nodetool":
		return launch.Nodetool(args)
	}
	return errors.New(usage)
}
