package endpoint

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/stream"
)

const (
	// drainTime is how long a connection is still read after a planned stop.
	drainTime = 6 * time.Second
	// drainWait is how much of that may pass with nothing to read. A producer that is not ours may never hang up.
	drainWait = 300 * time.Millisecond
)

func (in input) acceptSenders(ctx context.Context) error {
	access := in.access(in.opts)
	listener, err := access.Listen(ctx)
	if err != nil {
		return err
	}
	access.accept(ctx, listener, func(conn net.Conn) {
		err := in.receive(ctx, conn, nil)
		if _, broken := errors.AsType[*stream.ParseError](err); broken && ctx.Err() == nil {
			in.opts.Log.Warn("Dropped a sender", zap.Stringer("peer", conn.RemoteAddr()), zap.Error(err))
		}
	})
	return nil
}

// receive reads a connection. When ctx ends, it hands back what is on its way if the producer takes that, and otherwise reads it.
// A connection that was dialled has an access, for a server that asks for credentials.
func (in input) receive(ctx context.Context, conn net.Conn, dialled *Access) error {
	defer in.link.Connect()()
	drained, release := in.drainAtEnd(ctx, conn)
	start := make([]byte, len(greeting))
	n, _ := io.ReadFull(drained, start) // No sample is shorter. The next read meets the same end.
	if dialled != nil && n == len(start) && strings.HasPrefix(wordChallenge, string(start)) {
		if err := dialled.answer(ctx, io.MultiReader(bytes.NewReader(start), drained), conn); err != nil {
			release()
			return err
		}
		n, _ = io.ReadFull(drained, start)
	}
	if string(start[:n]) != greeting || ctx.Err() != nil {
		defer release()
		return in.decode(in.aborted, abrupt{io.MultiReader(bytes.NewReader(start[:n]), drained)}, nil)
	}
	release()

	r := startReceipts(ctx, conn, in.opts)
	in.link.confirms.Store(true)
	defer in.link.confirms.Store(false)
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		_ = conn.SetReadDeadline(time.Now())
	})
	err := in.decode(ctx, abrupt{io.MultiReader(bytes.NewReader(start), conn)}, r.count)
	if !stop() {
		<-interrupted
	}
	if ctx.Err() == nil {
		_ = conn.Close() // The samples after a broken one are lost, and the producer counts them.
	}
	r.leave()
	return err
}

// drainAtEnd returns a reader of conn that goes on after the end of ctx until it has caught up.
// Every release of Bitflow stops sending when a client closes its sending side.
func (in input) drainAtEnd(ctx context.Context, conn net.Conn) (_ io.Reader, release func()) {
	d := &draining{conn: conn, ctx: ctx, patience: drainWait, log: in.opts.Log}
	ended := context.AfterFunc(ctx, func() {
		if half, ok := conn.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		}
		_ = conn.SetReadDeadline(time.Now().Add(drainWait))
	})
	aborted := context.AfterFunc(in.aborted, func() { _ = conn.Close() })
	return d, func() { _, _ = ended(), aborted() }
}

type draining struct {
	conn     net.Conn
	ctx      context.Context
	log      *zap.Logger
	patience time.Duration
	since    time.Time
}

func (d *draining) Read(p []byte) (int, error) {
	if d.ctx.Err() == nil {
		return d.conn.Read(p)
	}
	began := time.Now()
	if d.since.IsZero() {
		d.since = began
	}
	if began.Sub(d.since) > drainTime {
		d.log.Warn("Closing a connection with samples unread, as there is no time left for them")
		return 0, os.ErrDeadlineExceeded
	}
	_ = d.conn.SetReadDeadline(began.Add(d.patience))
	n, err := d.conn.Read(p)
	d.patience -= time.Since(began)
	return n, err
}
