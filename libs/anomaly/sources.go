package anomaly

import (
	"strings"
	"time"
)

const (
	// keptForShard is how long another shard gets to fetch a model, even if newcomers wait for its room.
	keptForShard = 10 * time.Minute
	// lentFor is after how long a source that was fetched, and never dropped, is taken not to have arrived there.
	lentFor = time.Hour
)

// ownership has the streams of each source. A stream belongs to the source that its last sample came from.
type ownership map[string]map[streamKey]*tracked

// set gives a stream to a source, or with "" to none.
func (o ownership) set(key streamKey, t *tracked, source string) {
	delete(o[t.source], key)
	if len(o[t.source]) == 0 {
		delete(o, t.source)
	}
	t.source = source
	if source == "" {
		return
	}
	if o[source] == nil {
		o[source] = map[streamKey]*tracked{}
	}
	o[source][key] = t
}

func (s *Streams) codeSources(c *coder) {
	for _, key := range sortedKeys(s.streams) {
		t := s.streams[key]
		source := t.source
		c.text(&source)
		if c.reading {
			s.owned.set(key, t, source)
		}
	}
	c.broken = c.broken || len(s.owned) == 0
}

// streamsOf returns those of a source. One from a state of version 2 that has had no sample since goes by its tag.
func (s *Streams) streamsOf(source string) map[streamKey]*tracked {
	if !s.ownedByTag {
		s.ownedByTag = true
		for key, t := range s.streams {
			for tag := range strings.SplitSeq(key.tags, " ") {
				if name, ok := strings.CutPrefix(tag, sourceTag+"="); ok && t.source == "" {
					s.owned.set(key, t, name)
				}
			}
		}
	}
	return s.owned[source]
}

// Leaves says that a source is no longer read here, and may have moved to another shard.
func (s *Streams) Leaves(source string) {
	for _, t := range s.streamsOf(source) {
		t.leaving = true
	}
}

// Returns says that a source is read here again, so that its incidents are reported here even if it stays silent.
func (s *Streams) Returns(source string) {
	for _, t := range s.owned[source] {
		t.lent = false
	}
}

func (t *tracked) isLent() bool      { return t.lent && t.silence < lentFor }
func (t *tracked) awaitsShard() bool { return t.leaving && t.silence < keptForShard }

// MarshalSource returns the part of the state that belongs to a source, or nil if there is none. Its incidents
// are then the other shard's to report and to close, unless it returns.
func (s *Streams) MarshalSource(source string) ([]byte, error) {
	part := Streams{streams: s.streamsOf(source), arrivals: s.arrivals}
	if len(part.streams) == 0 {
		return nil, nil
	}
	for _, t := range part.streams {
		t.lent = true
	}
	return part.AppendBinary(nil)
}

// UnmarshalSource makes a source go on exactly as in the Streams that gave the state. An error leaves s as it was.
// What has been learned is taken even beyond the capacity, as it is from a checkpoint.
func (s *Streams) UnmarshalSource(source string, state []byte) error {
	part := NewStreams(s.tuning)
	part.recorder.keep = s.recorder.keep
	if err := part.UnmarshalBinary(state); err != nil {
		return err
	}
	s.DropSource(source)
	for key, t := range part.streams {
		if other := s.streams[key]; other != nil {
			s.recorder.finish(other, func(*Record) bool { return true })
			s.drop(key, other)
		}
		s.streams[key], t.arrivedAt = t, s.arrivals
		s.owned.set(key, t, source)
	}
	s.room.used += part.room.used
	s.recorder.traces += part.recorder.traces
	return nil
}

// DropSource forgets a source that is judged elsewhere. Its incidents stay open, and it returns their records, which go on there.
func (s *Streams) DropSource(source string) (records []*Record) {
	for key, t := range s.streamsOf(source) {
		records = append(records, t.records...)
		s.drop(key, t)
	}
	return records
}

func (s *Streams) drop(key streamKey, t *tracked) {
	for _, record := range t.records {
		s.recorder.count(record, 0)
	}
	s.room.used -= t.size(key)
	s.owned.set(key, t, "")
	delete(s.streams, key)
}
