package service

import (
	"context"
	"slices"
	"sync"
)

// Deferred is watches that cost nothing until they are needed. The service is ready without them.
type Deferred struct {
	// Start may be called any number of times.
	Start  func()
	synced []func() bool
}

// Defer holds back the watches that setup adds to the service.
func (s *Service) Defer(setup func()) *Deferred {
	tasks, synced := s.tasks, s.synced
	s.tasks, s.synced = nil, nil
	setup()
	started := make(chan struct{})
	d, held := &Deferred{Start: sync.OnceFunc(func() { close(started) }), synced: s.synced}, s.tasks
	s.tasks, s.synced = tasks, synced
	for _, task := range held {
		s.Go(func(ctx context.Context) error {
			select {
			case <-started:
				return task(ctx)
			case <-ctx.Done():
				return nil
			}
		})
	}
	return d
}

// Synced reports whether the watches have started, and read all that there is.
func (d *Deferred) Synced() bool {
	return !slices.ContainsFunc(d.synced, func(synced func() bool) bool { return !synced() })
}
