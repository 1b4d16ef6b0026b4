package program

import (
	"os"
	"os/exec"
	"syscall"
)

var otherSignals = []os.Signal{syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2}

// isolate gives the program a process group of its own, so that a signal to ours reaches it once and not twice.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// kill takes the program's children too, which would keep its output open.
func (p *process) kill() {
	select {
	case <-p.ended: // The id may be another's by now.
	default:
		_ = syscall.Kill(-p.command.Process.Pid, syscall.SIGKILL)
	}
}
