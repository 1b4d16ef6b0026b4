// Package transform keeps, drops, renames and derives the metrics and tags of samples.
//
// It is `bitflow-step transform`, in a library so that `bitflowctl plan` refuses the same flags as the step does.
package transform

import (
	"fmt"

	"github.com/spf13/pflag"
)

// The flags' names.
const (
	only      = "only"
	ignore    = "ignore"
	rename    = "rename"
	set       = "set"
	onlyTag   = "only-tag"
	ignoreTag = "ignore-tag"
	renameTag = "rename-tag"
	setTag    = "set-tag"
	fixedTag  = "tag"
	keepIf    = "keep-if"
	dropIf    = "drop-if"
)

// Flag is one use of a flag, such as {"rename", "a=b"}.
type Flag struct{ Name, Value string }

// String shortens a long value, since it is for messages.
func (f Flag) String() string { return fmt.Sprintf("--%s '%.200s'", f.Name, f.Value) }

// Flags are in the order of the command line, which is the order in which they apply.
type Flags []Flag

// AddTo adds the flags to a command. They take any text, which [Compile] then checks.
func (f *Flags) AddTo(flags *pflag.FlagSet) {
	for name, usage := range map[string]string{
		only:      "keep only the series that this PromQL `selector` matches",
		ignore:    "leave out the series that this PromQL `selector` matches",
		rename:    "rename a metric, as `OLD=NEW`; its series keep their labels",
		set:       "add or replace a metric, as `NAME=CEL`",
		onlyTag:   "keep only the tags whose whole key matches this `regex`",
		ignoreTag: "leave out the tags whose whole key matches this `regex`",
		renameTag: "rename a tag, as `OLD=NEW`",
		setTag:    "add or replace a tag, as `KEY=CEL`",
		fixedTag:  "add or replace a tag, as `KEY=VALUE`",
		keepIf:    "keep only the samples for which this `CEL` condition is true",
		dropIf:    "leave out the samples for which this `CEL` condition is true",
	} {
		flags.Func(name, usage, func(value string) error {
			*f = append(*f, Flag{name, value})
			return nil
		})
	}
}

// Error is a flag that is wrong.
type Error struct {
	Flag Flag
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %v", e.Flag, e.Err) }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }
