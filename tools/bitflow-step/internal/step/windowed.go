package step

import (
	"errors"
	"time"

	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflow-step/internal/aggregate"
	"bitflow.com/bitflow/tools/bitflow-step/internal/window"
)

const aggregateState = "aggregate/1"

// windowed is a step that acts on each finished window. The set supplies Finish, Save and Restore.
type windowed[T any, C window.Content[T]] struct {
	*window.Set[T, C]
	late *tally
}

func newWindowed[T any, C window.Content[T]](rt *sdk.Runtime, set *window.Set[T, C]) (windowed[T, C], error) {
	late, err := newTally(rt, "bitflow_window_late_samples_total", "Samples dropped for being older than their stream's open window")
	return windowed[T, C]{set, late}, err
}

func (w windowed[T, C]) Process(from sdk.Source, s *stream.Sample) error {
	err := w.Add(from.Input, s)
	if errors.Is(err, window.ErrLate) {
		w.late.add(1, zap.String("source", from.Name), zap.Time("time", s.Time))
		return nil
	}
	return err
}

func (w windowed[T, C]) Tick(time.Time) (time.Duration, error) {
	return time.Second, w.Wait(time.Second)
}

func (w windowed[T, C]) Close() error { return w.late.Close() }

// Aggregate emits some functions of each metric, once for each window.
func Aggregate(size window.Size, functions []aggregate.Function) sdk.Factory {
	return func(rt *sdk.Runtime) (sdk.Step, error) {
		return newWindowed(rt, window.NewSet(aggregateState, size, func(w *window.Window[aggregate.Summary]) error {
			header, values, err := w.Content.Figures(functions)
			if err != nil {
				return err
			}
			return rt.Emit(&stream.Sample{Time: w.Start, Tags: stream.NewTags(w.Tags), Header: header, Values: values})
		}))
	}
}
