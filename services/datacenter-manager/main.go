// Command bitflow-datacenter-manager runs the nodes of every CassandraDatacenter.
package main

import (
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/database/agents"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/services/datacenter-manager/internal/datacenters"
)

func main() {
	options, flags := agents.NewOptions("bitflow-cassandra-agent")
	service.Main(service.Program{
		Name: "datacenter-manager", NamespaceLease: names.Lease, Flags: flags,
		Setup: func(s *service.Service) error { return datacenters.Setup(s, options) },
	})
}
