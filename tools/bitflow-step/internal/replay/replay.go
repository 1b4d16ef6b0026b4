// Package replay plays recorded samples again, with their recorded times.
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/libs/stream"
)

// FullSpeed is as fast as the receiver takes samples.
var FullSpeed = math.Inf(1)

// Options say how to play.
type Options struct {
	// Speed is how many times faster than recorded the samples are played.
	Speed float64
	// Tags are set on every sample.
	Tags stream.Tags
	// BindAddress is where a server output without a host listens.
	BindAddress string
}

type recording struct {
	Options
	files   []endpoint.Endpoint
	dialect stream.Dialect
}

// Run plays the inputs once. On a server output it goes on until ctx ends, and unless it has a
// checkpoint to keep its place in, it plays them once to every client. The config's inputs and
// checkpoint folder must have their defaults filled in.
func Run(ctx context.Context, config sdk.Config, options Options) error {
	output, err := endpoint.ParseOutput(config.Output)
	if err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	r := recording{Options: options, dialect: config.Dialect}
	if r.files, err = filesOf(config.Inputs, output); err != nil {
		return err
	}
	if output.Serves() {
		// A client that was cut off at a broken line would redial, and get the lines before it again and again.
		if err := r.read(ctx, endpoint.Options{}, func(*stream.Sample) error { return nil }); err != nil {
			return err
		}
	}
	if output.Serves() && config.CheckpointDir == "" {
		config.Output = ""
		return sdk.Run(ctx, config, func(rt *sdk.Runtime) (sdk.Step, error) {
			if rt.InRegion() {
				return nil, errors.New("replay needs spec.checkpoint to keep its place in")
			}
			return &server{recording: r, rt: rt, output: output, stopping: ctx}, nil
		})
	}
	return sdk.Run(ctx, config, func(rt *sdk.Runtime) (sdk.Step, error) { return newPlayer(ctx, r, rt, output), nil })
}

func filesOf(inputs []string, output endpoint.Endpoint) (files []endpoint.Endpoint, err error) {
	for _, text := range inputs {
		in, err := endpoint.ParseInput(text)
		if err != nil {
			return nil, fmt.Errorf("--in: %w", err)
		}
		if !in.Local() {
			return nil, fmt.Errorf("%s is not a file; replay plays files, and sink passes a stream on", in)
		}
		if err := endpoint.CheckFiles([]endpoint.Endpoint{in}, output); err != nil {
			return nil, err
		}
		if output.Serves() && !in.RegularFile() {
			return nil, fmt.Errorf("%s cannot be read again for each client; name a regular file", in)
		}
		files = append(files, in)
	}
	return files, nil
}

func (r recording) read(ctx context.Context, options endpoint.Options, emit endpoint.Emit) error {
	options.Dialect = r.dialect
	warned := options.Log == nil
	return endpoint.Read(ctx, r.files, options, func(_ endpoint.Origin, s *stream.Sample) error {
		tags := s.Tags
		for key, value := range r.Tags.All() {
			tags = tags.With(key, value)
		}
		if len(tags.String()) <= stream.MaxTagsSize {
			s.Tags = tags
		} else if !warned {
			warned = true
			options.Log.Warn("Playing samples without --tag, as their tags are at the limit", zap.Time("first", s.Time))
		}
		return emit(s)
	})
}

// server gives every client a pass of its own.
type server struct {
	recording
	rt       *sdk.Runtime
	output   endpoint.Endpoint
	stopping context.Context
}

func (s *server) Tick(time.Time) (time.Duration, error) {
	ctx, cancel := context.WithCancel(s.rt.Context())
	defer cancel()
	defer context.AfterFunc(s.stopping, cancel)()
	options := endpoint.Options{Log: s.rt.Log(), BindAddress: s.BindAddress}
	err := s.rt.Wait(func() error { return endpoint.ServeEach(ctx, s.output, options, s.play) })
	return 0, cmp.Or(err, io.EOF)
}

func (s *server) play(ctx context.Context, emit endpoint.Emit) error {
	clock := pace{speed: s.Speed}
	return s.read(ctx, endpoint.Options{Log: s.rt.Log()}, func(sample *stream.Sample) error {
		if wait := time.Until(clock.schedule(sample.Time)); wait > 0 {
			select {
			case <-time.After(wait):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return emit(sample)
	})
}
