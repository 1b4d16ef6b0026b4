package anomaly

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"time"

	"bitflow.com/bitflow/libs/stream"
)

// coder either writes the fields that it is shown or reads them, so that the two cannot disagree.
type coder struct {
	data            []byte // what is written so far, or still to be read
	reading, broken bool
}

// decode checks a state's version, which is its first byte, and the CRC-32 at its end. Code then reads all that lies between.
func decode(state []byte, version byte, code func(*coder)) error {
	end := len(state) - crc32.Size
	if end < 1 || crc32.ChecksumIEEE(state[:end]) != binary.BigEndian.Uint32(state[end:]) {
		return errors.New("the detector's state is corrupt: its checksum is wrong")
	}
	if state[0] != version {
		return fmt.Errorf("the detector's state has version %d, and this release reads version %d", state[0], version)
	}
	c := coder{data: state[1:end], reading: true}
	code(&c)
	if c.broken || len(c.data) > 0 {
		return errors.New("the detector's state is corrupt: it does not follow its format")
	}
	return nil
}

// fixed codes numbers and flags, by pointer or in slices, at their full width.
func (c *coder) fixed(fields ...any) {
	for _, field := range fields {
		var err error
		if c.reading {
			var size int
			size, err = binary.Decode(c.data, binary.BigEndian, field)
			c.data = c.data[size:]
		} else {
			c.data, err = binary.Append(c.data, binary.BigEndian, field)
		}
		c.broken = c.broken || err != nil
	}
}

func (c *coder) integer(field *int64) {
	if !c.reading {
		c.data = binary.AppendVarint(c.data, *field)
	} else if value, size := binary.Varint(c.data); size > 0 {
		*field, c.data = value, c.data[size:]
	} else {
		c.broken = true
	}
}

// upTo codes a number from 0 to most.
func upTo[T ~uint8 | ~int8 | ~int | ~int32 | ~int64](c *coder, field *T, most int64) {
	value := int64(*field)
	c.integer(&value)
	if value < 0 || value > most {
		c.broken, value = true, 0
	}
	*field = T(value)
}

func (c *coder) counts(fields ...*int64) {
	for _, field := range fields {
		upTo(c, field, math.MaxInt64/2)
	}
}

// flag codes a flag that says whether more follows.
func (c *coder) flag(set bool) bool {
	var value int64
	if set {
		value = 1
	}
	upTo(c, &value, 1)
	return value == 1
}

// length codes that of a list. Each item takes a byte at least, which bounds what a corrupt state can have allocated.
func (c *coder) length(length int) int {
	most := length
	if c.reading {
		most = max(0, len(c.data)-1)
	}
	upTo(c, &length, int64(most))
	return length
}

func (c *coder) text(field *string) {
	if length := c.length(len(*field)); !c.reading {
		c.data = append(c.data, *field...)
	} else if length <= len(c.data) {
		*field, c.data = string(c.data[:length]), c.data[length:]
	} else {
		c.broken = true
	}
}

// list codes the items of a list, or appends those that it reads.
func list[T any](c *coder, items *[]T, code func(*T)) {
	for i := range c.length(len(*items)) {
		if c.broken {
			return
		}
		if c.reading {
			*items = append(*items, *new(T))
		}
		code(&(*items)[i])
	}
}

// optional codes what a pointer points to, if anything.
func optional[T any](c *coder, pointer **T, code func(*T, *coder)) {
	if c.flag(*pointer != nil) {
		if c.reading {
			*pointer = new(T)
		}
		code(*pointer, c)
	}
}

// time codes a whole number of units since 1970, which are no less than microseconds.
func (c *coder) time(field *time.Time, unit time.Duration) {
	units := field.UnixMicro() / unit.Microseconds()
	c.integer(&units)
	if c.reading {
		*field = time.UnixMicro(units * unit.Microseconds()).UTC()
	}
}

func (c *coder) tags(field *stream.Tags) {
	var tags [][2]string
	for key, value := range field.All() {
		tags = append(tags, [2]string{key, value})
	}
	list(c, &tags, func(tag *[2]string) {
		c.text(&tag[0])
		c.text(&tag[1])
		if c.reading {
			*field = field.With(tag[0], tag[1])
		}
	})
}
