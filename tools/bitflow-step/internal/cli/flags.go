package cli

import (
	"errors"
	"strings"

	"bitflow.com/bitflow/libs/stream"
)

const (
	dataSourceVariable  = "BITFLOW_DATA_SOURCE"
	bindAddressVariable = "BITFLOW_BIND_ADDRESS"
)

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
