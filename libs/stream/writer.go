package stream

import (
	"fmt"
	"io"
	"slices"
)

// maxKeptBuffer holds a sample of 100,000 values. The far larger buffer for its header is not kept.
const maxKeptBuffer = 4 << 20

// Writer writes samples in one format, with times in UTC.
//
// It does not buffer: each sample, with the header that it may need, is one call to
// the underlying writer. Put a [bufio.Writer] in between where throughput matters.
type Writer struct {
	out     io.Writer
	format  Format
	header  *Header // the last one written
	encoded []byte
	err     error
}

// NewWriter returns a Writer that encodes to w.
func NewWriter(w io.Writer, format Format) *Writer {
	return &Writer{out: w, format: format}
}

// Write writes s, preceded by its header if that differs from the last sample's. It does not keep s.
//
// A sample that a Reader would refuse is an error that leaves the stream intact.
// An error of the underlying writer is final, because part of a sample may have been written.
func (w *Writer) Write(s *Sample) error {
	if w.err != nil {
		return w.err
	}
	if err := s.Check(); err != nil {
		return err
	}
	if err := w.encode(s); err != nil {
		return fmt.Errorf("invalid sample: %w", err)
	}
	w.header = s.Header
	_, w.err = w.out.Write(w.encoded)
	if cap(w.encoded) > maxKeptBuffer {
		w.encoded = nil
	}
	return w.err
}

func (w *Writer) encode(s *Sample) error {
	if w.format == JSON || w.format == Influx {
		return w.encodeLine(s)
	}
	appendHeader, appendSample := appendCSVHeader, appendCSVSample
	if w.format == Binary {
		appendHeader, appendSample = appendBinaryHeader, appendBinarySample
	} else if w.format != CSV {
		return fmt.Errorf("it cannot be written as %v", w.format)
	}
	w.encoded = w.encoded[:0]
	if !s.Header.Equal(w.header) {
		w.encoded = appendHeader(slices.Grow(w.encoded, s.Header.size+valueSize*len(s.Values)), s.Header)
	}
	w.encoded = appendSample(w.encoded, s)
	return nil
}

// encodeLine is for the formats in which each sample names its metrics.
func (w *Writer) encodeLine(s *Sample) (err error) {
	if w.format == JSON {
		w.encoded = appendJSONSample(w.encoded[:0], s)
	} else {
		w.encoded, err = appendInfluxSample(w.encoded[:0], s)
	}
	if len(w.encoded) > MaxLineSize {
		return fmt.Errorf("as %v it is longer than %d bytes", w.format, MaxLineSize)
	}
	return err
}
