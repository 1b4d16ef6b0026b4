// Package relay carries a stream from one member of a region to the next, with markers in it.
//
// Unlike an ordinary output, it loses nothing: it goes at the pace of the slowest consumer, and a
// connection is made once. When that breaks, the epoch is over. As these connections are apart from
// the step's output, no other reader ever sees a marker.
//
// A consumer asks the producer's agent for an HTTP upgrade. What follows is frames: a kind, a
// big-endian length of four bytes, and that many bytes of a binary stream or of a checkpoint's id.
package relay

import (
	"encoding/binary"
	"net"
)

const (
	// Path is where the agent serves these streams.
	Path     = "/region/stream"
	protocol = "bitflow-region/1"

	samplesFrame, markerFrame = 'S', 'M'
	frameHeaderSize           = 1 + 4

	// A marker waits behind all that is in flight. With the megabytes that a socket would grow to, a
	// slow step could not finish a checkpoint in time.
	socketBuffer = 32 << 10
)

func frame(kind byte, payload []byte) []byte {
	encoded := append(make([]byte, 0, frameHeaderSize+len(payload)), kind)
	return append(binary.BigEndian.AppendUint32(encoded, uint32(len(payload))), payload...)
}

func limitBuffers(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_, _ = tcp.SetReadBuffer(socketBuffer), tcp.SetWriteBuffer(socketBuffer) // It works without, only with slower checkpoints.
	}
}
