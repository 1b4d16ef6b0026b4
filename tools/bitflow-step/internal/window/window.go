// Package window cuts streams into windows that do not overlap, by time or by count.
package window

import (
	"errors"
	"maps"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflow-step/internal/state"
)

const (
	// MaxStreams bounds memory. The stream that has been silent longest has its window closed to make room.
	MaxStreams = 4096
	// grace is how much longer than its length a window waits for a silent stream.
	grace = 5 * time.Second
)

// ErrLate is for a sample from before the open window of its stream.
var ErrLate = errors.New("the sample is older than its stream's open window")

// Size is either a length of time or a number of samples.
type Size struct {
	Length time.Duration
	Count  int
}

// Content is what a window keeps of its samples, as a pointer to a type that encoding/gob can save.
type Content[T any] interface {
	*T
	// Add takes in a sample, unless that would make the content too large. Empty content takes any.
	Add(*stream.Sample) (fits bool)
}

// Window is the samples of one stream from one start on.
type Window[T any] struct {
	Input   int
	Tags    map[string]string
	Start   time.Time
	Samples int
	Content T

	silence time.Duration
}

type streamKey struct {
	input int
	tags  stream.Tags
}

// Set has one open window for each stream, which is an input and a set of tags.
type Set[T any, C Content[T]] struct {
	kind   string
	size   Size
	closed func(*Window[T]) error
	open   *simplelru.LRU[streamKey, *Window[T]]
}

// NewSet returns a Set that passes each finished window to closed. Its state is of the given kind.
func NewSet[T any, C Content[T]](kind string, size Size, closed func(*Window[T]) error) *Set[T, C] {
	open, _ := simplelru.NewLRU[streamKey, *Window[T]](MaxStreams, nil) // It fails only for a size of zero.
	return &Set[T, C]{kind: kind, size: size, closed: closed, open: open}
}

// Add puts a sample into its window, and closes the window that it follows or fills.
func (s *Set[T, C]) Add(input int, sample *stream.Sample) error {
	key, start := streamKey{input, sample.Tags}, s.startOf(sample.Time)
	w, isOpen := s.open.Get(key)
	byTime := s.size.Length > 0
	if isOpen && byTime && sample.Time.Before(w.Start) {
		return ErrLate
	}
	// A restored window may be of another size, or have been full when the step was stopped.
	if !isOpen || byTime && !start.Equal(w.Start) || !byTime && w.Samples >= s.size.Count || !C(&w.Content).Add(sample) {
		if err := s.makeRoom(key); err != nil {
			return err
		}
		w = &Window[T]{Input: input, Tags: maps.Collect(sample.Tags.All()), Start: start}
		C(&w.Content).Add(sample)
		s.open.Add(key, w)
	}
	w.silence = 0
	if w.Samples++; !byTime && w.Samples >= s.size.Count {
		return s.close(key)
	}
	return nil
}

// startOf aligns windows to 1970, as Prometheus and Flink do. Time.Truncate would count from the year 1.
func (s *Set[T, C]) startOf(t time.Time) time.Time {
	if s.size.Length == 0 {
		return t
	}
	into := time.Duration(t.UnixNano()) % s.size.Length
	if into < 0 {
		into += s.size.Length
	}
	return t.Add(-into)
}

func (s *Set[T, C]) makeRoom(key streamKey) error {
	if !s.open.Contains(key) && s.open.Len() == MaxStreams {
		key, _, _ = s.open.GetOldest()
	}
	return s.close(key)
}

// close forgets a window only once it has been passed on, so that a step which is stopped meanwhile still has it.
func (s *Set[T, C]) close(key streamKey) error {
	if w, isOpen := s.open.Peek(key); isOpen {
		if err := s.closed(w); err != nil {
			return err
		}
		s.open.Remove(key)
	}
	return nil
}

// Wait says that the step has waited for samples, and closes the time windows of streams that have fallen silent.
// The caller counts that time, because a clock would also count the time for which the output held the inputs back.
func (s *Set[T, C]) Wait(waited time.Duration) error {
	if s.size.Length == 0 {
		return nil
	}
	for _, key := range s.open.Keys() {
		w, _ := s.open.Peek(key)
		if w.silence += waited; w.silence > s.size.Length+grace {
			if err := s.close(key); err != nil {
				return err
			}
		}
	}
	return nil
}

// Finish closes every window.
func (s *Set[T, C]) Finish() error {
	for _, key := range s.open.Keys() {
		if err := s.close(key); err != nil {
			return err
		}
	}
	return nil
}

// Save returns the open windows.
func (s *Set[T, C]) Save() ([]byte, error) { return state.Encode(s.kind, s.open.Values()) }

// Restore opens the windows that Save returned.
func (s *Set[T, C]) Restore(saved []byte) error {
	var windows []*Window[T]
	if err := state.Decode(s.kind, saved, &windows); err != nil {
		return err
	}
	s.open.Purge()
	for _, w := range windows {
		s.open.Add(streamKey{w.Input, stream.NewTags(w.Tags)}, w)
	}
	return nil
}
