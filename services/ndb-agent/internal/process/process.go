// Package process runs one of MySQL's programs, passes its log on, and says why it has ended.
package process

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// Process is a program that has been started.
type Process struct {
	cmd   *exec.Cmd
	log   *output
	ended chan struct{}
}

// Start runs a command, with all that it writes going to standard output.
func Start(cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, log: &output{to: os.Stdout}, ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = p.log, p.log
	cmd.WaitDelay = time.Second // A child that it leaves behind would keep the log open.
	err := cmd.Start()
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", filepath.Base(cmd.Path), err)
	}
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome
		close(p.ended)
	}()
	return p, nil
}

// Ended is closed when it has.
func (p *Process) Ended() <-chan struct{} { return p.ended }

// EndsWithin waits for the end, but no longer than that.
func (p *Process) EndsWithin(limit time.Duration) bool {
	select {
	case <-p.ended:
		return true
	case <-time.After(limit):
		return false
	}
}

// Wait returns nil for an exit with 0, and otherwise the cause as far as the log tells it.
func (p *Process) Wait() error {
	<-p.ended
	if p.cmd.ProcessState != nil && p.cmd.ProcessState.Success() {
		return nil
	}
	return fmt.Errorf("%s ended (%s): %s", filepath.Base(p.cmd.Path), p.cmd.ProcessState, p.log.cause())
}

// Kill ends it at once.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have ended
	<-p.ended
}

// Terminate asks it to end, and kills it if it has not after that time.
func (p *Process) Terminate(patience time.Duration) {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // it may have ended
	if !p.EndsWithin(patience) {
		p.Kill()
	}
}
