package store

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	// patience is how long connecting or a commit may take.
	patience = time.Minute
	// reconnectPause keeps a busy store from hammering a database that is starting.
	reconnectPause = time.Second
)

// A session is one connection to the backend, and all that is known by it. After a failure nobody knows which
// writes went through, or still will, so the next session starts afresh and writes to logs of its own.
type session struct {
	store   *Store
	backend backend
	id      int64

	// changing is held while the manifest is being replaced.
	changing sync.Mutex
	manifest atomic.Pointer[manifest]
	// logs belongs to the goroutine that commits.
	logs map[kind]*openLog
	// purging is when room was last made, unless a write has succeeded since.
	purging atomic.Pointer[time.Time]

	mu sync.Mutex
	// readers counts the reads of each segment, which is not dropped under them merely for having been merged.
	readers map[int64]int
	// filters has what incidentFilter has loaded.
	filters map[int64][]uint32
}

var lastUnique atomic.Int64

// unique gives rising numbers. They are the real time, so that those of a later process are higher too.
func unique() int64 {
	for {
		last := lastUnique.Load()
		next := max(last+1, time.Now().UnixNano())
		if lastUnique.CompareAndSwap(last, next) {
			return next
		}
	}
}

// use runs a job with the session, and gives its error a gRPC status.
func (s *Store) use(ctx context.Context, job func(*session) error) error {
	c, err := s.connect(ctx)
	if err == nil {
		err = job(c)
	}
	switch _, hasStatus := status.FromError(err); {
	case hasStatus && c != nil:
		return err
	case errors.Is(ctx.Err(), context.Canceled), ctx.Err() != nil && context.Cause(ctx) != errSlow: //nolint:errorlint // It is the very cause.
		return status.FromContextError(ctx.Err()).Err()
	case errors.Is(err, errFull):
		return status.Errorf(codes.ResourceExhausted, "the history has no space: %v", err)
	case errors.Is(err, errDamaged):
		s.config.Log.Error("The history cannot be read", zap.Error(err))
		return status.Error(codes.DataLoss, err.Error())
	case c != nil:
		s.disconnect(c, err)
	}
	return status.Errorf(codes.Unavailable, "the history's storage is unavailable: %v", err)
}

// errSlow is the cause of a deadline that is the store's own. Unlike a caller's, it speaks against the connection.
var errSlow = errors.New("the storage does not answer")

func (s *Store) connect(ctx context.Context) (*session, error) {
	if c, err := s.current(); c != nil || err != nil {
		return c, err
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case result := <-s.connecting.DoChan("", func() (any, error) { return s.reconnect() }):
		return result.Val.(*session), result.Err
	}
}

// current gives neither a session nor an error if it is time to connect.
func (s *Store) current() (*session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		return nil, errClosed
	case s.session == nil && time.Since(s.failedAt) < reconnectPause:
		return nil, s.failure
	}
	return s.session, nil
}

func (s *Store) reconnect() (*session, error) {
	if c, err := s.current(); c != nil || err != nil {
		return c, err
	}
	c, err := s.newSession()
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err != nil:
		s.noteFailure(err)
		s.failedAt = time.Now()
		return nil, err
	case s.closed:
		return nil, errors.Join(errClosed, c.backend.close())
	case s.failure != nil:
		s.config.Log.Info("The history's storage is available again")
	}
	s.session, s.failure = c, nil
	return c, nil
}

func (s *Store) newSession() (_ *session, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	c := &session{store: s, id: unique(), logs: map[kind]*openLog{}, readers: map[int64]int{}, filters: map[int64][]uint32{}}
	if s.config.Database == nil {
		c.backend, err = openEmbedded(s.config.Dir, s.config.Log)
	} else {
		c.backend, err = openDatabase(ctx, s.config.Database)
	}
	if err != nil {
		return nil, err
	}
	c.manifest.Store(&manifest{Format: format})
	m, err := c.refresh(ctx)
	if err != nil {
		return nil, errors.Join(err, c.backend.close())
	}
	c.report(m)
	return c, nil
}

func (s *Store) noteFailure(err error) {
	if s.failure == nil || s.failure.Error() != err.Error() {
		s.config.Log.Warn("The history's storage is unavailable", zap.Error(err))
	}
	s.failure = err
}

// disconnect makes the next call look the database up again, which may have moved or have a new primary.
func (s *Store) disconnect(c *session, cause error) {
	s.mu.Lock()
	current := s.session == c
	if current {
		s.session = nil
		s.noteFailure(cause)
	}
	s.mu.Unlock()
	if current {
		_ = c.backend.close() // It has failed already.
	}
}

func (s *Store) close() error {
	s.mu.Lock()
	c := s.session
	s.session, s.closed = nil, true
	s.mu.Unlock()
	if c == nil {
		return nil
	}
	return c.backend.close()
}
