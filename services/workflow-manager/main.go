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
	service.Main("workflow-manager", flags, func(s *service.Service) error { return manager.Setup(s, pods) })
}
