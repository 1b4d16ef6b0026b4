package pod

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os/exec"
	"sync"
	"time"

	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
	"bitflow.com/bitflow/services/ndb-agent/internal/process"
)

const (
	firstPause = time.Second
	// longestPause is also how long a node that was stopped waits for an order. It must come back without its manager.
	longestPause = time.Minute
)

var errKilled = errors.New("the start hung, and was killed")

// supervisor keeps a program running, and knows its state.
type supervisor struct {
	program program
	// failsOnExit is for a program that MGM cannot stop, so that no exit is a sign of the manager's work.
	failsOnExit bool
	// wake ends a pause.
	wake chan struct{}

	mu    sync.Mutex
	state pb.State
	// failure is why the process has last ended, and obstacle what keeps it from starting now.
	failure, obstacle string
	seen              sighting
	phaseSince        time.Time
	// kill is set while the process runs.
	kill         context.CancelCauseFunc
	killedStarts int32
	starts       int
}

func newSupervisor(p program) *supervisor {
	return &supervisor{program: p, wake: make(chan struct{}, 1), state: pb.State_STATE_STARTING}
}

// run returns when the context has ended, and the process too.
func (s *supervisor) run(ctx context.Context) {
	backoff := firstPause
	for {
		began := time.Now()
		err := s.runOnce(ctx)
		if time.Since(began) > longestPause || err == nil {
			backoff = firstPause
		}
		if err == nil && s.failsOnExit {
			err = errors.New("the process was shut down by someone else")
		}

		switch {
		case ctx.Err() != nil:
			s.enter(pb.State_STATE_STOPPING, nil)
			return
		case errors.Is(err, errKilled):
			s.enter(pb.State_STATE_STARTING, err)
		case err == nil:
			s.enter(pb.State_STATE_STOPPED, nil)
			s.pause(ctx, longestPause)
		default:
			s.enter(pb.State_STATE_FAILED, err)
			s.pause(ctx, backoff)
			backoff = min(2*backoff, longestPause)
		}
	}
}

// runOnce returns nil if the process has exited with 0, or was stopped as the context has ended.
func (s *supervisor) runOnce(ctx context.Context) error {
	cmd, generation, err := s.prepare(ctx)
	if err != nil {
		return err
	}
	slog.Info("Starting the node", "command", cmd.Args, "generation", generation)
	p, err := process.Start(cmd)
	if err != nil {
		return err
	}

	running, end := context.WithCancelCause(ctx)
	defer end(nil)
	s.mu.Lock()
	s.seen, s.phaseSince, s.kill = sighting{generation: generation}, time.Now(), end
	s.starts++
	s.mu.Unlock()
	go func() {
		<-p.Ended()
		end(nil) // so that a slow look does not delay the news
	}()

	err = s.follow(running)
	switch {
	case ctx.Err() != nil:
		s.enter(pb.State_STATE_STOPPING, nil)
		s.program.stop(context.WithoutCancel(ctx), p)
		return nil
	case errors.Is(context.Cause(running), errKilled):
		p.Kill()
		return errKilled
	case err != nil:
		p.Terminate(signalTimeout)
		return err
	}
	return p.Wait()
}

// prepare waits until nothing stands in the way of a start.
func (s *supervisor) prepare(ctx context.Context) (*exec.Cmd, int64, error) {
	for began := time.Now(); ctx.Err() == nil; {
		cmd, generation, err := s.program.prepare(ctx)
		switch {
		case errors.Is(err, errNeedsWipe):
			s.hold(pb.State_STATE_WAITING_FOR_WIPE, err.Error())
		case errors.Is(err, errWaiting):
			s.hold(pb.State_STATE_STARTING, err.Error())
		default:
			s.hold(pb.State_STATE_STARTING, "")
			return cmd, generation, cmp.Or(ctx.Err(), err)
		}
		if time.Since(began) < longestPause {
			s.sleep(ctx, pollFast)
		} else {
			s.sleep(ctx, pollSlow)
		}
	}
	return nil, 0, ctx.Err()
}

// follow watches the process until the context ends, or there is a reason to end it.
func (s *supervisor) follow(ctx context.Context) error {
	for ctx.Err() == nil {
		seen, err := s.program.watch(ctx)
		if err != nil && ctx.Err() == nil {
			return err
		}
		s.note(ctx, seen)
		if seen.up {
			s.sleep(ctx, pollSlow)
		} else {
			s.sleep(ctx, pollFast)
		}
	}
	return nil
}

func (s *supervisor) sleep(ctx context.Context, limit time.Duration) {
	select {
	case <-ctx.Done():
	case <-s.wake:
	case <-time.After(limit):
	}
}

// pause is the time between two runs.
func (s *supervisor) pause(ctx context.Context, limit time.Duration) {
	s.sleep(ctx, limit)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state, s.seen = pb.State_STATE_STARTING, sighting{}
}
