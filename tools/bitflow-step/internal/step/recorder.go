package step

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflow-step/internal/capacity"
	"bitflow.com/bitflow/tools/bitflow-step/internal/history"
)

// A program that ends waits for the history while that takes something every recorderPatience, and at most for recorderGrace.
const recorderPatience, recorderGrace = 5 * time.Second, 15 * time.Second

var errHistoryBehind = errors.New("a full queue, as the history is slow or away")

// Recorder keeps things in the history beside a step's own work, and drops them rather than hold that up.
// It lasts as long as the program, so that a region's rollback neither loses its queue nor waits for it.
type Recorder struct {
	client *history.Client
	sender *history.Sender // nil until there is a step

	mu      sync.Mutex
	log     *zap.Logger
	losses  *historyLosses
	failing bool
}

// NewRecorder does nothing until it is given a step to serve.
func NewRecorder(client *history.Client) *Recorder { return &Recorder{client: client} }

// Serve returns a factory for the same steps, in whose status and metrics the recorder's losses show.
func (r *Recorder) Serve(newStep sdk.Factory) sdk.Factory {
	return func(rt *sdk.Runtime) (sdk.Step, error) {
		losses, err := newHistoryLosses(rt)
		if err != nil {
			return nil, err
		}
		r.mu.Lock()
		r.log, r.losses = rt.Log(), losses
		r.mu.Unlock()
		if r.sender == nil {
			r.sender = history.Start(r.client, history.Options{Reporter: r, Capacity: capacity.Bytes})
		}
		return newStep(rt)
	}
}

// Observe is for [sdk.Config.Observe].
func (r *Recorder) Observe(from sdk.Source, sample *stream.Sample) {
	if !r.sender.AddSample(from.Name, sample) {
		r.Refused(history.Count{Samples: 1}, errHistoryBehind)
	}
}

// Tried implements [history.Reporter]. An outage does not count for the pod's connectivity, as the step does its work.
func (r *Recorder) Tried(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case err != nil && !r.failing:
		r.log.Warn("Cannot reach the history, retrying", zap.Error(err))
	case err == nil && r.failing:
		r.log.Info("The history works again")
	}
	r.failing = err != nil
}

// Refused implements [history.Reporter].
func (r *Recorder) Refused(lost history.Count, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.losses.add(lost, err)
}

// Close stores what is left, if the history takes it soon.
func (r *Recorder) Close() {
	if r.sender == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), recorderGrace)
	defer cancel()
	patience := time.AfterFunc(recorderPatience, cancel)
	defer patience.Stop()
	_ = r.sender.AwaitStored(ctx, func() { patience.Reset(recorderPatience) })
	r.losses.add(history.CountOf(r.sender.Stop()), errors.New("the step's end, while the history was slow or away"))
	_ = r.losses.Close()
}

// historyLosses counts what does not get into the history.
type historyLosses struct{ incidents, samples *tally }

func newHistoryLosses(rt *sdk.Runtime) (*historyLosses, error) {
	incidents, incidentsErr := newLossTally(rt, "HistoryDroppingIncidents", "bitflow_history_dropped_incidents_total", "Incidents that were not kept in the history")
	samples, err := newLossTally(rt, "HistoryDroppingSamples", "bitflow_history_dropped_samples_total", "Samples that were not kept in the history")
	return &historyLosses{incidents, samples}, errors.Join(incidentsErr, err)
}

func (l *historyLosses) add(lost history.Count, cause error) {
	l.incidents.add(lost.Incidents, zap.Error(cause))
	l.samples.add(lost.Samples, zap.Error(cause))
}

func (l *historyLosses) Close() error { return errors.Join(l.incidents.Close(), l.samples.Close()) }
