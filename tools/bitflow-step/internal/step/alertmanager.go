package step

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/incident"
	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflow-step/internal/alert"
	"bitflow.com/bitflow/tools/bitflow-step/internal/capacity"
	"bitflow.com/bitflow/tools/bitflow-step/internal/state"
)

const (
	alertmanagerState = "sink-alertmanager/1"
	// drainPatience is how long a sink that has come to its end waits for an Alertmanager that is away.
	drainPatience = 10 * time.Second
	// troubleShownFor is how long the step's status tells of a sample or an alert that it had to pass over.
	troubleShownFor = 5 * time.Minute
)

// AlertmanagerSink sends an alert for each incident.
type AlertmanagerSink struct {
	alert.Options
	Dashboard alert.Dashboard
	// StaleAfter is how long an alert fires without news of its incident.
	StaleAfter time.Duration
	// Checkpointed says that a successor will deliver what is left at a stop.
	Checkpointed bool
}

type alertmanagerSink struct {
	AlertmanagerSink
	rt *sdk.Runtime
	// sender starts at its first use, and so after Restore.
	sender              func() *alert.Sender
	restored            []alert.Entry
	incidents, finished bool

	mu                       sync.Mutex // The sender reports from goroutines of its own.
	foreign, crowded, denied trouble
}

// trouble is a kind of thing that the sink passes over.
type trouble struct {
	*tally
	reason string
	at     time.Time
}

// New implements [sdk.Factory].
func (a AlertmanagerSink) New(rt *sdk.Runtime) (sdk.Step, error) {
	s := &alertmanagerSink{AlertmanagerSink: a, rt: rt}
	s.sender = sync.OnceValue(func() *alert.Sender {
		return alert.Start(rt.Context(), a.Options, alert.NewBook(a.StaleAfter, s.restored, time.Now()), s)
	})
	var err error
	newTrouble := func(reason, metric, what string) trouble {
		counted, failure := newTally(rt, metric, what)
		err = errors.Join(err, failure)
		return trouble{tally: counted, reason: reason}
	}
	s.foreign = newTrouble("NoIncidents", "bitflow_sink_ignored_samples_total", "Samples ignored because they are no incidents; give detect --emit incidents")
	s.crowded = newTrouble("TooManyAlerts", "bitflow_sink_dropped_incident_samples_total", "Samples of new incidents dropped because there are too many alerts; give the step more memory")
	s.denied = newTrouble("AlertsRefused", "bitflow_sink_refused_alerts_total", "Attempts to send an alert that Alertmanager refused; the step's log has its answer")
	return s, err
}

func (s *alertmanagerSink) Process(from sdk.Source, sample *stream.Sample) error {
	i, err := incident.Parse(sample)
	if err != nil {
		s.note(&s.foreign, zap.String("source", from.Name))
		return nil //nolint:nilerr // One wrong source must not end the alerts of all others.
	}
	s.incidents = true
	// A checkpoint and the batch for each replica are further copies.
	if changed, err := s.sender().Observe(i, s.Dashboard.Link(i.ID, from.Name), capacity.Bytes()/2); err != nil {
		s.note(&s.crowded, zap.Stringer("tags", i.Tags))
	} else if changed {
		s.rt.RequestCheckpoint()
	}
	return nil
}

func (s *alertmanagerSink) note(t *trouble, latest ...zap.Field) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t.at = time.Now()
	t.add(1, latest...)
}

func (s *alertmanagerSink) Tick(now time.Time) (time.Duration, error) {
	s.sender()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range []*trouble{&s.foreign, &s.crowded, &s.denied} {
		message := ""
		if now.Sub(t.at) < troubleShownFor {
			message = t.what
		}
		s.rt.SetDegraded(t.reason, message)
	}
	return time.Second, nil
}

// Tried implements [alert.Reporter].
func (s *alertmanagerSink) Tried(replica string, err error, failedBefore bool) {
	(&link{rt: s.rt, name: "Alertmanager " + replica, down: failedBefore}).report(err)
}

// Gone implements [alert.Reporter].
func (s *alertmanagerSink) Gone(replica string) { s.rt.ForgetConnection("Alertmanager " + replica) }

// Delivered implements [alert.Reporter].
func (s *alertmanagerSink) Delivered(fired, resolved []alert.Alert) {
	s.rt.RequestCheckpoint()
	for _, a := range fired {
		s.rt.Log().Info("Sent an alert", zap.String("summary", a.Summary()))
	}
	for _, a := range resolved {
		s.rt.Log().Info("Resolved an alert", zap.String("summary", a.Summary()))
	}
}

// Refused implements [alert.Reporter].
func (s *alertmanagerSink) Refused(a alert.Alert, err error) {
	s.note(&s.denied, zap.String("summary", a.Summary()), zap.Error(err))
}

func (s *alertmanagerSink) Finish() error {
	s.finished = true
	err := s.rt.Wait(func() error { return s.sender().Drain(s.rt.Context(), drainPatience) })
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err != nil:
		return err
	case s.foreign.total > 0 && !s.incidents:
		return errors.New("the input has no incidents, only other samples; put detect --emit incidents before the sink")
	case s.crowded.total > 0:
		return fmt.Errorf("%w: %d samples were dropped", alert.ErrFull, s.crowded.total)
	case s.denied.total > 0:
		return errors.New("some alerts were refused by Alertmanager; its answers are above")
	}
	return nil
}

func (s *alertmanagerSink) Save() ([]byte, error) {
	return state.Encode(alertmanagerState, s.sender().Entries())
}

func (s *alertmanagerSink) Restore(encoded []byte) error {
	return state.Decode(alertmanagerState, encoded, &s.restored)
}

// Close comes after the last checkpoint. If there is one, what it delivered would be delivered again.
func (s *alertmanagerSink) Close() (err error) {
	if s.incidents && !s.finished && !s.Checkpointed {
		ctx, cancel := context.WithTimeout(s.rt.Context(), drainPatience)
		defer cancel()
		if err = s.sender().Drain(ctx, drainPatience); err != nil {
			err = fmt.Errorf("stopped without checkpoints: %w", err)
		}
	}
	s.sender().Stop()
	return errors.Join(err, s.foreign.Close(), s.crowded.Close(), s.denied.Close())
}
