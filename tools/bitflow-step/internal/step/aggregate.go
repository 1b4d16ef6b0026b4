package step

import (
	"errors"

	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflow-step/internal/aggregate"
	"bitflow.com/bitflow/tools/bitflow-step/internal/window"
)

const aggregateState = "aggregate/1"

type aggregator struct {
	windowed[aggregate.Summary, *aggregate.Summary]
	functions []aggregate.Function
	leftOut   *tally
}

// Aggregate emits some functions of each metric, once for each window.
func Aggregate(size window.Size, functions []aggregate.Function) sdk.Factory {
	return func(rt *sdk.Runtime) (sdk.Step, error) {
		leftOut, err := newLossTally(rt, "SampleTooLarge", "bitflow_aggregate_left_out_metrics_total", "Metrics left out as their figures' names fit no header")
		if err != nil {
			return nil, err
		}
		a := &aggregator{functions: functions, leftOut: leftOut}
		a.windowed, err = newWindowed(rt, aggregateState, size, a.emit)
		return a, err
	}
}

func (a *aggregator) emit(w *window.Window[aggregate.Summary]) error {
	parts, leftOut := w.Content.Figures(a.functions)
	tags := stream.NewTags(w.Tags)
	a.leftOut.add(leftOut, tagsField(tags))
	for _, part := range parts {
		header, err := stream.NewHeader(part.Names...)
		if err != nil {
			return err
		}
		if err := a.rt.Emit(&stream.Sample{Time: w.Start, Tags: tags, Header: header, Values: part.Values}); err != nil {
			return err
		}
	}
	return nil
}

func (a *aggregator) Close() error { return errors.Join(a.windowed.Close(), a.leftOut.Close()) }
