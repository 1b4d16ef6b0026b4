package anomaly

import (
	"math"
	"slices"
	"strings"
	"time"

	"bitflow.com/bitflow/libs/stream"
)

// sourceTag tells apart the streams that have been joined.
const sourceTag = "source"

var defaultStreamTags = []string{sourceTag, "host", "instance"}

// streamKey names a stream. It leaves out the address in a source list: a source that moves is still the same, and keeps its model.
type streamKey struct {
	input int
	tags  string // those that tell streams apart
}

// Streams judges any number of streams, each on its own.
type Streams struct {
	// Capacity returns how many bytes the models may take. Without it, there is no limit.
	Capacity func() int64
	// Name goes into the ids of incidents, and so tells them from those of other detectors with the same samples.
	Name string
	// BySource has each stream remember the source of its last sample, so that it can move with that.
	BySource bool

	tuning  *Tuning
	streams map[streamKey]*tracked
	// seeds are models from a checkpoint of version 1, which knew a stream by its source tag alone.
	seeds    map[streamKey]*tracked
	owned    ownership
	room     room
	recorder recorder
	// ownedByTag is set once the streams that were restored without a source have been given that of their tag.
	ownedByTag bool
	arrivals   int64 // of all streams' samples. Unlike their times, it is one scale for all
	sweptAt    int64
}

type tracked struct {
	detector
	source          string // see ownership
	arrivedAt, pace int64  // pace is the most arrivals that there usually are between two of its own
	// silence and unreported are how long it has had no sample, and how long its incident has not been passed on.
	silence, unreported time.Duration
	// leaving is set from when its source has left the list until its next sample, and lent while another shard has it.
	leaving, lent bool

	tape    tape
	records []*Record // those that are not final, oldest first
}

// NewStreams returns Streams that have seen nothing yet.
func NewStreams(tuning *Tuning) *Streams {
	return &Streams{tuning: tuning, streams: map[streamKey]*tracked{}, seeds: map[streamKey]*tracked{}, owned: ownership{}}
}

// Observe judges a sample of an input, and then learns from it. NaN and the infinities count as not measured.
// Series are known by name, so they may come, go and change places.
func (s *Streams) Observe(input int, sample *stream.Sample) Result {
	return s.ObserveFrom(input, "", sample)
}

// ObserveFrom is Observe for a source that has a name. That goes into the ids of its incidents, and into their records.
func (s *Streams) ObserveFrom(input int, source string, sample *stream.Sample) Result {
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
	if s.BySource && t.source != source {
		s.owned.set(key, t, source)
	}
	t.pace = max(s.arrivals-t.arrivedAt, t.pace-t.pace/16)
	t.arrivedAt, t.silence, t.unreported, t.leaving, t.lent = s.arrivals, 0, 0, false, false
	result := t.observe(origin{input, s.Name, source}, sample, s.tuning, &s.room)
	if s.recorder.keep != nil {
		s.fitRecorder()
		result.Record = s.recorder.observe(t, source, sample.Time, result.Incident)
	}
	return result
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

func (s *Streams) keyOf(input int, tags stream.Tags) streamKey {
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
	return streamKey{input, text.String()}
}

func (s *Streams) find(key streamKey, sample *stream.Sample) *tracked {
	t := s.streams[key]
	if t != nil {
		return t
	}
	source, _ := sample.Tags.Get(sourceTag)
	if t = s.seeds[streamKey{key.input, source}]; t != nil {
		delete(s.seeds, streamKey{key.input, source})
		s.room.used += streamSize(key) - streamSize(streamKey{key.input, source})
	} else if s.room.take(streamSize(key) + seriesSize("")) { // It is of no use without room for a series.
		s.room.used -= seriesSize("")
		t = &tracked{arrivedAt: s.arrivals}
	} else {
		return nil
	}
	s.streams[key] = t
	return t
}
