package stream

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"
)

// Dialect says what a CSV file cannot always say about itself.
// With the zero value, a Reader looks for proof in the file, and fails rather than guess.
type Dialect struct {
	// Location is the zone of times that name none. Nil means UTC.
	Location *time.Location
	// DateOrder says how to read 01/02/2024.
	DateOrder DateOrder
	// DecimalMark says how to read 1,234 and, between semicolons or tabs, 1.234.
	DecimalMark DecimalMark
	// TimeColumn names the column with the time, if it has none of the usual names.
	TimeColumn string
	// TagColumns names columns that become tags although they hold numbers, and IgnoreColumns those that
	// are left out. Both have commas between the names.
	TagColumns, IgnoreColumns string
}

// DateOrder is the order of day and month in a date that ends with the year.
type DateOrder int

// The date orders. Zero means unknown.
const (
	DayFirst DateOrder = iota + 1
	MonthFirst
)

// DecimalMark is the character before the fraction of a number.
type DecimalMark int

// The decimal marks. Zero means unknown.
const (
	DecimalPoint DecimalMark = iota + 1
	DecimalComma
)

// Reader reads samples from a stream of any format. It buffers its input.
type Reader struct {
	// Dialect may be set before the first Read.
	Dialect Dialect
	// Format may be set to JSON or Influx before the first Read. With any other value, the first bytes tell
	// CSV, binary and JSON lines apart.
	Format Format

	in      *window
	decoder decoder
	err     error
}

type decoder interface {
	decode(*Sample) error
}

// NewReader returns a Reader that detects the format of r by its first bytes.
func NewReader(r io.Reader) *Reader {
	in := &window{source: r}
	if message, ok := r.(*bytes.Buffer); ok && message.Len() < initialWindowSize {
		in.storage = make([]byte, message.Len()+1) // A broker's messages are many and small, and each has a Reader.
		in.unread = in.storage[:0]
	}
	return &Reader{in: in}
}

// Read stores the next sample in s, with its time in UTC. It reuses s.Values: see [Sample.Clone].
//
// Between two samples, it passes on the error of the underlying reader, which is
// [io.EOF] at the end. Any other error is a [*ParseError]. After an error, s is
// undefined and every further call returns the same error.
func (r *Reader) Read(s *Sample) error {
	if r.decoder == nil && r.err == nil {
		r.decoder, r.err = r.detect()
	}
	if r.err == nil {
		r.err = r.decoder.decode(s)
	}
	return r.err
}

func (r *Reader) detect() (decoder, error) {
	_ = r.in.need(len(binaryMagic)) // A decoder meets the same error, and can say where.
	if len(r.in.unread) < len(binaryMagic) {
		return r.textDecoder(r.in), nil
	}
	start := r.in.unread
	startsWith := func(prefix string) bool { return bytes.HasPrefix(start, []byte(prefix)) }
	switch {
	case startsWith(binaryMagic):
		return &binaryDecoder{in: r.in}, nil
	case startsWith("\x1f\x8b"):
		return nil, &ParseError{Err: errors.New("this is a gzip file; unpack it first")}
	case startsWith("PK\x03\x04"), startsWith("\xd0\xcf\x11\xe0"):
		return nil, &ParseError{Err: errors.New("this is a workbook or a zip file; save the table as CSV")}
	case startsWith("\xff\xfe"), start[1] == 0 && start[3] == 0:
		return r.utf16Decoder(unicode.LittleEndian), nil
	case startsWith("\xfe\xff"), start[0] == 0 && start[2] == 0:
		return r.utf16Decoder(unicode.BigEndian), nil
	default:
		return r.textDecoder(r.in), nil
	}
}

// isFile tells a file from a pipe or a connection, where looking ahead would hold a sample back.
func (r *Reader) isFile() bool {
	file, ok := r.in.source.(io.Seeker)
	if !ok {
		return false
	}
	_, err := file.Seek(0, io.SeekCurrent)
	return err == nil
}

func (r *Reader) utf16Decoder(order unicode.Endianness) decoder {
	text := unicode.UTF16(order, unicode.UseBOM).NewDecoder().Reader(r.in)
	return r.textDecoder(&window{source: text})
}

func (r *Reader) textDecoder(in *window) decoder {
	_ = in.need(1)
	switch isFile := r.isFile(); {
	case r.Format == Influx:
		return &influxDecoder{lines: lines{in: in, isFile: isFile}, record: newRecord(r.Dialect, isFile)}
	case r.Format == JSON, startsObject(in.unread):
		return &jsonDecoder{in: in, record: newRecord(r.Dialect, isFile)}
	default:
		return newCSVDecoder(in, r.Dialect, isFile)
	}
}

// startsObject tells JSON from the title of a table, such as {job="node"}, by the quote after the brace.
func startsObject(start []byte) bool {
	const space = " \t\r\n"
	rest, opened := bytes.CutPrefix(bytes.TrimLeft(start, byteOrderMark+space+"["), []byte("{"))
	rest = bytes.TrimLeft(rest, space)
	return opened && (len(rest) == 0 || rest[0] == '"')
}

// resize gives s the header and room for its values.
func (s *Sample) resize(header *Header) {
	s.Header = header
	s.Values = slices.Grow(s.Values[:0], header.Len())[:header.Len()]
}
