package stream

import (
	"bytes"
	"errors"
	"io"
	"iter"

	"bitflow.com/bitflow/libs/stream/internal/table"
)

// lookAheadSize bounds the search for a row that settles an ambiguous date, number or column.
const lookAheadSize = 4 << 20

// lines splits text at LF or CRLF, or at CR if that is how its first line ends.
type lines struct {
	in *window
	// isFile is set if reading on never waits for anybody.
	isFile bool
	end    string // empty until the first line has been seen
	number int    // of the line that Next returned last
	offset int64  // of the same
}

// Next implements [table.Lines].
func (l *lines) Next() ([]byte, error) {
	if err := l.in.need(1); err != nil {
		return nil, err
	}
	if l.end == "" {
		l.end = l.firstLineEnd()
	}
	l.number++
	l.offset = l.in.offset
	line, size, err := l.at(0)
	if err != nil {
		return nil, l.ErrorHere(cutShort("a line", err))
	}
	l.in.discard(size)
	return line, nil
}

// Upcoming implements [table.Lines].
func (l *lines) Upcoming(mayWait bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		for from := 0; from < lookAheadSize; {
			if !mayWait && !l.isFile && !bytes.Contains(l.in.unread[from:], []byte(l.end)) {
				return
			}
			line, size, err := l.at(from)
			if err != nil || !yield(string(line)) {
				return
			}
			from += size
		}
	}
}

// at returns the line that starts at an unread position, and its size with the line end.
func (l *lines) at(from int) (line []byte, size int, err error) {
	line, err = l.in.line(from, l.end, MaxLineSize)
	size = len(line) + len(l.end)
	// Editors leave out the last line end. After any other error the line may be cut short, and 12.5 would read as 1.
	if errors.Is(err, io.EOF) && len(line) > 0 {
		size, err = len(line), nil
	}
	return bytes.Trim(line, "\r\n"), size, err
}

func (l *lines) firstLineEnd() string {
	line, err := l.in.line(0, "\r\n", MaxLineSize)
	end := len(line)
	if err == nil && l.in.unread[end] == '\r' && l.in.need(end+2) == nil && l.in.unread[end+1] != '\n' {
		return "\r"
	}
	return "\n"
}

// ErrorHere implements [table.Lines].
func (l *lines) ErrorHere(err error) error {
	if errors.Is(err, table.ErrTooManyFields) {
		err = errTooManyMetrics
	}
	return &ParseError{Line: l.number, Offset: l.offset, Err: err}
}
