package window

import "time"

const (
	// deadAfter is the least silence after which a stream has to make room. Prometheus takes a series for stale as soon.
	deadAfter = 5 * time.Minute

	// leap is the growth by one sample that makes a stream a newcomer again, so that it pushes no other out.
	// A second sample or a stray window no more than doubles it.
	leap = 3

	// What a stream, a window and each of its tags take beside their text and content.
	trackMemory, windowMemory, tagMemory = 384, 512, 80
)

// Crowded reports whether streams are being turned away, and how many are kept.
func (s *Set[T, C]) Crowded() (crowded bool, streams int) { return s.lacking > 0, len(s.tracks) }

func (s *Set[T, C]) memoryOf(w *Window[T]) int {
	if w == nil {
		return 0
	}
	return windowMemory + tagMemory*len(w.Tags) + C(&w.Content).Memory()
}

// reserve counts a stream's memory. While others wait for room, it keeps what it needs from one window to the next.
func (s *Set[T, C]) reserve(t *track[T]) {
	if t.open == nil && (s.lacking == 0 || s.isDead(t, earliest)) {
		s.forget(t)
		return
	}
	needed := trackMemory + 2*len(t.tags.String()) + max(t.usual, s.memoryOf(t.open)+s.memoryOf(t.stray))
	s.reserved += int64(needed - t.reserved)
	t.reserved = needed
}

// isDead goes by the set's clock, and by the time of another stream's sample, as a file is read without waiting.
func (s *Set[T, C]) isDead(t *track[T], now time.Time) bool {
	tooLong := func(silence, usual time.Duration) bool {
		return silence > deadAfter && silence-grace > s.Size.Length && silence/3 > usual
	}
	return tooLong(s.clock-t.heard, t.pause) || tooLong(now.Sub(t.latest), t.interval)
}

// makeRoom lets dead streams go, and then the newest. Letting the longest silent go would, among streams
// that take turns, always hit the one that comes next, and so cut every window of every stream short.
func (s *Set[T, C]) makeRoom(now time.Time) error {
	for s.reserved > s.Memory() {
		t := s.bySilence.Front().Value.(*track[T])
		if !s.isDead(t, now) {
			t = s.byArrival.Back().Value.(*track[T])
			s.lacking, s.lackingAt = t.reserved, s.clock
			s.TurnedAway(t.tags)
		}
		if err := s.release(t); err != nil {
			return err
		}
	}
	return nil
}

// noticeRoom ends a lack of memory once there is some to spare, or no stream has asked for it in a while.
func (s *Set[T, C]) noticeRoom() {
	if s.reserved+int64(s.lacking) <= s.Memory()/10*9 || s.clock-s.lackingAt > deadAfter {
		s.lacking = 0
	}
}

func (s *Set[T, C]) release(t *track[T]) error {
	if err := s.finish(t); err != nil {
		return err
	}
	s.forget(t)
	return nil
}

func (s *Set[T, C]) forget(t *track[T]) {
	delete(s.tracks, t.streamKey)
	s.byArrival.Remove(t.byArrival)
	s.bySilence.Remove(t.bySilence)
	s.reserved -= int64(t.reserved)
}
