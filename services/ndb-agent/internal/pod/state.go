package pod

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
)

// enter is for a process that has ended, or is about to.
func (s *supervisor) enter(state pb.State, failure error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state, s.failure, s.kill, s.seen = state, "", nil, sighting{generation: s.seen.generation}
	if failure != nil {
		s.failure = failure.Error()
	}
	select {
	case <-s.wake: // An order for the last run must not end the pause after it.
	default:
	}
	slog.Info("The node's state has changed", "state", state.String(), "failure", s.failure)
}

// hold is for a process that has not been started.
func (s *supervisor) hold(state pb.State, obstacle string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if obstacle != "" && obstacle != s.obstacle {
		slog.Info("The node cannot start yet", "reason", obstacle)
	}
	s.state, s.obstacle = state, obstacle
}

func (s *supervisor) note(running context.Context, seen sighting) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if running.Err() != nil {
		return
	}
	seen.generation, seen.version = cmp.Or(seen.generation, s.seen.generation), cmp.Or(seen.version, s.seen.version)
	seen.phase = cmp.Or(seen.phase, s.seen.phase)
	if seen.phase != s.seen.phase || seen.up != s.seen.up {
		s.phaseSince = time.Now()
	}
	if seen.up && !s.seen.up {
		slog.Info("The node is up", "generation", seen.generation, "version", seen.version)
	}
	s.state, s.seen = pb.State_STATE_STARTING, seen
	if seen.up {
		s.state, s.failure, s.killedStarts = pb.State_STATE_UP, "", 0
	}
}

// start ends a pause, or a start that is under way. The state has changed when it returns, so that the
// manager does not give the same order twice.
func (s *supervisor) start() {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.state == pb.State_STATE_STOPPED || s.state == pb.State_STATE_FAILED:
		s.resumeLocked()
	case s.state == pb.State_STATE_STARTING && s.kill != nil && !s.seen.serving:
		s.kill(errKilled)
		s.kill, s.seen = nil, sighting{}
		s.killedStarts++
	}
}

// wiped tells it that the node need no longer wait for a wipe.
func (s *supervisor) wiped() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state == pb.State_STATE_WAITING_FOR_WIPE {
		s.resumeLocked()
	}
}

func (s *supervisor) resumeLocked() {
	s.state, s.obstacle, s.seen = pb.State_STATE_STARTING, "", sighting{}
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *supervisor) describe() *pb.Node {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := &pb.Node{State: s.state, Failure: cmp.Or(s.obstacle, s.failure), Generation: s.seen.generation, KilledStarts: s.killedStarts}
	switch {
	case s.state == pb.State_STATE_UP:
		n.Version = s.seen.version
	case s.state == pb.State_STATE_STARTING && s.kill != nil:
		n.StartPhase, n.InPhaseFor = s.seen.phase, durationpb.New(time.Since(s.phaseSince))
	}
	return n
}

func (s *supervisor) up() bool { return s.describe().GetState() == pb.State_STATE_UP }

func (s *supervisor) restarts() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return max(0, s.starts-1)
}
