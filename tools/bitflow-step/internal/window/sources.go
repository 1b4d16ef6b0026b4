package window

import (
	"cmp"
	"slices"

	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflow-step/internal/state"
)

// sourceTag is what merge tags each sample with.
const sourceTag = "source"

// tracksOf returns the streams whose last sample came from a source. One that was saved without that goes by its tag.
func (s *Set[T, C]) tracksOf(source string) []*track[T] {
	if s.bySource == nil {
		s.bySource = map[string][]*track[T]{}
		for t := range s.all() {
			tagged, _ := t.tags.Get(sourceTag)
			owner := cmp.Or(t.source, tagged)
			s.bySource[owner] = append(s.bySource[owner], t)
		}
	}
	s.bySource[source] = slices.DeleteFunc(s.bySource[source], func(t *track[T]) bool { return s.tracks[t.streamKey] != t })
	return s.bySource[source]
}

// SaveSource returns the open windows of a source, or nil if it has none. They stay open until its next sample.
func (s *Set[T, C]) SaveSource(source string) ([]byte, error) {
	var windows []*Window[T]
	for _, t := range s.tracksOf(source) {
		windows, t.lent = t.appendWindows(windows), true
	}
	if len(windows) == 0 {
		return nil, nil
	}
	return state.Encode(s.Kind, windows)
}

// RestoreSource opens the windows that SaveSource returned, in place of those that the source has here.
func (s *Set[T, C]) RestoreSource(source string, saved []byte) error {
	var windows []*Window[T]
	if err := state.Decode(s.Kind, saved, &windows); err != nil {
		return err
	}
	s.DropSource(source)
	for _, w := range windows {
		w.Source = source
		// Another source has a stream with the same tags. Its samples are not to be lost.
		if other := s.tracks[streamKey{w.Input, stream.NewTags(w.Tags)}]; other != nil {
			if err := s.release(other); err != nil {
				return err
			}
		}
	}
	s.reopen(windows)
	return nil
}

// DropSource forgets the windows of a source, which go on elsewhere.
func (s *Set[T, C]) DropSource(source string) {
	for _, t := range s.tracksOf(source) {
		s.forget(t)
	}
}
