package sdk

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/sdk/internal/checkpoint"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const stoppingPoll = 200 * time.Millisecond

// rollBack makes a step that has the state of one of a region's checkpoints.
func (p *process) rollBack(key checkpoint.Key, joining bool) (s *session, err error) {
	var state []byte
	found := false
	if p.store != nil {
		state, found, err = p.store.Load(key)
	}
	switch {
	case err != nil:
	case joining && !found:
		s, err = p.resume(true)
	default:
		s, err = p.begin(true, state)
	}
	if err != nil || found {
		return s, p.countFallback(err)
	}

	switch _, stateful := s.step.(Stateful); {
	case !stateful:
	case p.store == nil:
		err = errors.New("its step has state, but no spec.checkpoint to keep it in")
	case !joining:
		err = p.countFallback(fmt.Errorf("%w: checkpoint %d is missing", checkpoint.ErrUnreadable, key.ID))
	default:
		if err = s.carry(); err == nil {
			err = p.save(key, p.carried)
		}
	}
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (p *process) countFallback(err error) error {
	if errors.Is(err, checkpoint.ErrUnreadable) {
		p.metrics.fallbacks.Inc()
	}
	return err
}

// dropAbandoned is called once all members have loaded. Only a complete checkpoint retires others, so
// rounds that fail again and again would fill the volume. A round of this epoch may have begun already.
func (m *member) dropAbandoned() {
	if store := m.process.store; store != nil {
		if err := store.Abandon(m.key(m.epoch.GetRestore()), m.epoch.GetCheckpoint()); err != nil {
			m.log.Warn("Cannot remove abandoned checkpoints", zap.Error(err))
		}
	}
}

// checkpoint saves the step's state as of a marker that it sends on.
func (m *member) checkpoint(id int64) error {
	p := m.process
	var state []byte
	err := m.call(func() (err error) {
		if err := m.flush(); err != nil {
			return err
		}
		if state, err = m.state(); err != nil {
			return err
		}
		m.taken.Store(id)
		settle(m.receipts.cover(), outcome{inRegion: m.key(id), epoch: m.epoch.GetNumber()})
		return m.Wait(func() error {
			m.emitting.Lock()
			defer m.emitting.Unlock()
			if err := m.outlet.Mark(id); err != nil || !m.outputSetsPace() || p.out.Load() == nil {
				return err
			}
			// What is still queued for the outside would not be made again after a rollback.
			return p.out.Load().Flush(m.ctx)
		})
	})
	if err != nil {
		return err
	}
	if state != nil {
		if err := p.save(m.key(id), state); err != nil {
			return interruption{err}
		}
	}
	m.note(func(now *progress) { now.saved = id })
	return nil
}

// passOnRequests asks for a checkpoint when the step does, and before a planned stop.
func (m *member) passOnRequests(stopping context.Context) error {
	for {
		select {
		case <-m.requests:
			m.want()
		case <-stopping.Done():
			m.awaitLastCheckpoint()
			return errEpochOver
		case <-m.ctx.Done():
			return nil
		}
	}
}

// want asks for a checkpoint that holds all that the step has done so far.
func (m *member) want() (id int64) {
	m.note(func(now *progress) {
		id = max(m.taken.Load(), m.epoch.GetCheckpoint()) + 1
		now.wanted = id
	})
	return id
}

func (m *member) awaitLastCheckpoint() {
	select {
	case <-m.open:
	default:
		return // Nothing has happened since the checkpoint that it loaded.
	}
	ctx, cancel := context.WithTimeout(m.ctx, stopGrace)
	defer cancel()
	wanted := m.want()
	go func() { // A pod that is being deleted gets no hints.
		for await(ctx, time.After(stoppingPoll)) == nil {
			m.process.hints.fire()
		}
	}()
	if _, err := m.process.region.directive.await(ctx, func(d *pb.Directive) bool { return d.GetEpoch().GetComplete() >= wanted }); err != nil {
		m.log.Warn("Stopping without a last checkpoint", zap.Error(err))
	}
}
