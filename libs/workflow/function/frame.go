package function

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"

	"bitflow.com/bitflow/libs/workflow/trigger"
)

// A process reads frames from descriptor 3 and writes frames to descriptor 4, which leaves its
// standard streams to the function. A frame is a kind, the length of its body in four big-endian
// bytes, and the body. The process starts by sending ready or failure, and then answers each call
// with one value or failure. The other side of this is in shims/.
const (
	kindReady   = 'R' // empty
	kindCall    = 'C' // a JSON object
	kindEcho    = 'E' // a call that is answered with its parameters, and not by the function
	kindValue   = 'V' // JSON
	kindFailure = 'F' // text

	headerBytes = 5
)

// protocolError is a frame after which a process cannot be used any more.
type protocolError string

func (e protocolError) Error() string { return string(e) }

const errGarbled protocolError = "wrote to descriptor 4, which is the runtime's"

func newFrame(kind byte, body []byte) []byte {
	frame := append(make([]byte, 0, headerBytes+len(body)), kind)
	return append(binary.BigEndian.AppendUint32(frame, uint32(len(body))), body...)
}

// readFrame reads a frame of the wanted kind, or else a failure.
func readFrame(r *bufio.Reader, wanted byte) (body []byte, failed bool, err error) {
	header, err := r.Peek(headerBytes)
	if err != nil {
		return nil, false, err
	}
	kind, size := header[0], binary.BigEndian.Uint32(header[1:])
	if kind != wanted && kind != kindFailure {
		return nil, false, errGarbled
	}
	if size > trigger.MaxResultBytes {
		return nil, false, protocolError(fmt.Sprintf("returned %d bytes, and the limit is %d MiB", size, trigger.MaxResultBytes>>20))
	}
	frame := make([]byte, headerBytes+size)
	_, err = io.ReadFull(r, frame)
	return frame[headerBytes:], kind == kindFailure, err
}
