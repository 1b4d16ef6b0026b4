package host

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// ErrLocked reports that someone else holds a lock.
var ErrLocked = errors.New("locked by another process")

// TryLock locks the file at path, creating it if need be, or returns [ErrLocked]. The lock lasts
// until it is closed or the program dies, so it is never stale.
func TryLock(path string) (io.Closer, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := lock(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// WriteFile replaces the file at path in one step, so that whoever polls for it never reads half.
func WriteFile(path, content string) error {
	partial := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".partial")
	if err := os.WriteFile(partial, []byte(content), 0o600); err != nil {
		return err
	}
	return os.Rename(partial, path)
}

// OpenLog opens the file at path for appending, creating it and its folder if need be.
func OpenLog(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
}

// TailOffset returns where the last lines of log begin.
func TailOffset(log *io.SectionReader, lines int64) (int64, error) {
	if lines <= 0 {
		return log.Size(), nil
	}
	buffer := make([]byte, 32<<10)
	// The last byte is skipped: a newline there ends a line, and starts none.
	for end := log.Size() - 1; end > 0; {
		start := max(0, end-int64(len(buffer)))
		chunk := buffer[:end-start]
		if _, err := log.ReadAt(chunk, start); err != nil {
			return 0, err
		}
		for i := bytes.LastIndexByte(chunk, '\n'); i >= 0; i = bytes.LastIndexByte(chunk[:i], '\n') {
			lines--
			if lines == 0 {
				return start + int64(i) + 1, nil
			}
		}
		end = start
	}
	return 0, nil
}

// LastLines returns the end of a log file for quoting in an error, or "" if it cannot be read.
func LastLines(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return ""
	}
	start, _ := TailOffset(io.NewSectionReader(file, 0, size), 8)
	text, _ := io.ReadAll(io.NewSectionReader(file, start, size-start))
	return strings.TrimSpace(string(text))
}
