package stream

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"

	"bitflow.com/bitflow/libs/stream/internal/table"
)

const (
	valueSize  = 8
	tagsOffset = 1 + 8 // after the mark and the time
)

type binaryDecoder struct {
	in      *window
	header  *Header
	hasTags bool
	tags    tagCache
}

func (d *binaryDecoder) decode(s *Sample) error {
	for {
		if err := d.in.need(1); err != nil {
			return err
		}
		var err error
		switch mark := d.in.unread[0]; mark {
		case sampleMark:
			if err = d.decodeSample(s); err == nil {
				return nil
			}
		case binaryMagic[0]:
			err = d.decodeHeader()
		default:
			err = fmt.Errorf(`found byte %#02x where a sample ("X") or a header (%q) should start`, mark, binaryMagic)
		}
		if err != nil {
			return &ParseError{Offset: d.in.offset, Err: err}
		}
	}
}

func (d *binaryDecoder) decodeHeader() error {
	const maxSize = len(binaryMagic+"\n"+tagsField+"\n\n") + MaxHeaderSize
	var lines []string
	size := 0
	for {
		line, err := d.in.line(size, "\n", MaxHeaderSize)
		if err != nil {
			return cutShort("a header, before its closing empty line", err)
		}
		if size == 0 && string(line) != binaryMagic {
			return fmt.Errorf("a header starts with the line %q, not %s", binaryMagic, table.Excerpt(string(line)))
		}
		size += len(line) + 1
		if size > maxSize {
			return errHeaderTooLong
		}
		if len(line) == 0 {
			break
		}
		lines = append(lines, string(line))
		if len(lines) > maxFields {
			return errTooManyMetrics
		}
	}

	metrics := lines[1:]
	d.hasTags = len(metrics) > 0 && metrics[0] == tagsField
	if d.hasTags {
		metrics = metrics[1:]
	}
	header, err := NewHeader(metrics...)
	if err != nil {
		return err
	}
	d.header = header
	d.in.discard(size)
	return nil
}

func (d *binaryDecoder) decodeSample(s *Sample) error {
	if err := d.in.need(tagsOffset); err != nil {
		return cutShort("a sample's time", err)
	}
	s.Time = time.Unix(0, int64(binary.BigEndian.Uint64(d.in.unread[1:]))).UTC()
	s.Tags = Tags{}
	valuesOffset := tagsOffset
	if d.hasTags {
		line, err := d.in.line(tagsOffset, "\n", MaxTagsSize)
		if err != nil {
			return cutShort("a sample's tags", err)
		}
		if s.Tags, err = d.tags.parse(line); err != nil {
			return err
		}
		valuesOffset += len(line) + 1
	}

	size := valuesOffset + valueSize*d.header.Len()
	if err := d.in.need(size); err != nil {
		return cutShort("a sample's values", err)
	}
	s.resize(d.header)
	values, encoded := s.Values, d.in.unread[valuesOffset:size]
	// Four at a time take one check of the bounds, and that check is most of the cost of one.
	for ; len(values) >= 4; values, encoded = values[4:], encoded[4*valueSize:] {
		four := (*[4 * valueSize]byte)(encoded)
		values[0], values[1], values[2], values[3] = getValue(four[:]), getValue(four[8:]), getValue(four[16:]), getValue(four[24:])
	}
	for i := range values {
		values[i] = getValue(encoded[i*valueSize:])
	}
	d.in.discard(size)
	return nil
}

func appendBinaryHeader(b []byte, h *Header) []byte {
	b = append(b, binaryMagic+"\n"+tagsField+"\n"...)
	for _, name := range h.metrics {
		b = append(append(b, name...), '\n')
	}
	return append(b, '\n')
}

func appendBinarySample(b []byte, s *Sample) []byte {
	b = append(b, sampleMark)
	b = binary.BigEndian.AppendUint64(b, uint64(s.Time.UnixNano()))
	b = append(append(b, s.Tags.text...), '\n')
	start, values := len(b), s.Values
	b = slices.Grow(b, valueSize*len(values))[:start+valueSize*len(values)]
	encoded := b[start:]
	for ; len(values) >= 4; values, encoded = values[4:], encoded[4*valueSize:] {
		four := (*[4 * valueSize]byte)(encoded)
		putValue(four[:], values[0])
		putValue(four[8:], values[1])
		putValue(four[16:], values[2])
		putValue(four[24:], values[3])
	}
	for i, value := range values {
		putValue(encoded[i*valueSize:], value)
	}
	return b
}

func getValue(b []byte) float64 { return math.Float64frombits(binary.BigEndian.Uint64(b)) }

func putValue(b []byte, value float64) { binary.BigEndian.PutUint64(b, math.Float64bits(value)) }
