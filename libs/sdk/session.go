package sdk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/sdk/internal/checkpoint"
	"bitflow.com/bitflow/libs/stream"
)

// stopGrace is how long a step that is told to stop gets to complete its work.
const stopGrace = 10 * time.Second

// session is the life of one step.
type session struct {
	*Runtime
	step Step
	// fed ends when the step is to get no more samples. In a region, that is before its work is abandoned.
	fed context.Context

	turn  sync.Mutex
	calls uint64 // so far
	// failure is the error of a call that may have left the step's state half changed.
	failure error

	receipts receipts
	handover *handover
}

// begin makes a step, and gives it a state unless that is nil.
func (p *process) begin(member bool, state []byte) (*session, error) {
	held, state, err := splitState(state)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", checkpoint.ErrUnreadable, err)
	}
	s := &session{Runtime: &Runtime{
		process: p, member: member, requests: make(chan struct{}, 1), connections: map[string]*connection{}, degraded: map[string]string{},
	}}
	s.ctx, s.end = context.WithCancelCause(context.Background())
	s.fed, s.handover = s.ctx, newHandover(s, held)
	if p.gateway != "" {
		go s.watchTroubles()
	}
	err = s.call(func() (err error) {
		step, err := p.newStep(s.Runtime)
		if err != nil {
			return err
		}
		s.step = step
		if err := checkMethods(step); err != nil {
			return err
		}
		if stateful, ok := step.(Stateful); ok && state != nil {
			if err := stateful.Restore(state); errors.Is(err, context.Canceled) {
				return fmt.Errorf("restore the step's state: %w", err)
			} else if err != nil {
				return fmt.Errorf("%w: the step refuses its state: %w", checkpoint.ErrUnreadable, err)
			}
		}
		return nil
	})
	if err != nil {
		_ = s.close()
		return nil, err
	}
	return s, nil
}

// resume makes a step that goes on where the last left off, in this process or an earlier one.
func (p *process) resume(member bool) (s *session, err error) {
	if p.carried != nil || p.store == nil {
		return p.begin(member, p.carried)
	}
	fellBack := false
	file, err := p.store.Newest(func(state []byte) error {
		s, err = p.begin(member, state)
		return err
	}, func(file string, cause error) {
		fellBack = true
		p.metrics.fallbacks.Inc()
		p.Log.Warn("Setting a corrupt checkpoint aside, and falling back to the previous one", zap.String("file", file), zap.Error(cause))
	})
	switch {
	case err != nil:
		return nil, err
	case file != "":
		p.Log.Info("Restored a checkpoint", zap.String("file", file))
		return s, nil
	case fellBack:
		p.Log.Error("No checkpoint is left to fall back to; starting without state")
	}
	return p.begin(member, nil)
}

func (s *session) close() error {
	s.process.idle.Include(true)
	defer s.dropConnections()
	defer s.dropDegraded()
	defer s.end(nil)
	if closer, ok := s.step.(io.Closer); ok {
		return s.inTurn(closer.Close)
	}
	return nil
}

// call calls the step unless it has failed. A checkpoint that was waiting for its turn would otherwise
// save what the failure has left, before anybody could stop it.
func (s *session) call(method func() error) error {
	return s.inTurn(func() error {
		if s.failure != nil {
			return s.failure
		}
		err := method()
		if s.fed.Err() == nil && !errors.Is(err, context.Canceled) { // A step that is cut short has not failed.
			s.failure = err
		}
		return err
	})
}

// inTurn waits for its turn with the step.
func (s *session) inTurn(method func() error) error {
	s.turn.Lock()
	defer s.turn.Unlock()
	defer s.process.health.work()()
	s.calls++
	return method()
}

// emitTo lets the step emit.
func (s *session) emitTo(emit func(*stream.Sample) error) {
	s.emitting.Lock()
	defer s.emitting.Unlock()
	s.emit = emit
}

