// Package window cuts streams into windows that do not overlap, by time or by count.
package window

import (
	"math"
	"time"

	"bitflow.com/bitflow/libs/stream"
)

// earliest is the first time that a sample can have.
var earliest = time.Unix(0, math.MinInt64).UTC()

// Size is either a length of time or a number of samples.
type Size struct {
	Length time.Duration
	Count  int
}

func (s Size) byTime() bool { return s.Length > 0 }

// startOf aligns windows to 1970, as Prometheus and Flink do. Time.Truncate would count from the year 1.
func (s Size) startOf(t time.Time) time.Time {
	if !s.byTime() {
		return t
	}
	into := time.Duration(t.UnixNano()) % s.Length
	if into < 0 {
		into += s.Length
	}
	return writable(t.Add(-into))
}

// writable moves a start that no stream could carry to the first time that one can.
func writable(start time.Time) time.Time {
	if start.Before(earliest) {
		return earliest
	}
	return start
}

// Content is what a window keeps of its samples, as a pointer to a type that encoding/gob can save.
type Content[T any] interface {
	*T
	// Add takes in a sample, unless that would make the content too large. Empty content takes any.
	Add(*stream.Sample) (fits bool)
	// Memory returns about how many bytes it takes. It is called for each sample.
	Memory() int
}

// Window is the samples of one stream from one start on.
type Window[T any] struct {
	Input   int
	Tags    map[string]string
	Start   time.Time
	Samples int
	Content T

	// Advanced is set if the stream came here from an earlier window, which has been passed on.
	Advanced bool
	// Stray is set if the samples did not follow on from the stream's open window, and wait beside it.
	Stray bool
	// Source is where the stream's last sample came from, if that is known. It is set only in a saved state.
	Source string
}
