package store

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	minBytes = 1 << 20
	// A segment has at most one part in this many of the space, and of the retention, since it is deleted as a whole.
	shares = 8
	// maxSegmentBytes is also the size of a partition in Cassandra.
	maxSegmentBytes = 128 << 20
	maxLogBytes     = 16 << 20
	maxLogAge       = time.Hour
	// mergeWidth is how many segments it takes for a merge that will not be their last.
	mergeWidth = 4
)

func (c Config) retention(k kind) time.Duration {
	if k == incidents {
		return c.IncidentRetention
	}
	return c.Retention
}

func (c Config) expired(s segment, now time.Time) bool {
	return c.retention(s.Kind) > 0 && now.Sub(s.Until) > c.retention(s.Kind)
}

// limits are those of one segment.
type limits struct {
	bytes   int64
	stretch time.Duration
}

// limits takes the room that the disk has for the store.
func (c Config) limits(k kind, room int64) limits {
	space := min(cmp.Or(c.MaxBytes, math.MaxInt64), room)
	return limits{min(maxSegmentBytes, space/shares), cmp.Or(c.retention(k), 365*24*time.Hour) / shares}
}

func (l limits) ofLog() limits { return limits{min(maxLogBytes, l.bytes/2), min(maxLogAge, l.stretch)} }

// fitting gives the first segments that fit into one, and at least the first.
func (l limits) fitting(segments []segment) []segment {
	total := segments[0].Bytes
	for i, s := range segments[1:] {
		total += s.Bytes
		if total > l.bytes || s.Until.Sub(segments[0].From) > l.stretch || s.State != segments[0].State {
			return segments[:i+1]
		}
	}
	return segments
}

// nextCompaction chooses neighbours among the live segments of one kind, which are to become one.
func nextCompaction(segments []segment, l limits, now time.Time) []segment {
	if i := slices.IndexFunc(segments, func(s segment) bool { return s.State == closed }); i >= 0 {
		return l.fitting(segments[i:])
	}
	segments = slices.DeleteFunc(slices.Clone(segments), func(s segment) bool { return s.State != sealed })
	for len(segments) > 0 {
		group := l.fitting(segments)
		segments = segments[len(group):]
		if complete := len(segments) > 0 || now.Sub(group[0].From) > l.stretch; complete {
			if len(group) > 1 {
				return group
			}
			continue
		}
		// More is to come. Waiting until the rest outweighs the first has a byte rewritten only a few times.
		for ; len(group) >= mergeWidth; group = group[1:] {
			if group[0].Bytes <= totalBytes(group[1:]) {
				return group
			}
		}
	}
	return nil
}

func totalBytes(segments []segment) (total int64) {
	for _, s := range segments {
		total += s.Bytes
	}
	return total
}

// nextVictim chooses what to give up for space.
func nextVictim(segments []segment) (segment, bool) {
	for _, k := range kinds {
		if i := slices.IndexFunc(segments, func(s segment) bool { return s.Kind == k && s.live() }); i >= 0 {
			return segments[i], true
		}
	}
	return segment{}, false
}
