package function

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"bitflow.com/bitflow/libs/workflow/trigger"
)

// A process reads frames from descriptor 3 and writes frames to descriptor 4, which leaves its
// standard streams to the function. A frame is a kind, the number of its call and the length of its
// body in four big-endian bytes each, and the body. The process starts by sending ready or failure
// with the number 0, and then answers each call with one value or failure. The other side of this is in shims/.
const (
	kindReady   = 'R' // empty
	kindCall    = 'C' // a JSON object
	kindEcho    = 'E' // a call that is answered with its parameters, and not by the function
	kindValue   = 'V' // JSON
	kindFailure = 'F' // text
	kindAway    = 'A' // text: a failure that is [ErrServiceAway]

	headerBytes = 9
)

// ErrServiceAway is the failure of a function that could not connect to something, or was told to come back later.
var ErrServiceAway = errors.New("a service is away")

// failure is what a function has thrown or returned.
type failure struct {
	message string
	away    bool
}

func (f failure) Error() string        { return f.message }
func (f failure) Is(target error) bool { return f.away && target == ErrServiceAway }

// protocolError is a frame after which a process cannot be used any more.
type protocolError string

func (e protocolError) Error() string { return string(e) }

const errGarbled protocolError = "wrote to descriptor 4, which is the runtime's"

func newFrame(kind byte, call uint32, body []byte) []byte {
	frame := binary.BigEndian.AppendUint32(append(make([]byte, 0, headerBytes+len(body)), kind), call)
	return append(binary.BigEndian.AppendUint32(frame, uint32(len(body))), body...)
}

// readFrame reads the answer to a call: a frame of the wanted kind, or else a failure. It passes over a second
// answer to an earlier call, such as a forked copy of the process would give.
func readFrame(r *bufio.Reader, wanted byte, call uint32) (body []byte, failed *failure, err error) {
	for {
		start, err := r.Peek(1)
		if err != nil {
			return nil, nil, err
		}
		kind := start[0]
		if kind != wanted && kind != kindFailure && kind != kindAway {
			return nil, nil, errGarbled
		}
		header, err := r.Peek(headerBytes)
		if err != nil {
			return nil, nil, err
		}
		answers, size := binary.BigEndian.Uint32(header[1:]), binary.BigEndian.Uint32(header[5:])
		if int32(call-answers) < 0 {
			return nil, nil, errGarbled
		}
		if size > trigger.MaxResultBytes {
			return nil, nil, protocolError(fmt.Sprintf("returned %d bytes, and the limit is %d MiB", size, trigger.MaxResultBytes>>20))
		}
		frame := make([]byte, headerBytes+size)
		switch _, err := io.ReadFull(r, frame); {
		case err != nil:
			return nil, nil, err
		case answers != call:
		case kind == wanted:
			return frame[headerBytes:], nil, nil
		default:
			return nil, &failure{fmt.Sprintf("%.*s", maxMessageLength, frame[headerBytes:]), kind == kindAway}, nil
		}
	}
}
