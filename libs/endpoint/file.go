package endpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"bitflow.com/bitflow/libs/stream"
)

// RegularFile reports whether e is a file that can be read from its start any number of times.
func (e Endpoint) RegularFile() bool {
	info, err := os.Stat(e.path)
	return err == nil && info.Mode().IsRegular()
}

// CheckFiles finds, before anything is written, an input file that is missing or is also the output.
func CheckFiles(inputs []Endpoint, output Endpoint) error {
	written, _ := output.stat(os.Stdout) // An output that does not exist yet is no input.
	for _, in := range inputs {
		read, err := in.stat(os.Stdin)
		switch {
		case err != nil:
			return fmt.Errorf("read %s: %w", in, err)
		case read != nil && read.Mode().IsRegular() && os.SameFile(read, written):
			return fmt.Errorf("%s is both an input and the output; write to another file", in)
		}
	}
	return nil
}

// stat describes a local endpoint, and returns nil for any other.
func (e Endpoint) stat(standard *os.File) (info fs.FileInfo, err error) {
	switch e.scheme {
	case schemeFile:
		info, err = os.Stat(e.path)
	case schemeStd:
		info, err = standard.Stat()
	}
	return info, err
}

func (in input) readLocal(ctx context.Context) error {
	var data io.Reader
	if in.RegularFile() {
		file, err := os.Open(in.path)
		if err != nil {
			return err
		}
		defer file.Close()
		data = file
	} else {
		// Nothing interrupts the reading of a terminal or the opening of a named pipe,
		// so those happen in a goroutine that can be left behind.
		piped, pipe := io.Pipe()
		defer closeWith(ctx, piped)()
		go func() { pipe.CloseWithError(in.copyTo(pipe)) }()
		data = piped
	}
	defer in.link.Connect()()
	err := in.decode(ctx, data, nil)
	if _, broken := errors.AsType[*stream.ParseError](err); !broken && errors.Is(err, io.EOF) {
		if in.link.Bytes.Load() == 0 {
			in.opts.Log.Warn("The input is empty")
		}
		return nil
	}
	return err
}

func (in input) copyTo(w io.Writer) error {
	file := os.Stdin
	if in.scheme == schemeFile {
		var err error
		if file, err = os.Open(in.path); err != nil {
			return err
		}
		defer file.Close()
	}
	_, err := io.Copy(w, file)
	return err
}
