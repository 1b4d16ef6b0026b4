// Command bitflow-k8ssandra-manager makes the parts of every K8ssandraCluster, and runs its Reaper, Stargate, backups and restores.
package main

import (
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/database/agents"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/services/k8ssandra-manager/internal/manager"
)

func main() {
	options, flags := agents.NewOptions("bitflow-cassandra-agent")
	service.Main(service.Program{
		Name: "k8ssandra-manager", NamespaceLease: names.Lease, Flags: flags,
		Setup: func(s *service.Service) error { return manager.Setup(s, options) },
	})
}
