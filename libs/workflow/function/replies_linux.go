package function

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// replies is the pipe from a process. It is waited on by the calling thread, and not through Go's
// poller, whose parking and waking would be a third of a short call.
type replies struct {
	pipe int
	// abandoned is an eventfd. The pipe alone may never end: a stray child can hold it open.
	abandoned int
}

// newReplies also returns the end that the process writes to.
func newReplies() (*replies, *os.File, error) {
	abandoned, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return nil, nil, err
	}
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		unix.Close(abandoned)
		return nil, nil, err
	}
	return &replies{pipe: ends[0], abandoned: abandoned}, os.NewFile(uintptr(ends[1]), "replies"), nil
}

func (r *replies) Read(buffer []byte) (int, error) {
	watched := []unix.PollFd{{Fd: int32(r.pipe), Events: unix.POLLIN}, {Fd: int32(r.abandoned), Events: unix.POLLIN}}
	_, err := unix.Poll(watched, -1)
	for errors.Is(err, unix.EINTR) {
		_, err = unix.Poll(watched, -1)
	}
	n := 0
	if err == nil && watched[0].Revents != 0 {
		n, err = unix.Read(r.pipe, buffer)
	}
	if err == nil && n == 0 {
		err = io.EOF
	}
	return max(n, 0), err
}

// abandon ends the pipe after what has been written to it.
func (r *replies) abandon() { _, _ = unix.Write(r.abandoned, []byte{0: 1, 7: 0}) }

// close must come after every other use.
func (r *replies) close() {
	unix.Close(r.pipe)
	unix.Close(r.abandoned)
}
