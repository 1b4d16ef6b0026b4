// Package wire reads and writes protobuf field by field. A generated decoder would allocate for each label of each
// point, and so unfold a small request into gigabytes before anyone could refuse it.
package wire

import (
	"encoding/binary"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
)

// A field's tag is its number times Field, plus its type.
const (
	Field   = 8
	Varint  = uint64(protowire.VarintType)
	Fixed64 = uint64(protowire.Fixed64Type)
	Bytes   = uint64(protowire.BytesType)
)

// Decoder keeps the first error of the messages that it reads, after which they all seem to end.
type Decoder struct{ Err error }

// Fail notes an error, which may be nil.
func (d *Decoder) Fail(err error) {
	if d.Err == nil {
		d.Err = err
	}
}

// Fields are those of one message. They may come in any order.
type Fields struct {
	Tag uint64
	// Number has the value of a varint or a fixed64, and Bytes that of a string, a message or a packed list.
	Number uint64
	Bytes  []byte

	rest    []byte
	decoder *Decoder
}

// Read returns the fields of a message, ahead of the first.
func (d *Decoder) Read(message []byte) Fields { return Fields{rest: message, decoder: d} }

// Next moves to the next field, if there is one.
func (f *Fields) Next() bool {
	b := f.rest
	if len(b) == 0 || f.decoder.Err != nil {
		return false
	}
	// Nearly all fields are short, and have a small number.
	if len(b) > 1 && b[0]|b[1] < 0x80 && b[0] > Field && uint64(b[0])%Field == Bytes && int(b[1]) <= len(b)-2 {
		end := 2 + int(b[1])
		f.Tag, f.Bytes, f.rest = uint64(b[0]), b[2:end], b[end:]
		return true
	}
	number, kind, n := protowire.ConsumeTag(b)
	if n >= 0 {
		b, f.Tag = b[n:], protowire.EncodeTag(number, kind)
		switch kind {
		case protowire.VarintType:
			f.Number, n = protowire.ConsumeVarint(b)
		case protowire.Fixed64Type:
			f.Number, n = protowire.ConsumeFixed64(b)
		case protowire.BytesType:
			f.Bytes, n = protowire.ConsumeBytes(b)
		default:
			n = protowire.ConsumeFieldValue(number, kind, b)
		}
	}
	if n < 0 {
		f.decoder.failAt(n)
		return false
	}
	f.rest = b[n:]
	return true
}

func (d *Decoder) failAt(code int) {
	d.Fail(fmt.Errorf("the request is not valid protobuf: %w", protowire.ParseError(code)))
}

// Unpack takes the first number, a Varint or a Fixed64, from a packed list that is not empty.
func (d *Decoder) Unpack(list []byte, kind uint64) (number uint64, rest []byte) {
	var n int
	if kind == Fixed64 {
		number, n = protowire.ConsumeFixed64(list)
	} else {
		number, n = protowire.ConsumeVarint(list)
	}
	if n < 0 {
		d.failAt(n)
		return 0, nil
	}
	return number, list[n:]
}

// Open starts a message in a field with a number below 16, and returns what [Close] needs.
func Open(b []byte, tag uint64) (_ []byte, start int) { return append(b, byte(tag), 0), len(b) + 2 }

// Close ends that message, by putting its length in front.
func Close(b []byte, start int) []byte {
	length := len(b) - start
	if more := protowire.SizeVarint(uint64(length)) - 1; more > 0 {
		b = append(b, make([]byte, more)...)
		copy(b[start+more:], b[start:])
	}
	binary.PutUvarint(b[start-1:], uint64(length))
	return b
}
