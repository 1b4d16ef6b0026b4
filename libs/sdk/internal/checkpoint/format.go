package checkpoint

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// A file is the magic, the version (2 bytes), the state's length (8 bytes), the state, and a CRC-32C
// (4 bytes) of all that. Numbers are big-endian. Every version has to end in that checksum, so that
// a later release's file can be told from one whose version is damaged.
const (
	magic        = "BFCHECKP"
	version      = 1
	headerSize   = len(magic) + 2 + 8
	checksumSize = 4
)

// ErrUnreadable marks a checkpoint that is missing, torn or corrupt.
var ErrUnreadable = errors.New("the checkpoint cannot be read")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// encode returns a file in parts, as joining them would make one more copy of the state.
func encode(state []byte) [][]byte {
	header := binary.BigEndian.AppendUint16([]byte(magic), version)
	header = binary.BigEndian.AppendUint64(header, uint64(len(state)))
	checksum := crc32.Update(crc32.Checksum(header, castagnoli), castagnoli, state)
	return [][]byte{header, state, binary.BigEndian.AppendUint32(nil, checksum)}
}

func decode(file []byte) ([]byte, error) {
	if len(file) < headerSize+checksumSize {
		return nil, fmt.Errorf("%w: it is cut off after %d bytes", ErrUnreadable, len(file))
	}
	body, checksum := file[:len(file)-checksumSize], file[len(file)-checksumSize:]
	written, length, state := binary.BigEndian.Uint16(file[len(magic):]), binary.BigEndian.Uint64(file[len(magic)+2:]), body[headerSize:]
	intact := crc32.Checksum(body, castagnoli) == binary.BigEndian.Uint32(checksum)
	switch {
	case !bytes.HasPrefix(file, []byte(magic)):
		return nil, fmt.Errorf("%w: it does not start like a checkpoint", ErrUnreadable)
	case intact && written != version:
		// Falling back would end with this model overwritten.
		return nil, fmt.Errorf("it has format version %d, and this release reads up to %d: run the later release again", written, version)
	case length != uint64(len(state)):
		return nil, fmt.Errorf("%w: it has %d of %d bytes of state", ErrUnreadable, len(state), length)
	case !intact:
		return nil, fmt.Errorf("%w: its checksum is wrong", ErrUnreadable)
	}
	return state, nil
}
