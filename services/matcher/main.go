// Command bitflow-matcher decides which step takes which source.
package main

import (
	"flag"

	"bitflow.com/bitflow/libs/analysis"
	"bitflow.com/bitflow/services/matcher/internal/matcher"
)

func main() {
	flags := &flag.FlagSet{}
	olm := flags.Bool("olm", false, "make the ConfigMap and the TLS Secret if they are missing, and keep OLM from deleting them")
	analysis.Main("matcher", flags, func(s *analysis.Service) error {
		if *olm {
			matcher.KeepFromOLM(s)
		}
		return matcher.Setup(s)
	})
}
