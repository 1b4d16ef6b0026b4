// Command bitflow-pipeline-manager turns the outputs of analysis pods into sources.
package main

import (
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/services/pipeline-manager/internal/outputs"
)

func main() { service.Main("pipeline-manager", nil, outputs.Setup) }
