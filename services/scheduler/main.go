// Command bitflow-scheduler decides the node of each analysis pod, and each container's share of it.
package main

import (
	"bitflow.com/bitflow/libs/analysis"
	"bitflow.com/bitflow/services/scheduler/internal/scheduler"
)

func main() { analysis.Main("scheduler", nil, scheduler.Setup) }
