// Package stream reads and writes Bitflow's two stream formats, CSV and binary, and also JSON lines and
// InfluxDB's line protocol.
//
// A stream is a sequence of samples. Each has a time, tags, and one value for
// every metric of its header, and the header may change from one sample to the
// next. Whatever a [Writer] accepts, a [Reader] gives back unchanged, but for what line protocol cannot carry.
package stream

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

// Sizes that a Reader and a Writer refuse to exceed, so that no peer can make a step grow without bound.
// A sample within them fits CSV and binary.
const (
	// MaxHeaderSize is the most bytes that the metric names of a header take, with one separator each.
	MaxHeaderSize = 32 << 20
	// MaxMetrics is the most metrics in a header.
	MaxMetrics = 1_000_000
	// MaxTagsSize is the most bytes in a sample's tags, as [Tags.String] gives them.
	MaxTagsSize = 1 << 20
	// MaxLineSize is the most bytes in a CSV line, without the line end.
	MaxLineSize = MaxHeaderSize + MaxTagsSize
)

// maxFields is the most columns of a CSV header, or lines of a binary one.
const maxFields = 2 + MaxMetrics

// Format is an encoding of a stream.
type Format int

// The formats.
const (
	CSV Format = iota + 1
	Binary
	// JSON is one object on each line.
	JSON
	// Influx is InfluxDB's line protocol. It has no empty tags, no NaN and no infinities, so those are left out.
	Influx
)

// String returns the format's name.
func (f Format) String() string {
	switch f {
	case CSV:
		return "CSV"
	case Binary:
		return "binary"
	case JSON:
		return "JSON"
	case Influx:
		return "line protocol"
	default:
		return fmt.Sprintf("Format(%d)", int(f))
	}
}

// The fixed words of the formats.
const (
	binaryMagic = "timB"
	timeField   = "time"
	tagsField   = "tags"
	sampleMark  = 'X'
	timeLayout  = "2006-01-02 15:04:05.999999999"
)

// Sample is a set of metric values at one time.
type Sample struct {
	// Time lies between the years 1678 and 2262, the range of Unix nanoseconds.
	Time time.Time
	Tags Tags
	// Header names the values.
	Header *Header
	// Values has one entry for each metric of Header. NaN and the infinities are values like any other.
	Values []float64
}

// Clone returns a copy that stays as it is when s is read into again.
func (s *Sample) Clone() Sample {
	clone := *s
	clone.Values = slices.Clone(s.Values)
	return clone
}

// Check returns why no stream can hold s, or nil.
func (s *Sample) Check() (err error) {
	switch {
	case s.Header == nil:
		err = errors.New("it has no header")
	case len(s.Values) != s.Header.Len():
		err = fmt.Errorf("it has %d values for %d metrics", len(s.Values), s.Header.Len())
	case len(s.Tags.text) > MaxTagsSize:
		err = errTagsTooLong
	default:
		err = checkTime(s.Time)
	}
	if err != nil {
		return fmt.Errorf("invalid sample: %w", err)
	}
	return nil
}

var (
	earliestTime = time.Unix(0, math.MinInt64)
	latestTime   = time.Unix(0, math.MaxInt64)
)

func checkTime(t time.Time) error {
	if t.Before(earliestTime) || t.After(latestTime) {
		return fmt.Errorf("time %s is outside the years 1678 to 2262", t.UTC().Format(timeLayout))
	}
	return nil
}
