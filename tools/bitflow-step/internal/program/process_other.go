//go:build !linux

package program

import (
	"os"
	"os/exec"
	"syscall"
)

var otherSignals = []os.Signal{syscall.SIGHUP}

func isolate(*exec.Cmd) {}

func (p *process) kill() { _ = p.command.Process.Kill() }
