package cli

import (
	"errors"
	"os"
	"strings"

	"bitflow.com/bitflow/libs/stream"
)

// Taking these from libs/api would link every core Kubernetes type into each step.
const (
	dataSourceVariable    = "BITFLOW_DATA_SOURCE"
	bindAddressVariable   = "BITFLOW_BIND_ADDRESS"
	checkpointDirVariable = "BITFLOW_CHECKPOINT_DIR"
)

var errNoInput = errors.New("no input: give --in, or set " + dataSourceVariable)

// inputsOf returns --in or its default, for a command that needs its inputs before the SDK reads them.
func inputsOf(given []string) []string {
	if assigned := os.Getenv(dataSourceVariable); len(given) == 0 && assigned != "" {
		return []string{assigned}
	}
	return given
}

// pairs is a repeatable key=value flag. Unlike pflag's own, it gives commas and quotes no meaning.
type pairs map[string]string

func (p pairs) Set(text string) error {
	key, value, ok := strings.Cut(text, "=")
	if !ok || key == "" {
		return errors.New("expected key=value")
	}
	p[key] = value
	return nil
}

func (p pairs) String() string { return stream.NewTags(p).String() }

func (pairs) Type() string { return "key=value" }
