// Command bitflow-history keeps incidents and samples, on a volume or in a database.
package main

import (
	"flag"

	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/services/history/internal/history"
)

func main() {
	flags := &flag.FlagSet{}
	options := history.NewOptions(flags)
	service.Ignore(flags, "select", "pod-prefix", "extra-env", "advertise-url", "gateway-service", "ownership", "service-accounts")
	service.Main(service.Program{Name: "history", Flags: flags, Check: options.Check, Setup: options.Setup})
}
