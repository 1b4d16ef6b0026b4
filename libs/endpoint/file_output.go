package endpoint

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/pagecache"
	"bitflow.com/bitflow/libs/stream"
)

// outputFile appends to whatever file has a path, so it follows a rotation by renaming, deleting or truncating.
type outputFile struct {
	endpoint Endpoint
	log      *zap.Logger
	file     *os.File
	opened   fs.FileInfo
	// size is where the last write ended.
	size int64
	// cached is what has been written since the page cache was last released.
	cached int
}

const maxCached = 4 << 20

func (o *outputFile) open() (err error) {
	o.file, err = openForAppend(o.endpoint, o.log)
	if err != nil {
		return err
	}
	o.opened, err = o.file.Stat()
	return err
}

func (o *outputFile) send(p piece) (int, error) {
	if !o.opened.Mode().IsRegular() {
		return sendTo(o.file)(p)
	}
	if now, err := os.Stat(o.endpoint.path); err != nil || !os.SameFile(now, o.opened) || now.Size() < o.size {
		o.log.Info("The file was moved, deleted or truncated; going on in a new one")
		if err := o.file.Close(); err != nil {
			return 0, err
		}
		if err := o.open(); err != nil {
			return 0, err
		}
		p.continues = false
	}
	n, err := sendTo(o.file)(p)
	if err == nil {
		o.size, err = o.file.Seek(0, io.SeekCurrent)
	}
	if o.cached += n; o.cached > maxCached {
		o.cached = 0
		pagecache.Release(o.file)
	}
	// It was truncated between the look and the write, so these samples are now its start, and lack their header.
	if err == nil && p.header != nil && o.size == int64(len(p.data)) && len(p.header()) > 0 {
		if err := o.file.Truncate(0); err != nil {
			return 0, err
		}
		return o.send(p)
	}
	return n, err
}

func (o *outputFile) close() error {
	if o.file == nil {
		return nil
	}
	return o.file.Close()
}

// openForAppend keeps what an earlier run has written: the formats allow a new header anywhere.
func openForAppend(e Endpoint, log *zap.Logger) (*os.File, error) {
	if e.RegularFile() {
		if err := prepareAppend(e, log); err != nil {
			return nil, err
		}
	}
	return appendTo(e.path)
}

func appendTo(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
}

var formatStarts = map[stream.Format]string{stream.CSV: "time,tags", stream.Binary: "timB\n", stream.JSON: `{"`}

// prepareAppend makes sure that samples added to a file will be readable. A run that
// was killed may have left half a sample, which would garble everything after it.
func prepareAppend(e Endpoint, log *zap.Logger) error {
	file, err := os.Open(e.path)
	if err != nil {
		return err
	}
	defer file.Close()
	defer pagecache.Release(file)

	want := []byte(formatStarts[e.format])
	start := make([]byte, len(want))
	if n, _ := file.ReadAt(start, 0); !bytes.HasPrefix(want, start[:n]) {
		return fmt.Errorf("the file exists and is not a %v stream; remove it or name another", e.format)
	}
	var s stream.Sample
	reader := stream.NewReader(abrupt{file})
	reader.Format = e.format
	for err == nil {
		err = reader.Read(&s)
	}
	broken, isBroken := errors.AsType[*stream.ParseError](err)
	switch {
	case !errors.Is(err, errClosed):
		return fmt.Errorf("the file exists and is broken; remove it or name another: %w", err)
	case !isBroken:
		return endLine(e, file)
	case e.format == stream.Influx && broken.Offset == 0:
		// Line protocol has no first bytes to know it by, so this may be any file.
		return fmt.Errorf("the file exists and is not a %v stream; remove it or name another", e.format)
	}

	aside := e.path + ".partial"
	log.Warn("The file ends in part of a sample, moving that aside", zap.String("to", aside))
	if err := saveTail(file, broken.Offset, aside); err != nil {
		return err
	}
	return os.Truncate(e.path, broken.Offset)
}

// endLine adds the line end that a JSON object is whole without.
func endLine(e Endpoint, file *os.File) error {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil || size == 0 || e.format != stream.JSON {
		return err
	}
	last := make([]byte, 1)
	if _, err := file.ReadAt(last, size-1); err != nil || last[0] == '\n' {
		return err
	}
	end, err := appendTo(e.path)
	if err != nil {
		return err
	}
	_, err = end.WriteString("\n")
	return errors.Join(err, end.Close())
}

func saveTail(file *os.File, offset int64, path string) error {
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return err
	}
	saved, err := appendTo(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(saved, file)
	return errors.Join(err, saved.Close())
}
