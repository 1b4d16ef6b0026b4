package sqlshim

import "syscall"

// dieWithParent passes on SIGKILL, which cannot be caught.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