func (p *process) write(ctx context.Context, sample *stream.Sample) error {
	if out := p.out.Load(); out != nil {
		return out.Write(ctx, sample)
	}
	return nil
}

// feed gives the step its samples and its ticks until it has come to its end, which gives nil, or
// until it fails or ctx ends. Nothing is given before open is closed.
func (s *session) feed(ctx context.Context, open <-chan struct{}, inputs []endpoint.Endpoint, skip func(source string) bool) error {
	ctx, fail := context.WithCancelCause(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer fail(nil)

	processor, processes := s.step.(Processor)
	started := func() { s.process.idle.Include(false) }
	if !processes {
		started()
		return s.tick(ctx, open)
	}
	background.Go(func() {
		if err := s.tick(ctx, open); err != nil {
			fail(err)
		}
	})
	options := s.process.endpointOptions()
	options.Skip, options.Started = skip, started
	if out := s.process.out.Load(); out != nil && !s.member && !s.process.Live {
		options.Settle = out.Flush
	}
	options.Secure = s.secure
	if s.process.assignedList && !s.member { // A step with several shards is in no region.
		options.Listed, options.Admit = s.handover.follow, s.handover.admit
		background.Go(func() { s.handover.run(ctx) })
	}
	options.Changed = func(from endpoint.Origin, change endpoint.Change) {
		if err := s.announce(Source{from.Input, from.Source}, Change(change)); err != nil {
			fail(err)
		}
	}
	err := endpoint.Read(ctx, inputs, options, func(from endpoint.Origin, sample *stream.Sample) error {
		select {
		case <-open: // also after a planned stop, for the samples that were on their way
		default:
			if err := await(ctx, open); err != nil {
				return err
			}
		}
		return s.call(func() error {
			source := Source{from.Input, from.Source}
			if observe := s.process.Observe; observe != nil {
				observe(source, sample)
			}
			return processor.Process(source, sample)
		})
	})
	if err == nil && s.member {
		<-ctx.Done() // All its samples come from other members.
	}
	return errors.Join(err, context.Cause(ctx))
}

func (s *session) announce(source Source, change Change) error {
	if watcher, ok := s.step.(SourceWatcher); ok {
		return s.call(func() error { return watcher.SourceChanged(source, change) })
	}
	return nil
}

func (s *session) tick(ctx context.Context, open <-chan struct{}) error {
	ticker, ok := s.step.(Ticker)
	if !ok {
		return nil
	}
	err := await(ctx, open)
	for err == nil {
		var next time.Duration
		var ended bool
		err = s.call(func() (err error) {
			next, err = ticker.Tick(time.Now())
			ended = err == io.EOF //nolint:errorlint // One that is wrapped is a failure to read something.
			if ended {
				return nil
			}
			return err
		})
		switch {
		case ended:
			return nil
		case err == nil && next > 0:
			err = await(ctx, time.After(next))
		case err == nil:
			err = context.Cause(ctx)
		}
	}
	return err
}

func await[T any](ctx context.Context, ready <-chan T) error {
	select {
	case <-ready:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *session) finish() error {
	if finisher, ok := s.step.(Finisher); ok {
		return s.call(finisher.Finish)
	}
	return nil
}

// flush and state are called in the step's turn.
func (s *session) flush() error {
	if flusher, ok := s.step.(Flusher); ok {
		return flusher.Flush()
	}
	return nil
}

// state returns nil only for a step that has none.
func (s *session) state() ([]byte, error) {
	stateful, ok := s.step.(Stateful)
	if !ok {
		return nil, nil
	}
	state, err := stateful.Save()
	if err != nil {
		return nil, fmt.Errorf("save the step's state: %w", err)
	}
	if state == nil {
		state = []byte{}
	}
	return s.handover.withHoldings(state), nil
}

// carry keeps the step's state for the next session.
func (s *session) carry() error {
	return s.call(func() (err error) {
		s.process.carried, err = s.state()
		return err
	})
}
