// Package program makes a step of any program that reads CSV on standard input and writes it on standard output,
// or that is built on the Python SDK.
package program

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"time"

	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/libs/stream"
)

// EnvStateFile names the file in which a program keeps its state.
const EnvStateFile = "BITFLOW_STATE_FILE"

// envMark has the tags of a mark. It is empty without --sdk, by which an SDK can tell that the flag was forgotten.
const envMark = "BITFLOW_MARK"

// exitGrace is how long a program gets to end once the step is being closed.
const exitGrace = 10 * time.Second

// Options say what to run.
type Options struct {
	Command []string
	// Reads is unset for a program that only makes samples.
	Reads bool
	// KeepsState says that the program reads its state from a file at its start. It writes that file at the end of
	// its input, and is run anew after each checkpoint; or, with SDK, at each mark.
	KeepsState bool
	// SDK says that the program reads binary samples from descriptor 3, writes them to 4, and answers marks.
	SDK bool
}

// New returns the step.
func New(rt *sdk.Runtime, options Options) (sdk.Step, error) {
	s := &source{rt: rt, options: options}
	switch {
	case options.KeepsState && !options.Reads:
		return nil, errors.New("--state needs an input, as the end of that tells the program to save")
	case options.KeepsState && options.SDK:
		return withState(marked{filter{s}}, s)
	case options.KeepsState:
		return withState(restarted{filter{s}}, s)
	case options.SDK:
		return marked{filter{s}}, nil
	case rt.InRegion():
		// Nothing else tells which of the samples given to it the program is done with.
		return nil, errors.New("in a region, bitflow-step exec needs --state")
	case options.Reads:
		return filter{s}, nil
	default:
		return s, nil
	}
}

// source is a program that gets no input.
type source struct {
	rt        *sdk.Runtime
	options   Options
	stateFile string
	running   *process // nil before the start, and between two runs
}

func (s *source) start() (err error) {
	if s.running == nil {
		s.running, err = start(s.rt, s.options, s.stateFile)
	}
	return err
}

func (s *source) Tick(time.Time) (time.Duration, error) {
	if err := s.start(); err != nil {
		return 0, err
	}
	s.running.closeInput()
	return 24 * time.Hour, nil
}

// end closes the program's input, and returns how it exits.
func (s *source) end(ctx context.Context) error {
	p := s.running
	s.running = nil
	if p == nil {
		return nil
	}
	return p.end(ctx)
}

func (s *source) Close() error {
	ctx, cancel := context.WithTimeout(s.rt.Context(), exitGrace)
	defer cancel()
	if err := s.end(ctx); !s.rt.InRegion() { // A rollback kills it.
		return err
	}
	return nil
}

// filter is a program that reads samples.
type filter struct{ *source }

func (f filter) Tick(time.Time) (time.Duration, error) { return 24 * time.Hour, f.start() }

func (f filter) Process(_ sdk.Source, sample *stream.Sample) error {
	if err := f.start(); err != nil {
		return err
	}
	f.running.write(sample)
	return nil
}

func (f filter) Finish() error {
	if err := f.start(); err != nil { // It runs even if there was no sample.
		return err
	}
	return f.end(f.rt.Context())
}

// restarted is a filter that shows by ending that it is done with its samples.
type restarted struct{ filter }

func (r restarted) Flush() error { return r.end(r.rt.Context()) }

// flushing is a program that has written its state when Flush returns.
type flushing interface {
	sdk.Processor
	sdk.Ticker
	sdk.Flusher
	sdk.Finisher
	io.Closer
}

// stateful is a program whose state is a file.
type stateful struct {
	flushing
	stateFile string
	// unheard takes the signals meant for the program, which between two runs would otherwise kill the step.
	unheard chan os.Signal
}

func withState(program flushing, s *source) (sdk.Step, error) {
	dir, err := os.MkdirTemp("", "bitflow-exec-")
	s.stateFile = filepath.Join(dir, "state")
	unheard := make(chan os.Signal, 1)
	signal.Notify(unheard, otherSignals...)
	return stateful{program, s.stateFile, unheard}, err
}

func (s stateful) Save() ([]byte, error) {
	state, err := os.ReadFile(s.stateFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return state, err
}

func (s stateful) Restore(state []byte) error {
	if len(state) == 0 {
		return nil
	}
	return os.WriteFile(s.stateFile, state, 0o600)
}

func (s stateful) Close() error {
	defer signal.Stop(s.unheard)
	return errors.Join(s.flushing.Close(), os.RemoveAll(filepath.Dir(s.stateFile)))
}
