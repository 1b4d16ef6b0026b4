//go:build !linux

package sqlshim

import "syscall"

func dieWithParent() *syscall.SysProcAttr { return nil }
