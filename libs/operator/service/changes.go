package service

import (
	"context"
	"sync"
	"time"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// announceAtMost folds a burst of changes into one message.
const announceAtMost = 100 * time.Millisecond

// Signal wakes all who wait for something to change. The zero value is ready for use.
type Signal struct {
	mu   sync.Mutex
	next chan struct{}
}

// Next is closed by the next Fire. Ask for it before reading what may change.
func (s *Signal) Next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

// Fire never waits.
func (s *Signal) Fire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

// Changed tells open dashboards that the service's answers may differ now. Each change in a Cache
// does so by itself. It may be called at any time.
func (s *Service) Changed() { s.activity.changes.Fire() }

// Changes is what Changed fires.
func (s *Service) Changes() *Signal { return &s.activity.changes }

func (a *activity) WatchChanges(_ *pb.WatchChangesRequest, out pb.AdminService_WatchChangesServer) error {
	for {
		next := a.changes.Next()
		if err := out.Send(&pb.WatchChangesResponse{}); err != nil {
			return err
		}
		select {
		case <-next:
			Pause(out.Context(), announceAtMost)
		case <-out.Context().Done():
			return nil
		case <-a.service.Stopping():
			return ErrStopping
		}
	}
}

// FollowChanges fires a signal whenever another service's answers may have changed, and when it comes or goes.
func (s *Service) FollowChanges(addresses string, signal *Signal) error {
	connection, err := s.Dial(addresses)
	if err != nil {
		return err
	}
	s.Go(func(ctx context.Context) error {
		for ; ctx.Err() == nil; Pause(ctx, time.Second) {
			changes, err := pb.NewAdminServiceClient(connection).WatchChanges(ctx, &pb.WatchChangesRequest{})
			for err == nil {
				_, err = changes.Recv()
				signal.Fire()
			}
		}
		return nil
	})
	return nil
}
