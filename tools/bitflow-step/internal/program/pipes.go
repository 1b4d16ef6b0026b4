package program

import (
	"errors"
	"os"
	"os/exec"
)

// pipes are our ends of the program's input and output. Those of exec.Cmd would be closed with output still unread.
type pipes struct{ input, output *os.File }

// connect returns the program's ends too, which are to be closed once it has started.
func connect(cmd *exec.Cmd, forSDK bool) (ours, theirs pipes, err error) {
	if theirs.input, ours.input, err = os.Pipe(); err != nil {
		return ours, theirs, err
	}
	if ours.output, theirs.output, err = os.Pipe(); err != nil {
		return ours, theirs, errors.Join(err, ours.input.Close(), theirs.input.Close())
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs.input, theirs.output, os.Stderr
	if forSDK { // On descriptors 3 and 4, no print of the program or of a library gets among the samples.
		cmd.Stdin, cmd.Stdout, cmd.ExtraFiles = nil, os.Stderr, []*os.File{theirs.input, theirs.output}
	}
	return ours, theirs, nil
}

func (p pipes) close() error { return errors.Join(p.input.Close(), p.output.Close()) }
