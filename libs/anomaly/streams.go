// Package anomaly finds incidents in metrics as they arrive.
//
// Each value is compared with four expectations: the series' level, a forecast from its last values, the same time on
// earlier days, and the series that move with it. Views average those deviations over spans from one sample to a few
// hundred, and each learns how far it goes. A series that takes a view beyond its limit is on an excursion until it is
// back or has settled, and the excursions of a source make up its incident. docs/detect.md has the reasons.
//
// The package reads no clock and draws no random numbers, so the same samples always give the same results.
// It is internal to Bitflow: its API may change.
package anomaly

import (
	"math"
	"slices"
	"strings"
	"time"

	"bitflow.com/bitflow/libs/incident"
	"bitflow.com/bitflow/libs/stream"
)

// SourceTag tells apart the streams that have been joined.
const SourceTag = "source"

var defaultStreamTags = []string{SourceTag, "host", "instance"}

// Key names a stream. It leaves out the address in a source list: a source that moves is still the same, and keeps its model.
type Key struct {
	Input int
	Tags  string // those that tell streams apart
}

// Streams judges any number of streams, each on its own.
type Streams struct {
	// Capacity returns how many bytes the models may take. Without it, there is no limit.
	Capacity func() int64

	tuning  *Tuning
	streams map[Key]*tracked
	// seeds are models from a checkpoint of version 1, which knew a stream by its source tag alone.
	seeds    map[Key]*tracked
	room     room
	arrivals int64 // of all streams' samples. Unlike their times, it is one scale for all
	sweptAt  int64
}

type tracked struct {
	detector
	arrivedAt, pace int64 // pace is the most arrivals that there usually are between two of its own
	// silence and unreported are how long it has had no sample, and how long its incident has not been passed on.
	silence, unreported time.Duration
}

// room is the memory for models.
type room struct {
	capacity, used int64
	refused        int // since the last sample began
}

func (r *room) take(size int64) bool {
	if r.used+size > r.capacity {
		r.refused++
		return false
	}
	r.used += size
	return true
}

func seriesSize(name string) int64 { return 7750 + int64(len(name)) }
func streamSize(key Key) int64     { return 1400 + int64(len(key.Tags)) }

// NewStreams returns Streams that have seen nothing yet.
func NewStreams(tuning *Tuning) *Streams {
	return &Streams{tuning: tuning, streams: map[Key]*tracked{}, seeds: map[Key]*tracked{}}
}

// Observe judges a sample of an input, and then learns from it. NaN and the infinities count as not measured.
// Series are known by name, so they may come, go and change places.
func (s *Streams) Observe(input int, sample *stream.Sample) Result {
	s.arrivals++
	// A sweep looks at every model, so it is spread over as many samples as there are streams.
	if since := s.arrivals - s.sweptAt; since > int64(len(s.streams)) && (s.room.refused > 0 || since > leastMemory) {
		s.sweep(s.room.refused > 0)
	}
	s.room.capacity, s.room.refused = math.MaxInt64, 0
	if s.Capacity != nil {
		s.room.capacity = s.Capacity()
	}
	key := s.keyOf(input, sample.Tags)
	t := s.find(key, sample)
	if t == nil {
		return Result{}
	}
	t.pace = max(s.arrivals-t.arrivedAt, t.pace-t.pace/16)
	t.arrivedAt, t.silence, t.unreported = s.arrivals, 0, 0
	return t.observe(key, sample, s.tuning, &s.room)
}

// Refused reports whether the last sample had a series that there was no room for, and that was not judged.
func (s *Streams) Refused() bool { return s.room.refused > 0 }

// Size returns how many streams and series have a model.
func (s *Streams) Size() (streams, series int) {
	for _, t := range s.streams {
		series += len(t.models)
	}
	return len(s.streams), series
}

func (s *Streams) keyOf(input int, tags stream.Tags) Key {
	by := s.tuning.streamTags
	if by == nil {
		by = defaultStreamTags
	}
	var text strings.Builder
	for key, value := range tags.All() {
		if slices.Contains(by, key) {
			text.WriteString(key + "=" + value + " ")
		}
	}
	return Key{input, text.String()}
}

func (s *Streams) find(key Key, sample *stream.Sample) *tracked {
	t := s.streams[key]
	if t != nil {
		return t
	}
	source, _ := sample.Tags.Get(SourceTag)
	if t = s.seeds[Key{key.Input, source}]; t != nil {
		delete(s.seeds, Key{key.Input, source})
		s.room.used += streamSize(key) - streamSize(Key{key.Input, source})
	} else if s.room.take(streamSize(key) + seriesSize("")) { // It is of no use without room for a series.
		s.room.used -= seriesSize("")
		t = &tracked{arrivedAt: s.arrivals}
	} else {
		return nil
	}
	s.streams[key] = t
	return t
}

// sweep lets go of the streams that have been silent for longer than they were not. When others wait for room,
// it is enough that they have missed several turns.
func (s *Streams) sweep(crowded bool) {
	s.sweptAt = s.arrivals
	round := int64(len(s.streams) + len(s.seeds))
	for _, streams := range []map[Key]*tracked{s.streams, s.seeds} {
		for key, t := range streams {
			pace := max(t.pace, round)
			patience := max(8*leastMemory, pace*min(max(16, t.at.samples), int64(t.at.memory())))
			if crowded {
				patience = 16 * pace
				t.dropDead(&s.room, true)
			}
			if s.arrivals-t.arrivedAt > patience && t.open == nil {
				s.room.used -= t.size(key)
				delete(streams, key)
			}
		}
	}
}

func (t *tracked) size(key Key) int64 {
	size := streamSize(key)
	for _, m := range t.models {
		size += seriesSize(m.name)
	}
	return size
}

const (
	// remindAfter is how often an open incident is passed on while its source sends nothing.
	remindAfter = 30 * time.Second
	// abandonAfter is the least silence that closes it.
	abandonAfter = 10 * time.Minute
)

// Wait says that time has passed, and returns the incidents of silent sources that are due: as a reminder, or closed.
func (s *Streams) Wait(waited time.Duration) (due []*incident.Incident) {
	for _, t := range s.streams {
		if t.open == nil {
			continue
		}
		t.silence, t.unreported = t.silence+waited, t.unreported+waited
		now := time.UnixMilli(int64(t.at.now * 1e3)).Add(t.silence).UTC()
		if t.silence > abandonAfter && t.silence.Seconds() > gapAfter*t.at.interval {
			due, t.open = append(due, t.open.incident(incident.Closed, now, 0)), nil
		} else if t.unreported >= remindAfter {
			due, t.unreported = append(due, t.open.incident(incident.Ongoing, now, 0.5)), 0
		}
	}
	return due
}
