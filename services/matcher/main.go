// Command bitflow-matcher decides which step takes which source.
package main

import (
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/services/matcher/internal/matcher"
)

func main() { service.Main("matcher", nil, matcher.Setup) }
