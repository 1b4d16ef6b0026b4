package backtest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"bitflow.com/bitflow/libs/stream"
)

const (
	// orderProof is how many steps from one sample of a source to its next show a file's order.
	orderProof = 100
	// maxSorted is how many values are held to sort a file. That is about 1 GiB.
	maxSorted = 1 << 27
	// sampleOverhead is what a held sample takes beside its values, counted in values.
	sampleOverhead = 8
)

// files reads the inputs of -f, one after another, as a step reads those of --in.
type files struct {
	paths    []string
	dialect  stream.Dialect
	stdin    io.Reader
	progress *progress
	// size is 0 if an input, such as a pipe, has none.
	size, read int64
}

func (f *files) each(take func(input int, sample *stream.Sample)) error {
	sized := true
	for _, path := range f.paths { // A slip in the last name should not wait for all the other files.
		if path == "-" {
			sized = false
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		f.size, sized = f.size+info.Size(), sized && info.Mode().IsRegular()
	}
	if !sized {
		f.size = 0
	}
	for input, path := range f.paths {
		if err := f.readFile(path, func(sample *stream.Sample) { take(input, sample) }); err != nil {
			return fmt.Errorf("read %s: %w", fileName(path), err)
		}
	}
	return nil
}

func fileName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

func (f *files) readFile(path string, take func(*stream.Sample)) error {
	in := f.stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		in = file
	}
	counted := io.TeeReader(in, f)
	if file, ok := in.(io.Seeker); ok { // In a file, the reader looks further ahead.
		counted = struct {
			io.Reader
			io.Seeker
		}{counted, file}
	}
	reader := stream.NewReader(counted)
	reader.Dialect = f.dialect

	held, sorted, err := holdUntilInOrder(reader)
	if err != nil {
		return err
	}
	if len(held) == 0 {
		return errors.New("it holds no samples")
	}
	if sorted {
		f.progress.warn(fmt.Sprintf("the rows of %s are newest first or out of order, so they were sorted by time", fileName(path)))
	}
	for i := range held {
		take(&held[i])
	}
	for sample := new(stream.Sample); ; take(sample) {
		if more, err := next(reader, sample); !more {
			return err
		}
	}
}

// Write counts the bytes that were read.
func (f *files) Write(p []byte) (int, error) {
	f.read += int64(len(p))
	if f.size > 0 {
		f.progress.reach(float64(f.read) / float64(f.size))
	}
	return len(p), nil
}

func next(reader *stream.Reader, sample *stream.Sample) (more bool, err error) {
	err = reader.Read(sample)
	if _, broken := errors.AsType[*stream.ParseError](err); !broken && errors.Is(err, io.EOF) {
		return false, nil
	}
	return err == nil, err
}

// holdUntilInOrder returns the first samples of a file that starts in order of time, and all samples of any other, sorted.
// Exports are often newest first, which is an order that no live step would see.
func holdUntilInOrder(reader *stream.Reader) (held []stream.Sample, sorted bool, err error) {
	order := order{last: map[stream.Tags]time.Time{}}
	for size := 0; order.wrong() || order.steps < orderProof && size < maxSorted/16; {
		var sample stream.Sample
		if more, err := next(reader, &sample); err != nil {
			return nil, false, err
		} else if !more {
			break
		}
		size += len(sample.Values) + sampleOverhead
		if size > maxSorted {
			return nil, false, errors.New("its rows are newest first or out of order, and too many to sort here; sort them by time, oldest first")
		}
		held = append(held, sample)
		if order.steps < orderProof {
			order.add(&sample)
		}
	}
	if !order.wrong() {
		return held, false, nil
	}
	if order.back > order.steps/2 {
		slices.Reverse(held) // also the rows that share a time
	}
	slices.SortStableFunc(held, func(a, b stream.Sample) int { return a.Time.Compare(b.Time) })
	return held, true, nil
}

// order counts the steps in time between samples with the same tags.
type order struct {
	last        map[stream.Tags]time.Time
	steps, back int
}

func (o *order) add(sample *stream.Sample) {
	if last, ok := o.last[sample.Tags]; ok && !sample.Time.Equal(last) {
		o.steps++
		if sample.Time.Before(last) {
			o.back++
		}
	}
	o.last[sample.Tags] = sample.Time
}

// wrong leaves a few late samples where they are: a live step gets those too.
func (o *order) wrong() bool { return o.back*4 > o.steps }
