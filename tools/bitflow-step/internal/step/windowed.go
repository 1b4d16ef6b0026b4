package step

import (
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflow-step/internal/capacity"
	"bitflow.com/bitflow/tools/bitflow-step/internal/window"
)

// windowed is a step that acts on each finished window. The set supplies its state, as a whole and by source.
type windowed[T any, C window.Content[T]] struct {
	*window.Set[T, C]
	rt               *sdk.Runtime
	late, turnedAway *tally
}

func newWindowed[T any, C window.Content[T]](rt *sdk.Runtime, kind string, size window.Size, closed func(*window.Window[T]) error) (windowed[T, C], error) {
	late, lateErr := newLossTally(rt, "LateSamples", "bitflow_window_late_samples_total", "Samples dropped for being older than their stream's open window")
	turnedAway, err := newTally(rt, "bitflow_window_cut_short_total", "Windows cut short as there is no memory for their stream")
	set := window.NewSet[T, C](window.Options[T]{
		Kind: kind, Size: size, Memory: capacity.Bytes, Closed: closed,
		Late: func(w *window.Window[T]) {
			late.add(w.Samples, tagsField(stream.NewTags(w.Tags)), zap.Time("window", w.Start))
		},
		TurnedAway: func(tags stream.Tags) { turnedAway.add(1, tagsField(tags)) },
	})
	return windowed[T, C]{set, rt, late, turnedAway}, errors.Join(lateErr, err)
}

func (w windowed[T, C]) Process(from sdk.Source, s *stream.Sample) error {
	return w.AddFrom(from.Input, from.Name, s)
}

func (w windowed[T, C]) Tick(time.Time) (time.Duration, error) {
	err := w.Wait(time.Second)
	w.reportCrowding()
	return time.Second, err
}

func (w windowed[T, C]) reportCrowding() {
	var message string
	if crowded, streams := w.Crowded(); crowded {
		message = fmt.Sprintf("its memory holds %d streams, and further ones get a window for each sample; raise its memory limit", streams)
	}
	w.rt.SetDegraded("TooManyStreams", message)
}

// Finish says what a run that ends before its next tick would otherwise not.
func (w windowed[T, C]) Finish() error {
	w.reportCrowding()
	return w.Set.Finish()
}

func (w windowed[T, C]) Close() error { return errors.Join(w.late.Close(), w.turnedAway.Close()) }
