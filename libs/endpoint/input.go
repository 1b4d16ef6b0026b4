package endpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"

	"go.uber.org/zap"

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

// Read passes every sample of the inputs to handle, until all inputs have ended or ctx has.
//
// A zero Endpoint only holds a position. Regular files are read one after another, so that the result is the same every time.
// Network inputs never end: they are reopened whatever goes wrong. Read fails if a local
// input is broken, a port cannot be opened, or handle fails.
func Read(ctx context.Context, inputs []Endpoint, opts Options, handle Handler) error {
	reading, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	var turn sync.Mutex
	deliver := func(from Origin, s *stream.Sample) error {
		turn.Lock()
		defer turn.Unlock()
		if err := reading.Err(); err != nil {
			return err
		}
		err := handle(from, s)
		if err != nil {
			fail(err)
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
			if len(errs) > 0 {
				fail(errors.Join(errs...))
			}
		})
	}
	var files []input
	for i, e := range inputs {
		in := input{Endpoint: e, position: i, opts: opts.about("input", e), deliver: deliver}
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
}

func (in input) read(ctx context.Context) error {
	log := in.opts.Log
	switch in.scheme {
	case schemeFile, schemeStd:
		return in.readLocal(ctx)
	case schemeListen:
		return in.acceptSenders(ctx)
	case schemeList:
		in.followList(ctx)
	case schemeTCP:
		retry(ctx, log, func() error {
			return dial(ctx, in.Endpoint, log, func(conn net.Conn) error { return in.decode(abrupt{conn}) })
		})
	default:
		retry(ctx, log, func() error { return in.readHTTP(ctx) })
	}
	return nil
}

// decode delivers the samples of r. It always returns an error, which is io.EOF at a proper end.
func (in input) decode(r io.Reader) error {
	defer in.link.Connect()()
	reader := stream.NewReader(in.link.Count(r))
	reader.Dialect = in.opts.Dialect
	from := Origin{Input: in.position, Source: in.link.Name}
	var s stream.Sample
	for {
		if err := reader.Read(&s); err != nil {
			return err
		}
		in.link.Samples.Add(1)
		if err := in.deliver(from, &s); err != nil {
			return err
		}
	}
}

func (in input) acceptSenders(ctx context.Context) error {
	listener, err := listen(ctx, in.Endpoint, in.opts)
	if err != nil {
		return err
	}
	accept(ctx, listener, in.opts.Log, func(conn net.Conn) {
		err := in.decode(abrupt{conn})
		if _, broken := errors.AsType[*stream.ParseError](err); broken && ctx.Err() == nil {
			in.opts.Log.Warn("Dropped a sender", zap.Stringer("peer", conn.RemoteAddr()), zap.Error(err))
		}
	})
	return nil
}
