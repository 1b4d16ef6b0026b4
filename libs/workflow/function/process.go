package function

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"
)

const (
	// cancelGrace lets a short call finish when it is cancelled, which is cheaper than a new process.
	cancelGrace = 50 * time.Millisecond
	// exitGrace is how long an ended process's pipes are still read. A child may be holding them open.
	exitGrace = 100 * time.Millisecond
	// A call shorter than this cannot have touched much memory, and is not worth a look at /proc.
	memoryCheckAfter = 2 * time.Millisecond
)

// errNotDelivered means that a process had ended before a call was sent, so another can take it.
var errNotDelivered = errors.New("the process had ended")

// process runs one function, one call at a time. The caller's own goroutine writes the call and
// reads the answer, so that a hop costs little more than its pipes.
type process struct {
	memory  int64
	family  *family
	calls   *os.File
	replies *replies
	reader  *bufio.Reader
	output  *output
	// sent counts the calls.
	sent uint32

	// exited is closed when the process and its children are gone, and ending says why.
	exited chan struct{}
	mu     sync.Mutex
	ending error
}

// startProcess returns a process that has loaded its function.
func startProcess(ctx context.Context, cmd *exec.Cmd, memory int64, families *families, out *output) (*process, error) {
	p := &process{memory: memory, output: out, exited: make(chan struct{})}
	if err := p.launch(cmd, families); err != nil {
		return nil, fmt.Errorf("cannot start: %w", err)
	}
	go p.wait(cmd)
	p.family.watch(func() { p.kill(p.overrun()) })

	_, err := p.exchange(ctx, nil, kindReady)
	if err == nil {
		// Interpreters compile and page in their code on first use. No caller should wait for that,
		// and the function itself cannot be tried out: it may have effects.
		_, err = p.exchange(ctx, p.nextFrame(kindEcho, []byte(`{"a":[1,0.5,"b"],"c":{}}`)), kindValue)
	}
	if err != nil {
		p.stop()
		return nil, fmt.Errorf("does not load: %w", err)
	}
	return p, nil
}

func (p *process) launch(cmd *exec.Cmd, families *families) error {
	theirCalls, calls, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirCalls.Close()
	replies, theirReplies, err := newReplies()
	if err != nil {
		calls.Close()
		return err
	}
	defer theirReplies.Close()
	p.calls, p.replies, p.reader = calls, replies, bufio.NewReader(replies)

	cmd.ExtraFiles = []*os.File{theirCalls, theirReplies}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = p.output, p.output, exitGrace
	if p.family, err = families.start(cmd, p.memory); err != nil {
		calls.Close()
		replies.close()
	}
	return err
}

func (p *process) wait(cmd *exec.Cmd) {
	_ = cmd.Wait() // The state says it all.
	p.family.end()
	p.output.flush()

	switch fatal, outOfMemory := p.output.crash(); {
	case outOfMemory:
		p.setEnding(p.overrun())
	case fatal != "":
		p.setEnding(fmt.Errorf("crashed: %s", fatal))
	case cmd.ProcessState.Exited():
		p.setEnding(fmt.Errorf("exited with status %d", cmd.ProcessState.ExitCode()))
	default:
		p.setEnding(fmt.Errorf("crashed: %s", cmd.ProcessState))
	}
	_ = p.calls.SetDeadline(time.Now())
	p.replies.abandon()
	close(p.exited)
}

func (p *process) overrun() error {
	return fmt.Errorf("overran its memory of %.4g MiB", float64(p.memory)/(1<<20))
}

// setEnding keeps the first reason: a process that was killed for its memory did not also crash.
func (p *process) setEnding(reason error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ending == nil {
		p.ending = reason
	}
}

// ended returns why the process has ended or is about to, or nil.
func (p *process) ended() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.ending
}

func (p *process) kill(reason error) {
	p.setEnding(reason)
	p.family.kill()
}

// stop ends the process if need be, and frees what it held.
func (p *process) stop() {
	p.kill(ErrClosed)
	<-p.exited
	p.calls.Close()
	p.replies.close()
}

func (p *process) call(ctx context.Context, params []byte) ([]byte, error) {
	if p.ended() != nil {
		return nil, errNotDelivered
	}
	return p.exchange(ctx, p.nextFrame(kindCall, params), kindValue)
}

func (p *process) nextFrame(kind byte, body []byte) []byte {
	p.sent++
	return newFrame(kind, p.sent, body)
}

// exchange sends a frame, if there is one, and reads the answer. A process that does not answer
// before the context ends is killed: nothing else stops a function.
func (p *process) exchange(ctx context.Context, frame []byte, wanted byte) ([]byte, error) {
	defer p.killWhenDone(ctx)()
	began := time.Now()
	if frame != nil {
		if n, err := p.calls.Write(frame); err != nil {
			if ending := p.awaitEnding(); n > 0 {
				return nil, ending
			}
			return nil, errNotDelivered
		}
	}

	body, failed, err := readFrame(p.reader, wanted, p.sent)
	if err == nil && failed == nil && wanted == kindValue && !isCompactJSON(body) {
		err = protocolError("returned something that is not JSON, or is nested too deeply")
	}
	if _, isProtocol := errors.AsType[protocolError](err); isProtocol {
		p.kill(err)
	}
	if err != nil {
		return nil, p.awaitEnding()
	}
	if time.Since(began) > memoryCheckAfter && p.family.peakedOver() {
		p.kill(p.overrun())
		return nil, p.ended()
	}
	if failed != nil {
		return nil, *failed
	}
	return body, nil
}

func isCompactJSON(body []byte) bool { return json.Valid(body) && body[0] > ' ' }

// killWhenDone kills the process soon after the context ends, unless the returned function is
// called first. Once that has returned, it kills nothing any more.
func (p *process) killWhenDone(ctx context.Context) (spare func()) {
	answered, decided := make(chan struct{}), make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(decided)
		select {
		case <-answered:
		case <-time.After(cancelGrace):
			p.kill(context.Cause(ctx))
		}
	})
	return func() {
		if !stop() {
			close(answered)
			<-decided
		}
	}
}

// awaitEnding explains a broken pipe. Nearly always, the process is on its way out.
func (p *process) awaitEnding() error {
	select {
	case <-p.exited:
	case <-time.After(2 * time.Second):
		p.kill(errors.New("closed descriptor 3 or 4, which are the runtime's"))
	}
	return p.ended()
}
