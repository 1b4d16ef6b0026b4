// Command bitflow-gateway serves Bitflow's public API, over gRPC and REST.
package main

import (
	"flag"

	"bitflow.com/bitflow/libs/analysis"
	"bitflow.com/bitflow/services/gateway/internal/gateway"
)

func main() {
	flags := &flag.FlagSet{}
	analysis.Main("gateway", flags, gateway.NewOptions(flags).Setup)
}
