package gather

import (
	"maps"
	"slices"

	"bitflow.com/bitflow/libs/series/gauges"
	"bitflow.com/bitflow/libs/stream"
)

const (
	// maxFollowed bounds the series whose end an output looks out for. Past it, it starts afresh.
	maxFollowed = 1 << 20
	// maxAbsent does the same for those of one stream that are missing, as each sample goes through them.
	maxAbsent = 1 << 16
)

// Slice is some series of one host at one time.
type Slice struct {
	Tags stream.Tags
	// Time is in Unix nanoseconds.
	Time   int64
	Header *stream.Header
	// Values may be [Stale].
	Values []float64
}

// Scatterer is the reverse of a [Gatherer]: it says which series an output sends for a sample. The zero value is ready for use.
type Scatterer struct {
	streams  map[stream.Tags]*followed
	followed int
}

// followed is what is known of a stream, to tell when one of its series has ended.
type followed struct {
	tags   stream.Tags
	header *stream.Header
	last   int64
	// pace is the longest that the series of the header have lately been apart, or zero.
	pace   int64
	absent map[string]absence
}

// absence tells when a series was last there, and how long it usually takes to come again.
type absence struct{ last, pace int64 }

// Scatter returns the sample's series, those that stand for what detect has found, and stale markers for those that have ended.
func (s *Scatterer) Scatter(sample *stream.Sample, to []Slice) ([]Slice, error) {
	view, at := gauges.Of(sample), sample.Time.UnixNano()
	if len(view.Verdicts) > 0 {
		verdicts, err := sliceOf(stream.Tags{}, at, view.Verdicts)
		if err != nil {
			return to, err
		}
		to = append(to, verdicts)
	}
	if !view.Measured {
		return to, nil
	}
	f, ended := s.follow(view.Tags, at, sample.Header)
	to = append(to, Slice{f.tags, at, sample.Header, sample.Values})
	if len(ended) == 0 {
		return to, nil
	}
	markers, err := sliceOf(f.tags, at, ended)
	if err != nil {
		return to, err
	}
	return append(to, markers), nil
}

func sliceOf(tags stream.Tags, at int64, values map[string]float64) (Slice, error) {
	names := slices.Sorted(maps.Keys(values))
	header, err := stream.NewHeader(names...)
	slice := Slice{Tags: tags, Time: at, Header: header}
	for _, name := range names {
		slice.Values = append(slice.Values, values[name])
	}
	return slice, err
}

// follow returns the series that have missed their turn twice. Once would also be those that are only late.
func (s *Scatterer) follow(tags stream.Tags, at int64, header *stream.Header) (_ *followed, ended map[string]float64) {
	f := s.streams[tags]
	if f == nil {
		if s.streams == nil || s.followed > maxFollowed {
			s.streams, s.followed = map[stream.Tags]*followed{}, 0
		}
		f = &followed{tags: withoutSource(tags), header: header, last: at}
		s.streams[tags], s.followed = f, s.followed+16+len(tags.String())/8+header.Len()
	}
	if at <= f.last { // It is late, and says nothing of what the stream has now.
		for _, name := range f.absentAmong(header) {
			f.absent[name] = absence{max(at, f.absent[name].last), f.absent[name].pace}
		}
		return f, nil
	}
	s.followed -= f.header.Len() + len(f.absent)
	if f.header.Equal(header) {
		f.pace = max(at-f.last, f.pace-f.pace/8)
	} else {
		f.change(header, at)
	}
	f.header, f.last = header, at
	for name, a := range f.absent {
		if a.pace > 0 && at-a.last > a.pace+a.pace/2 {
			if ended == nil {
				ended = map[string]float64{}
			}
			ended[name] = Stale
			delete(f.absent, name)
		} else if a.pace == 0 && at-a.last > int64(forgetAfter) {
			delete(f.absent, name)
		}
	}
	s.followed += f.header.Len() + len(f.absent)
	return f, ended
}

func (f *followed) absentAmong(header *stream.Header) []string {
	if len(f.absent) == 0 {
		return nil
	}
	return slices.DeleteFunc(header.Metrics(), func(name string) bool { _, absent := f.absent[name]; return !absent })
}

// change follows a stream whose samples differ in their series, as when some are measured less often than others.
func (f *followed) change(header *stream.Header, at int64) {
	if f.absent == nil || len(f.absent) > maxAbsent {
		f.absent = map[string]absence{}
	}
	for _, name := range f.header.Metrics() {
		f.absent[name] = absence{f.last, f.pace}
	}
	f.pace = 0
	unknown := false
	for _, name := range header.Metrics() {
		a, known := f.absent[name]
		if known {
			f.pace = max(f.pace, at-a.last, a.pace-a.pace/8)
		}
		unknown = unknown || !known
		delete(f.absent, name)
	}
	if unknown { // A series that is new may be one that comes rarely.
		f.pace = 0
	}
}
