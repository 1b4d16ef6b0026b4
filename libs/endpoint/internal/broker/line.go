package broker

import (
	"context"
	"errors"
	"sync"
	"time"

	"bitflow.com/bitflow/libs/endpoint"
)

// idleRedial is how often an output that has nothing to send tries to connect.
const idleRedial = 5 * time.Second

// Line is an output's connection. It is kept up while nothing is sent too, so that the step's connectivity tells the truth.
type Line[Conn interface{ Close() }] struct {
	out  *endpoint.Outlet
	dial func(context.Context) (_ Conn, lost <-chan struct{}, _ error)
	stop func()

	mu   sync.Mutex
	conn Conn
	lost <-chan struct{} // nil without a connection
}

// KeepLine connects in the background.
func KeepLine[Conn interface{ Close() }](ctx context.Context, out *endpoint.Outlet, dial func(context.Context) (Conn, <-chan struct{}, error)) *Line[Conn] {
	ctx, cancel := context.WithCancel(ctx)
	var keeping sync.WaitGroup
	l := &Line[Conn]{out: out, dial: dial, stop: func() {
		cancel()
		keeping.Wait()
	}}
	keeping.Go(func() {
		for ctx.Err() == nil {
			_, _ = l.Get(ctx) // Send logs the error.
			select {
			case <-time.After(idleRedial):
			case <-ctx.Done():
			}
		}
	})
	return l
}

// Get returns the connection, and makes one if the last is lost. Its errors are never final: wrong credentials can be corrected.
func (l *Line[Conn]) Get(ctx context.Context) (Conn, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case <-l.lost:
		l.conn.Close()
		l.lost = nil
		l.out.SetConnected(false)
	default:
	}
	if l.lost != nil {
		return l.conn, nil
	}
	conn, lost, err := l.dial(ctx)
	if err != nil {
		return conn, errors.New(err.Error())
	}
	l.conn, l.lost = conn, lost
	l.out.SetConnected(true)
	return conn, nil
}

// Close disconnects.
func (l *Line[Conn]) Close() {
	l.stop()
	if l.lost != nil {
		l.conn.Close()
	}
}
