//go:build !linux

package function

import (
	"os"
	"time"
)

// replies is the pipe from a process.
type replies struct{ *os.File }

func newReplies() (*replies, *os.File, error) {
	ours, theirs, err := os.Pipe()
	return &replies{ours}, theirs, err
}

func (r *replies) abandon() { _ = r.SetDeadline(time.Now().Add(exitGrace)) }
func (r *replies) close()   { r.Close() }
