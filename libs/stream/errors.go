package stream

import (
	"errors"
	"fmt"
	"io"
)

// ParseError says where a stream is broken, and how.
// If the stream stops in the middle of a header or a sample, it wraps [io.ErrUnexpectedEOF] or the read error.
type ParseError struct {
	// Line counts from 1. It is 0 in a binary stream, which has no lines.
	Line int
	// Offset is the number of bytes before the broken line, header or sample. Text counts as UTF-8.
	Offset int64
	Err    error
}

// Error returns the place and the cause.
func (e *ParseError) Error() string {
	if e.Line > 0 {
		return fmt.Sprintf("line %d: %v", e.Line, e.Err)
	}
	return fmt.Sprintf("byte %d: %v", e.Offset, e.Err)
}

// Unwrap returns the cause.
func (e *ParseError) Unwrap() error { return e.Err }

var (
	errLineTooLong = errors.New("the line is longer")
	errTagsTooLong = fmt.Errorf("the tags are longer than %d bytes", MaxTagsSize)
)

// cutShort explains an error that came when only part of something had been read.
func cutShort(what string, err error) error {
	if errors.Is(err, errLineTooLong) {
		return err
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return fmt.Errorf("the stream ends inside %s: %w", what, err)
}
