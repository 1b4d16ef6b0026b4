// Command bitflow-step runs the analysis steps that come with Bitflow.
package main

import (
	"os"

	// For https sources: the image has no certificate files. Any that the system has come first.
	_ "golang.org/x/crypto/x509roots/fallback"

	"bitflow.com/bitflow/tools/bitflow-step/internal/capacity"
	"bitflow.com/bitflow/tools/bitflow-step/internal/cli"
)

func main() {
	capacity.Follow()
	os.Exit(cli.Main())
}
