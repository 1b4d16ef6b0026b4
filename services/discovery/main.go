// Command bitflow-discovery keeps a source for every Pod and Service that is annotated with one.
package main

import (
	"bitflow.com/bitflow/libs/analysis"
	"bitflow.com/bitflow/services/discovery/internal/discovery"
)

func main() { analysis.Main("discovery", nil, discovery.Setup) }
