package window

import (
	"container/list"
	"iter"
	"time"

	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflow-step/internal/state"
)

const (
	// grace is how much longer than its length a window waits for a silent stream.
	grace = 5 * time.Second
	// strayGrace is how long a stream that has jumped ahead gets to come back, beyond twice its last pause.
	strayGrace = 2 * time.Second
)

// Options say how to cut windows, and what becomes of them.
type Options[T any] struct {
	// Kind marks the saved state.
	Kind string
	Size Size
	// Memory returns how many bytes all streams together may take now.
	Memory func() int64
	// Closed gets each finished window.
	Closed func(*Window[T]) error
	// Late gets samples that are dropped, as their stream had left their window.
	Late func(*Window[T])
	// TurnedAway hears of a stream for which there is no memory. Its window has been closed early.
	TurnedAway func(stream.Tags)
}

// Set has one open window for each stream, which is an input and a set of tags.
type Set[T any, C Content[T]] struct {
	Options[T]
	tracks map[streamKey]*track[T]
	// bySource is made when sources move, which many do at once, and lasts until the next sample.
	bySource map[string][]*track[T]
	// Both lists hold every track: the newest last, and the one that was heard from last, last.
	byArrival, bySilence list.List
	// clock is how long the step has waited for samples.
	clock time.Duration

	reserved int64
	// lacking is what the last stream that was turned away would have taken, at lackingAt. It is 0 once that is over.
	lacking   int
	lackingAt time.Duration
}

// NewSet returns a Set without streams.
func NewSet[T any, C Content[T]](options Options[T]) *Set[T, C] {
	return &Set[T, C]{Options: options, tracks: map[streamKey]*track[T]{}}
}

// Add puts a sample into its window, and closes the window that it follows or fills.
func (s *Set[T, C]) Add(input int, sample *stream.Sample) error { return s.AddFrom(input, "", sample) }

// AddFrom is Add for a source that has a name, by which its windows can be saved.
func (s *Set[T, C]) AddFrom(input int, source string, sample *stream.Sample) error {
	t := s.trackOf(streamKey{input, sample.Tags}, sample.Time)
	t.source, t.lent, s.bySource = source, false, nil
	s.bySilence.MoveToBack(t.bySilence)
	t.interval, t.latest = sample.Time.Sub(t.latest), sample.Time
	t.pause, t.heard = s.clock-t.heard, s.clock
	if err := s.place(t, sample); err != nil {
		return err
	}
	before := t.reserved
	s.reserve(t)
	if t.reserved > leap*before {
		s.byArrival.MoveToBack(t.byArrival)
	}
	return s.makeRoom(sample.Time)
}

func (s *Set[T, C]) trackOf(key streamKey, at time.Time) *track[T] {
	t := s.tracks[key]
	if t == nil {
		t = &track[T]{streamKey: key, latest: at, heard: s.clock}
		t.byArrival, t.bySilence = s.byArrival.PushBack(t), s.bySilence.PushBack(t)
		s.tracks[key] = t
	}
	return t
}

// all yields the streams, the one that has been silent longest first. The one that is yielded may be forgotten.
func (s *Set[T, C]) all() iter.Seq[*track[T]] {
	return func(yield func(*track[T]) bool) {
		for next := s.bySilence.Front(); next != nil; {
			t := next.Value.(*track[T])
			next = next.Next()
			if !yield(t) {
				return
			}
		}
	}
}

// Wait says that the step has waited for samples, and closes the time windows of streams that have fallen silent.
// The caller counts that time, because a clock would also count the time for which the output held the inputs back.
func (s *Set[T, C]) Wait(waited time.Duration) (err error) {
	s.clock += waited
	for t := range s.all() {
		switch silence := s.clock - t.heard; {
		case t.lent:
		case s.Size.byTime() && silence-grace > s.Size.Length:
			err = s.finish(t)
		case t.stray != nil && t.stray.Start.After(t.open.Start) && silence >= 2*t.pause+strayGrace:
			err = s.moveToStray(t)
		}
		if err != nil {
			return err
		}
		s.reserve(t)
	}
	s.noticeRoom()
	return s.makeRoom(earliest)
}

// Finish closes every window.
func (s *Set[T, C]) Finish() error {
	for t := range s.all() {
		if err := s.release(t); err != nil {
			return err
		}
	}
	return nil
}

// Save returns the open windows.
func (s *Set[T, C]) Save() ([]byte, error) {
	var windows []*Window[T]
	for t := range s.all() {
		windows = t.appendWindows(windows)
	}
	return state.Encode(s.Kind, windows)
}

func (t *track[T]) appendWindows(windows []*Window[T]) []*Window[T] {
	for _, w := range []*Window[T]{t.stray, t.open} { // An earlier release keeps the last of a stream.
		if w != nil {
			w.Source = t.source
			windows = append(windows, w)
		}
	}
	return windows
}

// Restore opens the windows that Save returned, in a new Set.
func (s *Set[T, C]) Restore(saved []byte) error {
	var windows []*Window[T]
	if err := state.Decode(s.Kind, saved, &windows); err != nil {
		return err
	}
	s.reopen(windows)
	return nil
}

func (s *Set[T, C]) reopen(windows []*Window[T]) {
	for _, w := range windows {
		w.Start = writable(w.Start)
		t := s.trackOf(streamKey{w.Input, stream.NewTags(w.Tags)}, w.Start)
		if s.bySource != nil && t.open == nil {
			s.bySource[w.Source] = append(s.bySource[w.Source], t)
		}
		t.stray, t.open, t.source = t.open, w, w.Source
		s.reserve(t)
	}
}
