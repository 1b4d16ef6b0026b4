package sdk

import (
	"errors"
	"os"
	"time"

	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/stream"
)

// Config says what a step is connected to. In a pod, the variables that the operator sets supply the rest.
type Config struct {
	// Inputs are the endpoints that a Processor reads. The default is $BITFLOW_DATA_SOURCE.
	Inputs []string
	// Output is the endpoint that Emit writes. Without one, what is emitted is discarded.
	Output string
	// Dialect is how to read CSV that is ambiguous.
	Dialect stream.Dialect
	// Live makes Emit drop a sample rather than wait, for a step that cannot be paused.
	Live bool
	// Observe, if set, sees each sample just before the step does. It must neither change nor keep the sample, nor wait.
	Observe func(from Source, sample *stream.Sample)

	// CheckpointDir holds the state of a Stateful step. The default is $BITFLOW_CHECKPOINT_DIR, or none.
	CheckpointDir string
	// CheckpointInterval is how often it is saved. The default is $BITFLOW_CHECKPOINT_INTERVAL, or a minute.
	CheckpointInterval time.Duration

	// Agent serves health and metrics, and listens for hints, even if the operator has not asked for that.
	Agent bool
	// StuckAfter is how long one call may take before the step is no longer alive. The default is five minutes.
	StuckAfter time.Duration

	// Log is the step's log. The default goes to standard error, and if Quiet has only warnings and errors.
	Log   *zap.Logger
	Quiet bool
	// Getenv reads the variables. The default is [os.Getenv].
	Getenv func(string) string
}

// AddFlags adds the flags that every step takes.
func (c *Config) AddFlags(flags *pflag.FlagSet) {
	c.Output = "std://-"
	flags.Var((*outputFlag)(&c.Output), "out", "`endpoint` to write")
	flags.StringVar(&c.CheckpointDir, "checkpoint-dir", "", "`folder` that keeps the step's state (default $"+envCheckpointDir+")")
	flags.DurationVar(&c.CheckpointInterval, "checkpoint-interval", 0, "time between checkpoints (default $"+envCheckpointInterval+", or 1m)")
	flags.BoolVar(&c.Agent, "agent", false, "serve /livez and /metrics on port 9696, as in a pod with spec.agent")
	flags.DurationVar(&c.StuckAfter, "stuck-after", defaultStuckAfter, "how long the work on one sample may take before liveness fails")
	flags.BoolVarP(&c.Quiet, "quiet", "q", false, "log only warnings and errors")
}

// outputFlag cannot be empty. That would mean no output, so a shell variable that is not set would cost every sample.
type outputFlag string

func (o *outputFlag) String() string { return string(*o) }
func (*outputFlag) Type() string     { return "string" }

func (o *outputFlag) Set(text string) error {
	if text == "" {
		return errors.New("it is empty; to discard the output, give " + os.DevNull)
	}
	*o = outputFlag(text)
	return nil
}

// AddInputFlags adds the flags of a step that reads samples.
func (c *Config) AddInputFlags(flags *pflag.FlagSet) {
	// The variable is read later, because help would print a default with its password.
	flags.StringArrayVar(&c.Inputs, "in", nil, "`endpoint` to read; may be repeated (default $"+envSource+")")
	endpoint.AddDialectFlags(flags, &c.Dialect)
}
