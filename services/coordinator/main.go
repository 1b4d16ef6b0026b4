// Command bitflow-coordinator has the pods of each region checkpoint together, and roll back together.
package main

import (
	"bitflow.com/bitflow/libs/analysis"
	"bitflow.com/bitflow/services/coordinator/internal/coordinator"
)

func main() { analysis.Main("coordinator", nil, coordinator.Setup) }
