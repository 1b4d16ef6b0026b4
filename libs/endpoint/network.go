package endpoint

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
)

const (
	firstRetry = 100 * time.Millisecond
	maxRetry   = 5 * time.Second
	// connectTimeout bounds a dial, and the wait for the header of an HTTP request or reply.
	connectTimeout = 10 * time.Second
	// maxPeers bounds the memory of a server, since each peer has a buffer of its own.
	maxPeers = 1024
)

// A stream may be idle for hours, so only keep-alive probes can tell that its pod is gone: here, within ten seconds.
var keepAlive = net.KeepAliveConfig{Enable: true, Idle: 4 * time.Second, Interval: 2 * time.Second, Count: 3}

var dialer = net.Dialer{Timeout: connectTimeout, KeepAliveConfig: keepAlive}

// errClosed stands in for io.EOF where the end of the data may come in the middle of a line.
var errClosed = errors.New("closed by the other side")

// abrupt reports the end of its reader as errClosed, so that a line without its end is not taken for a sample.
type abrupt struct{ io.Reader }

func (a abrupt) Read(p []byte) (int, error) {
	n, err := a.Reader.Read(p)
	if errors.Is(err, io.EOF) {
		err = errClosed
	}
	return n, err
}

// retry repeats attempt, with backoff, until it returns nil or ctx ends.
func retry(ctx context.Context, log *zap.Logger, attempt func() error) {
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval, pause.MaxInterval = firstRetry, maxRetry
	var reported string
	for {
		started := time.Now()
		err := attempt()
		if err == nil || ctx.Err() != nil {
			return
		}
		// Connecting is not enough to start afresh: a peer that hangs up at once would be dialled in a tight loop.
		if time.Since(started) > connectTimeout+maxRetry {
			pause.Reset()
			reported = ""
		}
		if err.Error() != reported {
			reported = err.Error()
			log.Warn("Not connected, retrying", zap.Error(err))
		}
		select {
		case <-time.After(pause.NextBackOff()):
		case <-ctx.Done():
			return
		}
	}
}

// Dial opens a TCP connection as every stream does, so that a peer that vanishes is noticed as soon.
func Dial(ctx context.Context, address string) (net.Conn, error) {
	return dialer.DialContext(ctx, "tcp", address)
}

// Listen is the other end of [Dial].
func Listen(ctx context.Context, address string) (net.Listener, error) {
	return (&net.ListenConfig{KeepAliveConfig: keepAlive}).Listen(ctx, "tcp", address)
}

// dial connects to the endpoint and calls use, which has to return when ctx ends.
func (a *Access) dial(ctx context.Context, use func(net.Conn) error) error {
	conn, err := a.Dial(ctx, a.endpoint.url.Host)
	if err != nil {
		return err
	}
	defer conn.Close()
	a.opts.Log.Info("Connected")
	return use(conn)
}

func listen(ctx context.Context, e Endpoint, opts Options) (net.Listener, error) {
	listener, err := Listen(ctx, net.JoinHostPort(e.Host(opts), e.url.Port()))
	if err != nil {
		return nil, err
	}
	opts.Log.Info("Listening", zap.Stringer("address", listener.Addr()))
	return frugal{listener}, nil
}

// frugal limits what the kernel holds for each peer.
type frugal struct{ net.Listener }

func (l frugal) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetWriteBuffer(sendBuffer) // It works without.
	}
	return conn, err
}

// discardUnsent has the closing of a connection free its buffer at once, and not when the peer has read it.
func discardUnsent(conn net.Conn) {
	if encrypted, ok := conn.(*tls.Conn); ok {
		conn = encrypted.NetConn()
	}
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
}

// accept calls use for every peer that is admitted until ctx ends, and then closes the listener and waits for those calls.
func (a *Access) accept(ctx context.Context, listener net.Listener, use func(net.Conn)) {
	log, refusals := a.opts.Log, rate.Sometimes{First: 3, Interval: 10 * time.Second}
	var peers errgroup.Group
	peers.SetLimit(maxPeers)
	defer func() { _ = peers.Wait() }()
	defer closeWith(ctx, listener)()
	retry(ctx, log, func() error {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return err
			}
			peers.Go(func() error {
				if err := a.admitPeer(ctx, conn); err == nil {
					use(conn)
				} else if ctx.Err() == nil {
					refusals.Do(func() { log.Warn("Refused a peer", zap.Stringer("peer", conn.RemoteAddr()), zap.Error(err)) })
				}
				return conn.Close()
			})
		}
	})
}

// closeWith closes c when ctx ends, which interrupts its reads and writes, or when the result is called.
func closeWith(ctx context.Context, c io.Closer) func() {
	closeNow := sync.OnceFunc(func() { _ = c.Close() })
	stop := context.AfterFunc(ctx, closeNow)
	return func() {
		stop()
		closeNow()
	}
}
