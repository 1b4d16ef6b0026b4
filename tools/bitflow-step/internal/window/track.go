package window

import (
	"container/list"
	"maps"
	"time"

	"bitflow.com/bitflow/libs/stream"
)

type streamKey struct {
	input int
	tags  stream.Tags
}

// track is what is kept of one stream.
type track[T any] struct {
	streamKey
	// source is where its last sample came from, if that is known.
	source string
	// lent is set while another shard may have its windows. Silence must not close them here too.
	lent bool
	open *Window[T]
	// stray holds samples that belong neither to open nor to the window after it. They may be late, or
	// have a wrong clock, or the stream may have moved there. Only the samples that follow can tell.
	stray *Window[T]

	// latest is the time of its last sample, and heard is when that came, by the set's clock.
	// The sample before was interval older, and came pause earlier.
	latest                 time.Time
	heard, interval, pause time.Duration

	// reserved is the memory that counts as the stream's, and usual what its last window took.
	reserved, usual      int
	byArrival, bySilence *list.Element
}

// place puts a sample into its window, and closes the window that it follows or fills.
func (s *Set[T, C]) place(t *track[T], sample *stream.Sample) error {
	start := s.Size.startOf(sample.Time)
	if s.Size.byTime() && t.open != nil {
		late := sample.Time.Before(t.open.Start)
		switch {
		case !late && !start.After(t.open.Start.Add(s.Size.Length)):
			if err := s.dismissStray(t); err != nil {
				return err
			}
		case t.stray == nil:
			t.stray = s.newWindow(t, start, sample)
			t.stray.Stray = true
			return nil
		case late && start.Equal(t.stray.Start) && s.add(t.stray, sample):
			return nil
		default:
			if err := s.moveToStray(t); err != nil {
				return err
			}
			return s.place(t, sample)
		}
	} else if err := s.close(t, &t.stray); err != nil { // It was restored from when the windows went by time.
		return err
	}

	// A restored window may be of another size, or have been full when the step was stopped.
	if w := t.open; w == nil || s.Size.byTime() && !start.Equal(w.Start) || s.isFull(w) || !s.add(w, sample) {
		if err := s.close(t, &t.open); err != nil {
			return err
		}
		t.open = s.newWindow(t, start, sample)
		t.open.Advanced = w != nil
	}
	if s.isFull(t.open) {
		return s.close(t, &t.open)
	}
	return nil
}

func (s *Set[T, C]) isFull(w *Window[T]) bool { return !s.Size.byTime() && w.Samples >= s.Size.Count }

func (s *Set[T, C]) newWindow(t *track[T], start time.Time, first *stream.Sample) *Window[T] {
	w := &Window[T]{Input: t.input, Tags: maps.Collect(t.tags.All()), Start: start}
	s.add(w, first)
	return w
}

func (s *Set[T, C]) add(w *Window[T], sample *stream.Sample) (fits bool) {
	fits = C(&w.Content).Add(sample)
	if fits {
		w.Samples++
	}
	return fits
}

// strayIsLate is false if the older samples outnumber those of the open window, whose clock is then the one in doubt.
func (t *track[T]) strayIsLate() bool {
	return t.stray != nil && t.stray.Start.Before(t.open.Start) && t.stray.Samples <= t.open.Samples
}

// dismissStray is for a stream that goes on from its open window after all.
func (s *Set[T, C]) dismissStray(t *track[T]) error {
	if t.strayIsLate() {
		s.Late(t.stray)
		t.stray = nil
	}
	return s.close(t, &t.stray)
}

// moveToStray is for a stream that has left its open window, for a later time or an earlier one.
func (s *Set[T, C]) moveToStray(t *track[T]) error {
	advanced := t.stray.Start.After(t.open.Start)
	if err := s.close(t, &t.open); err != nil {
		return err
	}
	t.open, t.stray = t.stray, nil
	t.open.Advanced, t.open.Stray = advanced, false
	return nil
}

// finish closes what a stream has open, when no further sample is waited for.
func (s *Set[T, C]) finish(t *track[T]) (err error) {
	// A stream that has never advanced may be running backwards, and then its oldest window is not late.
	if t.strayIsLate() && t.open.Advanced {
		err = s.dismissStray(t)
	} else if t.stray != nil {
		err = s.moveToStray(t)
	}
	if err != nil {
		return err
	}
	return s.close(t, &t.open)
}

// close forgets a window only once it has been passed on, so that a step which is stopped meanwhile still has it.
func (s *Set[T, C]) close(t *track[T], w **Window[T]) error {
	if *w == nil {
		return nil
	}
	if err := s.Closed(*w); err != nil {
		return err
	}
	t.usual, *w = s.memoryOf(*w), nil
	return nil
}
