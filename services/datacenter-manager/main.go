// Command bitflow-datacenter-manager runs the nodes of every CassandraDatacenter.
package main

import (
	"flag"

	"bitflow.com/bitflow/libs/cassandra/agents"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/services/datacenter-manager/internal/datacenters"
)

func main() {
	flags, options := &flag.FlagSet{}, &agents.Options{}
	options.AddFlags(flags)
	service.Main(service.Program{
		Name: "datacenter-manager", NamespaceLease: names.Lease, Flags: flags,
		Setup: func(s *service.Service) error { return datacenters.Setup(s, options) },
	})
}
