package program

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"sync/atomic"
	"syscall"

	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/libs/stream"
)

// ExitError is a program that has ended with a code other than 0.
type ExitError struct {
	Program string
	// Code is as a shell gives it: for a signal, 128 and its number.
	Code int
}

func (e *ExitError) Error() string {
	return fmt.Sprintf("%s ended with exit code %d", e.Program, e.Code)
}

// process is one run of the program.
type process struct {
	command *exec.Cmd
	input   io.Closer
	writer  *stream.Writer
	// mark is the tags of a mark, if the program takes those. answered fires when one has come back.
	mark     stream.Tags
	answered chan struct{}
	// awaited is set once the step has asked it to end.
	awaited atomic.Bool
	// signalled is set once it has been sent a stop. A shell dies of that, while its children may still be at work.
	signalled atomic.Bool
	// exited is closed when the program itself has gone, and ended when all its output has been passed on too.
	exited  chan struct{}
	ended   chan struct{}
	outcome error
}

func start(rt *sdk.Runtime, options Options, stateFile string) (*process, error) {
	cmd := exec.Command(options.Command[0], options.Command[1:]...)
	p := &process{command: cmd, answered: make(chan struct{}, 1), exited: make(chan struct{}), ended: make(chan struct{})}
	format := stream.CSV
	if options.SDK {
		format, p.mark = stream.Binary, stream.Tags{}.With("bitflow-mark", rand.Text())
	}
	// Python would hold its results back until it has a few kilobytes of them.
	cmd.Env = slices.Concat([]string{"PYTHONUNBUFFERED=1"}, os.Environ(), []string{envMark + "=" + p.mark.String()})
	if stateFile != "" {
		cmd.Env = append(cmd.Env, EnvStateFile+"="+stateFile)
	}
	isolate(cmd)
	ours, theirs, err := connect(cmd, options.SDK)
	if err != nil {
		return nil, err
	}
	defer func() { _ = theirs.close() }()
	p.input, p.writer = ours.input, stream.NewWriter(ours.input, format)

	signals := make(chan os.Signal, len(otherSignals)+2)
	signal.Notify(signals, otherSignals...)
	if !options.KeepsState && !options.SDK { // Otherwise a stop reaches it through its input, and it saves.
		signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	}
	if err := cmd.Start(); err != nil {
		signal.Stop(signals)
		return nil, errors.Join(fmt.Errorf("start the program: %w", err), ours.close())
	}
	go p.attend(rt.Context(), signals)
	go p.reap()
	go func() {
		defer ours.output.Close()
		p.outcome = p.relay(rt, ours.output)
		close(p.ended)
		if !p.awaited.Load() {
			rt.Stop(p.outcome)
		}
	}()
	return p, nil
}

// attend passes signals on, and kills the program when its work is abandoned.
func (p *process) attend(ctx context.Context, signals chan os.Signal) {
	defer signal.Stop(signals)
	for {
		select {
		case received := <-signals:
			// The step is stopping too, and will collect the exit code after its last checkpoint.
			if received == os.Interrupt || received == syscall.SIGTERM {
				p.awaited.Store(true)
				p.signalled.Store(true)
			}
			_ = p.command.Process.Signal(received)
		case <-ctx.Done():
			p.kill()
			return
		case <-p.ended:
			return
		}
	}
}

// reap keeps the children of a program that has failed from holding its output open, and so hiding the failure.
func (p *process) reap() {
	defer close(p.exited)
	if p.command.Wait() != nil && !p.signalled.Load() {
		p.kill()
	}
	p.closeInput() // A child may have it open without reading, and a write would wait forever.
}

// relay emits all that the program writes, and returns how it has ended.
func (p *process) relay(rt *sdk.Runtime, output io.Reader) (err error) {
	reader := stream.NewReader(output)
	for sample := new(stream.Sample); err == nil; {
		if err = reader.Read(sample); err == nil {
			err = p.pass(rt, sample)
		}
	}
	_, broken := errors.AsType[*stream.ParseError](err)
	complete := !broken && errors.Is(err, io.EOF)
	if !complete {
		p.kill()
	}
	<-p.exited
	name, state := p.command.Args[0], p.command.ProcessState
	status, _ := state.Sys().(syscall.WaitStatus)
	switch {
	case state.ExitCode() > 0:
		return &ExitError{name, state.ExitCode()}
	case broken:
		return fmt.Errorf("%s wrote something other than samples to %s: %w", name, p.outputName(), err)
	case !complete:
		return err
	case status.Signaled():
		return &ExitError{name, 128 + int(status.Signal())}
	}
	return nil
}

func (p *process) outputName() string {
	if len(p.command.ExtraFiles) > 0 {
		return "descriptor 4"
	}
	return "standard output"
}

func (p *process) pass(rt *sdk.Runtime, sample *stream.Sample) error {
	if sample.Tags != p.mark || p.mark == (stream.Tags{}) {
		return rt.Emit(sample)
	}
	select {
	case p.answered <- struct{}{}:
	default:
	}
	return nil
}

// write ignores a program that has stopped reading. How it exits says whether that was a failure.
func (p *process) write(sample *stream.Sample) { _ = p.writer.Write(sample) }

func (p *process) closeInput() { _ = p.input.Close() }

func (p *process) end(ctx context.Context) error {
	p.awaited.Store(true)
	p.closeInput()
	defer context.AfterFunc(ctx, p.kill)()
	<-p.ended
	return p.outcome
}
