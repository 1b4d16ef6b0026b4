// Command bitflow-ndb-agent is the main process of an NDB pod, and of the Jobs that move its backups.
// An init container copies it there, so that the official image is used as it is.
package main

import (
	"context"
	"errors"

	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/libs/ndb/node"
	"bitflow.com/bitflow/services/ndb-agent/internal/backup"
	"bitflow.com/bitflow/services/ndb-agent/internal/pod"
)

func main() {
	agent.Main(func(ctx context.Context, command string, _ []string) error {
		switch command {
		case "install":
			return agent.Install(node.Agent)
		case "run":
			return pod.Run(ctx)
		case "job":
			return backup.Run(ctx)
		}
		return errors.New("usage: bitflow-ndb-agent install | run | job")
	})
}
