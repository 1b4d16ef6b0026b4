// Command bitflow-workflow-manager keeps a runtime, a Deployment and a Service for every workflow,
// and deletes code that no function refers to.
package main

import (
	"flag"

	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/services/workflow-manager/internal/manager"
	"bitflow.com/bitflow/services/workflow-manager/internal/plan"
)

func main() {
	flags, pods := &flag.FlagSet{}, &plan.PodOptions{}
	pods.AddFlags(flags)
	service.Ignore(flags, "select", "pod-prefix", "extra-env", "advertise-url", "gateway-service", "ownership", "service-accounts",
		"matcher", "scheduler", "pod-manager", "pipeline-manager", "coordinator", "workflow-manager")
	service.Main(service.Program{Name: "workflow-manager", Flags: flags, Setup: func(s *service.Service) error { return manager.Setup(s, pods) }})
}
