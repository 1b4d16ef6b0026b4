package sdk

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/sdk/internal/checkpoint"
	"bitflow.com/bitflow/libs/stream"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

var errClaimed = interruption{errors.New("a region takes the step")}

// runAlone runs a step that is in no region, and takes its own checkpoints.
func (p *process) runAlone(stopping context.Context) (err error) {
	s, err := p.resume(false)
	if stopping.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { err = withClosing(err, s.close()) }()
	if err := p.connect(stopping, s.step); err != nil {
		return err
	}
	if p.gateway != "" {
		p.Log.Info("Working outside any region")
	}
	patient, losePatience := context.WithCancelCause(s.ctx)
	defer losePatience(nil)
	s.emitTo(func(sample *stream.Sample) error {
		if err := p.write(patient, sample); !errors.Is(err, errClaimed) {
			return err
		}
		return context.Cause(s.ctx) // The sample is dropped, so that the step can complete its work.
	})
	defer context.AfterFunc(stopping, s.hurry)()

	ctx, stopFeeding := context.WithCancelCause(s.ctx)
	defer context.AfterFunc(stopping, func() { stopFeeding(endpoint.ErrStop) })()
	var background sync.WaitGroup
	// This outlasts a stop, as a broker's messages that were on their way need a checkpoint to be acknowledged.
	saving, stopSaving := context.WithCancel(s.ctx)
	background.Go(func() { s.saveRegularly(saving) })
	background.Go(func() {
		if _, err := p.region.directive.await(ctx, func(d *pb.Directive) bool { return d.GetRegionUid() != "" }); err == nil {
			stopFeeding(errClaimed)
			// The step's consumers stop for the region too, and so may never take what it is emitting.
			time.AfterFunc(time.Second, func() { losePatience(errClaimed) })
			time.AfterFunc(stopGrace, func() { s.end(errClaimed) })
		}
	})
	open := make(chan struct{})
	close(open)
	if err = s.emitUnsent(); err == nil {
		err = s.feed(ctx, open, p.inputs, nil)
	}
	claimed := errors.Is(context.Cause(ctx), errClaimed)
	stopFeeding(nil)
	stopSaving()
	background.Wait()

	switch {
	case s.failure != nil: // It may have come after a stop or the end of the inputs, which err then tells of.
		return errors.Join(s.failure, s.inTurn(s.flush))
	case claimed:
		if err := s.saveLast(); err != nil {
			p.Log.Warn("Could not complete the step's work before joining a region", zap.Error(err))
		}
		return errClaimed
	case err == nil:
		if err := s.finish(); err != nil {
			return err
		}
	case stopping.Err() == nil || !errors.Is(err, context.Canceled):
		return errors.Join(err, s.call(s.flush))
	}
	return s.saveLast()
}

func (s *session) emitUnsent() error {
	unsent := s.process.unsent
	s.process.unsent = nil
	for i := range unsent {
		if err := s.Emit(&unsent[i]); err != nil {
			return err
		}
	}
	return nil
}

// withClosing adds the error of closing a step, which outweighs a mere interruption.
func withClosing(err, closing error) error {
	if _, interrupted := errors.AsType[interruption](err); interrupted && closing != nil {
		return closing
	} else if errors.Is(err, closing) || closing == nil {
		return err
	}
	return errors.Join(err, closing)
}

// hurry sees to it that a step which is told to stop is not held up for long.
func (s *session) hurry() {
	if out := s.process.out.Load(); out != nil {
		s.receipts.droppedAtStop.Store(new(out.Stats().Dropped))
		out.Hurry()
	}
	time.AfterFunc(stopGrace, func() { s.end(nil) })
}

func (s *session) saveLast() error {
	p := s.process
	p.carried = nil
	if err := s.call(s.flush); err != nil {
		return err
	}
	if err := s.carry(); err != nil {
		return err
	}
	return p.saveCarried()
}

// keepsState reports whether the step has checkpoints.
func (s *session) keepsState() bool {
	_, stateful := s.step.(Stateful)
	return stateful && s.process.store != nil
}

func (s *session) saveRegularly(ctx context.Context) {
	p := s.process
	if !s.holdsSamples() {
		return
	}
	var savedCalls uint64
	for due := time.Tick(p.CheckpointInterval); ; {
		requested := false // The step may have learned something in a goroutine of its own.
		select {
		case <-due:
		case <-s.requests:
			requested = true
		case <-ctx.Done():
			return
		}
		var state []byte
		var covered []*receipt
		err := s.call(func() (err error) {
			idle := s.calls == savedCalls+1 && !requested || !s.keepsState()
			savedCalls, covered = s.calls, s.receipts.cover()
			if idle && len(covered) == 0 {
				return nil
			}
			if err := s.flush(); err != nil || !s.keepsState() {
				return err
			}
			state, err = s.state()
			return err
		})
		if err != nil {
			s.end(err)
		} else if len(covered) > 0 || state != nil && p.output.Acknowledges() {
			// The results go first. A step that is restored to this state would not emit them again.
			err = s.passOn(ctx)
		}
		if err == nil && state != nil {
			// A full disk is no reason to stop: the model in memory is then the only one.
			if err = p.save(checkpoint.Key{}, state); err != nil {
				p.Log.Error("Going on without a new checkpoint", zap.Error(err))
			}
		}
		if err != nil {
			savedCalls = 0
		}
		settle(covered, outcome{err: cmp.Or(err, context.Cause(s.ctx))}) // A step that is abandoned may not have flushed.
	}
}
