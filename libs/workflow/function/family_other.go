//go:build !linux

package function

import (
	"context"
	"os"
	"os/exec"
)

// Without /proc, memory is not watched and children are not ended. Pods run on Linux: this is for
// trying out a function elsewhere.
type families struct{}

type family struct{ root *os.Process }

func (*families) start(cmd *exec.Cmd, _ int64) (*family, error) {
	err := cmd.Start()
	return &family{cmd.Process}, err
}

func (*families) run(context.Context) {}

func (*family) watch(func())     {}
func (*family) peakedOver() bool { return false }
func (f *family) kill()          { _ = f.root.Kill() }
func (*family) end()             {}
