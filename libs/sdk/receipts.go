package sdk

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"bitflow.com/bitflow/libs/sdk/internal/checkpoint"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// This file tells an input when it may acknowledge a broker's messages.

var errDroppedAtStop = errors.New("the output has dropped samples, as the step had to stop")

// receipts are the inputs that wait for the next checkpoint.
type receipts struct {
	mu      sync.Mutex
	waiting []*receipt
	// droppedAtStop is the output's count when the step was told to stop. From then on, it drops rather than wait.
	droppedAtStop atomic.Pointer[uint64]
}

type receipt struct {
	mark func()
	done chan outcome
}

type outcome struct {
	err error
	// inRegion is the checkpoint that all members have yet to complete in that epoch.
	inRegion checkpoint.Key
	epoch    int64
}

func (r *receipts) add(mark func()) (_ <-chan outcome, withdraw func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	added := &receipt{mark, make(chan outcome, 1)}
	r.waiting = append(r.waiting, added)
	return added.done, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.waiting = slices.DeleteFunc(r.waiting, func(other *receipt) bool { return other == added })
	}
}

// cover is called in the step's turn, so that each input marks just the messages that the state has.
func (r *receipts) cover() []*receipt {
	r.mu.Lock()
	defer r.mu.Unlock()
	covered := r.waiting
	r.waiting = nil
	for _, c := range covered {
		c.mark()
	}
	return covered
}

func settle(covered []*receipt, result outcome) {
	for _, c := range covered {
		c.done <- result
	}
}

// holdsSamples reports whether a sample may still have its effect only in the step's memory once Process has returned,
// and a checkpoint would change that.
func (s *session) holdsSamples() bool {
	_, flushes := s.step.(Flusher)
	return flushes || s.keepsState()
}

// secure is [endpoint.Inlet.Secured].
func (s *session) secure(ctx context.Context, urgent <-chan struct{}, mark func()) error {
	if !s.member && !s.holdsSamples() {
		mark()
		return s.passOn(ctx)
	}
	done, withdraw := s.receipts.add(mark)
	defer withdraw()
	for {
		select {
		case <-urgent:
			urgent = nil
			s.RequestCheckpoint()
		case result := <-done:
			if !s.member {
				return result.err
			}
			// Until then, the region would roll back to the one before.
			_, err := s.process.region.directive.await(ctx, func(d *pb.Directive) bool {
				return d.GetRegionUid() == result.inRegion.Region && d.GetEpoch().GetNumber() == result.epoch && d.GetEpoch().GetComplete() >= result.inRegion.ID
			})
			return err
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// passOn returns nil once the output's receiver has all that was emitted so far.
func (s *session) passOn(ctx context.Context) error {
	out := s.process.out.Load()
	if out == nil {
		return nil
	}
	if err := out.Flush(ctx); err != nil {
		return err
	}
	if before := s.receipts.droppedAtStop.Load(); before != nil && out.Stats().Dropped > *before {
		return errDroppedAtStop
	}
	return nil
}
