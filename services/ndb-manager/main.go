// Command bitflow-ndb-manager runs every Ndb, and its backups and restores.
package main

import (
	"bitflow.com/bitflow/libs/database/agents"
	"bitflow.com/bitflow/libs/ndb/names"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/services/ndb-manager/internal/manager"
)

func main() {
	options, flags := agents.NewOptions("bitflow-ndb-agent")
	service.Main(service.Program{
		Name: "ndb-manager", NamespaceLease: names.Lease, Flags: flags,
		Setup: func(s *service.Service) error { return manager.Setup(s, options) },
	})
}
