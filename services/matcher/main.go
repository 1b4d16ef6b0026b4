// Command bitflow-matcher decides which step takes which source.
package main

import (
	"bitflow.com/bitflow/libs/analysis"
	"bitflow.com/bitflow/services/matcher/internal/matcher"
)

func main() { analysis.Main("matcher", nil, matcher.Setup) }
