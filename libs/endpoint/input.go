package endpoint

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"bitflow.com/bitflow/libs/stream"
)

// Origin says where a sample came from.
type Origin struct {
	// Input is the position of the input among those given to Read.
	Input int
	// Source is the name of the source if that is known, else its endpoint without secrets.
	Source string
}

// Handler receives the samples of all inputs, one at a time. It may change a sample,
// but must clone it to keep it. While it blocks, the inputs are held back.
type Handler func(Origin, *stream.Sample) error

// ErrStop is a cause for the end of Read's context that lets it finish with the samples that are on their way.
var ErrStop = fmt.Errorf("a planned stop: %w", context.Canceled)

// errNotTaken means that a sample came too late to be handled.
var errNotTaken = errors.New("the step takes no more samples")

// Read passes every sample of the inputs to handle, until all inputs have ended or ctx has.
//
// A zero Endpoint only holds a position. Regular files are read one after another, so that the result is the same every time.
// Network inputs never end: they are reopened whatever goes wrong. Read fails if a local
// input is broken, a port cannot be opened, or handle fails.
func Read(ctx context.Context, inputs []Endpoint, opts Options, handle Handler) error {
	reading, stopReading := context.WithCancelCause(ctx)
	aborted, abort := context.WithCancel(context.WithoutCancel(ctx))
	fail := func(cause error) {
		stopReading(cause)
		abort()
	}
	defer fail(nil)
	defer context.AfterFunc(ctx, func() {
		if errors.Is(context.Cause(ctx), ErrStop) {
			time.AfterFunc(drainTime+time.Second, abort)
		} else {
			abort()
		}
	})()

	var turn sync.Mutex
	deliver := func(from Origin, s *stream.Sample) error {
		turn.Lock()
		defer turn.Unlock()
		if aborted.Err() != nil || ctx.Err() != nil && !errors.Is(context.Cause(ctx), ErrStop) {
			return errNotTaken
		}
		err := handle(from, s)
		if err == nil {
			return nil
		}
		fail(err)
		if ctx.Err() != nil {
			return errNotTaken
		}
		return err
	}

	var readers sync.WaitGroup
	start := func(group ...input) {
		readers.Go(func() {
			var errs []error
			for _, in := range group {
				in.link.Include(true)
				if err := in.read(reading); err != nil {
					errs = append(errs, fmt.Errorf("read %s: %w", in.Endpoint, err))
				}
				in.link.Include(false)
			}
			if len(errs) > 0 && ctx.Err() == nil {
				fail(errors.Join(errs...))
			}
		})
	}
	var files []input
	for i, e := range inputs {
		in := input{Endpoint: e, position: i, opts: opts.about("input", e), deliver: deliver, aborted: aborted}
		in.link = &Link{Name: cmp.Or(e.alias, e.String()), Input: true, set: opts.Links}
		if e.RegularFile() {
			files = append(files, in)
		} else if e.scheme != "" {
			in.link.Include(true)
			start(in)
		}
	}
	if opts.Started != nil {
		opts.Started()
	}
	start(files...)
	readers.Wait()

	if ctx.Err() != nil {
		return nil // Being stopped is no failure.
	}
	return context.Cause(reading)
}

// input is an endpoint that is being read.
type input struct {
	Endpoint
	position int
	listed   bool // by a source list
	link     *Link
	opts     Options
	deliver  Handler
	// aborted ends when not even the samples that are on their way are wanted.
	aborted context.Context
	// disconnected, if set, is called after each attempt to read the input.
	disconnected func()
}

func (in input) read(ctx context.Context) error {
	log := in.opts.Log
	if err := in.security.checkFiles(); err != nil {
		return err
	}
	if in.source != nil {
		return in.source.Receive(ctx, in.inlet())
	}
	switch in.scheme {
	case schemeFile, schemeStd:
		return in.readLocal(ctx)
	case schemeListen:
		return in.acceptSenders(ctx)
	case schemeList:
		in.followList(ctx)
	case schemeTCP:
		access := in.access(in.opts)
		retry(ctx, log, func() error {
			return in.attempted(access.dial(ctx, func(conn net.Conn) error { return in.receive(ctx, conn, access) }))
		})
	default:
		retry(ctx, log, func() error { return in.attempted(in.readHTTP(ctx)) })
	}
	return nil
}

// attempted tells a source that cannot be read from one that is away.
func (in input) attempted(err error) error {
	broken, isBroken := errors.AsType[*stream.ParseError](err)
	_, lost := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case isBroken && !lost && !errors.Is(err, errClosed) && !errors.Is(err, io.ErrUnexpectedEOF):
		in.link.SetProblem(broken)
	case errors.Is(err, errRefused), errors.Is(err, errNestedList), untrusted:
		in.link.SetProblem(err)
	}
	if in.disconnected != nil {
		in.disconnected()
	}
	return err
}

// decode delivers the samples of r until ctx ends, and calls taken, if set, after each. It always returns an error,
// which is io.EOF at a proper end.
func (in input) decode(ctx context.Context, r io.Reader, taken func()) error {
	reader := stream.NewReader(in.link.Count(r))
	reader.Dialect, reader.Format = in.opts.Dialect, in.format
	from := Origin{Input: in.position, Source: in.link.Name}
	for s := new(stream.Sample); ctx.Err() == nil; {
		if err := reader.Read(s); err != nil {
			return err
		}
		in.link.Samples.Add(1)
		err := in.deliver(from, s)
		// A sample on which the step has failed counts too. Sent again, it would end every restart.
		if taken != nil && !errors.Is(err, errNotTaken) {
			taken()
		}
		if err != nil {
			return err
		}
	}
	return errNotTaken
}
