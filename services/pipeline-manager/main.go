// Command bitflow-pipeline-manager turns the outputs of analysis pods into sources.
package main

import (
	"bitflow.com/bitflow/libs/analysis"
	"bitflow.com/bitflow/services/pipeline-manager/internal/outputs"
)

func main() { analysis.Main("pipeline-manager", nil, outputs.Setup) }
