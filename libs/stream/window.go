package stream

import (
	"bytes"
	"fmt"
	"io"
)

const (
	initialWindowSize = 64 << 10
	maxEmptyReads     = 100
)

// window shows the unread part of a stream. Unlike a bufio.Reader it grows on
// demand, so the many streams with short lines do not pay for the longest allowed.
// Any call that may read invalidates the slices that it has returned before.
type window struct {
	source  io.Reader
	storage []byte
	unread  []byte // a part of storage
	offset  int64  // of unread in the stream
	largest int    // piece that was consumed since storage was last used up
	err     error  // what source said after the last byte of unread
}

// need waits until n bytes are unread.
func (w *window) need(n int) error {
	for len(w.unread) < n {
		if w.err != nil {
			return w.err
		}
		w.fill()
	}
	return nil
}

// line returns the bytes between position from and the next of the characters in ends.
// If the stream stops first, it returns what there is with the error.
func (w *window) line(from int, ends string, limit int) ([]byte, error) {
	for searched := from; ; {
		i := bytes.IndexAny(w.unread[searched:], ends)
		if i >= 0 {
			searched += i
		} else {
			searched = len(w.unread)
		}
		if searched-from > limit {
			return nil, fmt.Errorf("%w than %d bytes", errLineTooLong, limit)
		}
		if i >= 0 {
			return w.unread[from:searched], nil
		}
		if err := w.need(searched + 1); err != nil {
			return w.unread[from:], err
		}
	}
}

func (w *window) discard(n int) {
	w.unread = w.unread[n:]
	w.offset += int64(n)
	w.largest = max(w.largest, n)
}

// fill reads once, so that a sample is delivered as soon as its last byte has arrived.
func (w *window) fill() {
	kept := len(w.unread)
	if kept == cap(w.unread) { // no room behind the unread bytes
		// It shrinks too, as a header that comes once may be many times the size of its samples.
		if needed := max(initialWindowSize, 2*kept, w.largest); needed > len(w.storage) || needed < len(w.storage)/4 {
			w.storage = make([]byte, needed)
		}
		w.unread, w.largest = w.storage[:copy(w.storage, w.unread)], 0
	}
	for range maxEmptyReads {
		n, err := w.source.Read(w.unread[kept:cap(w.unread)])
		w.unread, w.err = w.unread[:kept+n], err
		if n > 0 || err != nil {
			return
		}
	}
	w.err = io.ErrNoProgress
}

// Read drains the window and then the source, for a decoder that is put in front of both.
func (w *window) Read(p []byte) (int, error) {
	if err := w.need(1); err != nil {
		return 0, err
	}
	n := copy(p, w.unread)
	w.discard(n)
	return n, nil
}
