package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/tools/bitflow-step/internal/history"
	"bitflow.com/bitflow/tools/bitflow-step/internal/step"
)

var errNoAgent = errors.New("only a pod with an agent can reach the history; run this in a BitflowStep that has spec.agent: true")

// recording is what a step keeps in the history beside its work.
type recording struct {
	samples  bool
	recorder *step.Recorder // nil unless something uses it
}

func (r *recording) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&r.samples, "record", false, "also keep the samples that are read in the history, without ever waiting for it; needs spec.agent")
}

// use returns nil outside a pod with an agent.
func (r *recording) use() *step.Recorder {
	if client := history.NewClient(os.Getenv); r.recorder == nil && client != nil {
		r.recorder = step.NewRecorder(client)
	}
	return r.recorder
}

// run is [sdk.Run], with the recorder if there is a use for it.
func (r *recording) run(ctx context.Context, config sdk.Config, newStep sdk.Factory) error {
	if r.samples {
		if r.use() == nil {
			return fmt.Errorf("--record: %w", errNoAgent)
		}
		config.Observe = r.recorder.Observe
	}
	if r.recorder != nil {
		defer r.recorder.Close()
		newStep = r.recorder.Serve(newStep)
	}
	return sdk.Run(ctx, config, newStep)
}
