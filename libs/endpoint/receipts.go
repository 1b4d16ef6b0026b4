package endpoint

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"bitflow.com/bitflow/libs/stream"
)

// This file is what the two ends of a TCP connection say to each other beside the samples. docs/streams.md has the protocol.
//
// A consumer speaks only once it has been greeted. A program that closes a socket with unread bytes in it resets the
// connection, so an answer that it never asked for would destroy the last of what it has sent.
const (
	// greeting is a binary header without metrics. To a reader that does not know it, it means nothing.
	greeting = "timB\ntags\n\n"

	wordObserve = "bitflow/1:observe"
	wordConsume = "bitflow/1:consume"
	wordTaken   = "taken"
	wordLeft    = "left"

	// observeHeader is wordObserve for an HTTP request.
	observeHeader = "Bitflow-Observe"
	maxLineBytes  = 1024
)

const (
	// A client that says nothing for this long is a silent one. One that is expected back gets longer: it may be
	// starting at its CPU limit, and would lose its place.
	answerTime, answerTimeIfExpected = 100 * time.Millisecond, 2 * time.Second
	// partingTime is how long each end waits for the other once one of them has had enough.
	partingTime = 10 * time.Second
	// receiptGap lets one receipt stand for many samples of a fast stream.
	receiptGap = time.Millisecond
)

// serveConn serves the client at the other end of a connection.
func (f *fanout) serveConn(ctx context.Context, conn net.Conn) error {
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	defer closeWith(ctx, conn)()
	c := f.join(undecided, func(cause error) {
		discardUnsent(conn)
		hangUp(cause)
	})
	leave := sync.OnceFunc(func() { f.leave(c) })
	defer leave()
	defer f.decideSoon(c).Stop()

	heard := make(chan struct{})
	go func() {
		defer close(heard)
		f.listenTo(c, conn)
		// It may only have closed its sending side, to read what is on its way. That must end with a whole sample.
		f.update(func() { c.leaving = true })
		_ = conn.SetWriteDeadline(time.Now().Add(partingTime))
	}()
	var err error
	if f.backlog.format == stream.Binary {
		_, err = io.WriteString(conn, greeting)
	}
	if err == nil {
		err = f.serve(ctx, c, sendTo(conn))
	}
	if errors.Is(err, errClosed) {
		leave() // The close lets it exit, and its successor must find its place.
	}
	if err == nil || errors.Is(err, errClosed) {
		_ = conn.Close()
	}
	<-heard // After a failed write, its last words may still be unread.
	if cause := context.Cause(ctx); errors.Is(cause, errStalled) || errors.Is(cause, errNoCredentials) {
		return cause
	}
	return err
}

func (f *fanout) decideSoon(c *client) *time.Timer {
	f.mu.Lock()
	defer f.mu.Unlock()
	wait := answerTime
	if f.keepsPlaces() {
		wait = answerTimeIfExpected
	}
	return time.AfterFunc(wait, func() {
		f.update(func() {
			if c.role == undecided && !c.leaving {
				f.cast(c, silent, "")
			}
		})
	})
}

// listenTo returns when the client has no more to say. What it does not understand, it passes over.
func (f *fanout) listenTo(c *client, conn io.Reader) {
	lines := bufio.NewScanner(conn)
	lines.Buffer(make([]byte, 64), maxLineBytes)
	for left := false; lines.Scan(); {
		word, argument, _ := strings.Cut(lines.Text(), " ")
		f.update(func() { left = f.hear(c, word, argument) })
		if left {
			return
		}
	}
	_, _ = io.Copy(io.Discard, conn)
}

func (f *fanout) hear(c *client, word, argument string) (left bool) {
	count, err := strconv.ParseUint(argument, 10, 64)
	switch introduced := c.role == confirming || c.role == observer; {
	case word == wordChallenge && c.hangUp != nil:
		c.leaving = true
		c.hangUp(errNoCredentials)
	case word == wordObserve && !introduced:
		f.cast(c, observer, "")
	case word == wordConsume && !introduced:
		f.cast(c, confirming, argument)
	case (word == wordTaken || word == wordLeft) && c.role == confirming && err == nil:
		f.confirm(c, count)
		c.left = word == wordLeft
	}
	c.leaving = c.leaving || c.left
	return c.left
}

// receipts is the consumer's end. It tells the producer how many samples have been dealt with.
type receipts struct {
	conn  net.Conn
	taken atomic.Uint64
	news  chan struct{}
	stop  func()
}

// startReceipts answers a greeting.
func startReceipts(ctx context.Context, conn net.Conn, opts Options) *receipts {
	// A write that fails is no reason to stop reading: the producer is gone, but what it has sent is here.
	_, _ = fmt.Fprintf(conn, "%s %.512s\n", wordConsume, url.PathEscape(opts.Consumer))
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	r := &receipts{conn: conn, news: make(chan struct{}, 1), stop: func() {
		cancel()
		<-done
	}}
	go func() {
		defer close(done)
		for ; ; time.Sleep(receiptGap) {
			select {
			case <-r.news:
			case <-ctx.Done():
				return
			}
			taken := r.taken.Load()
			if opts.Settle != nil && opts.Settle(ctx) != nil {
				return
			}
			_, _ = fmt.Fprintln(conn, wordTaken, taken)
		}
	}()
	return r
}

func (r *receipts) count() {
	r.taken.Add(1)
	select {
	case r.news <- struct{}{}:
	default:
	}
}

// leave hands back the samples that were sent but not taken.
func (r *receipts) leave() {
	_ = r.conn.SetDeadline(time.Now().Add(time.Second))
	r.stop()
	_, _ = fmt.Fprintln(r.conn, wordLeft, r.taken.Load())
	// Closing with unread samples would reset the connection, and those words might never arrive.
	_, _ = io.Copy(io.Discard, r.conn)
}
