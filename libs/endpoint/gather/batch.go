package gather

import (
	"errors"
	"fmt"
	"math"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/value"

	"bitflow.com/bitflow/libs/series"
	"bitflow.com/bitflow/libs/stream"
)

// A request can stand for far more than its size, as by naming one long label again and again. These bound what it unfolds to.
const (
	// MaxPoints is the most points in a request, rejected ones included.
	MaxPoints = 500_000
	// MaxLabelBytes is the most that the name and labels of a series, or those of a host, take together.
	MaxLabelBytes = 16 << 10
	maxNewNames   = 64 << 20
)

// ErrTooLarge is the cause of refusing a request for its size.
var ErrTooLarge = errors.New("the request is too large")

// ErrLongLabels is the cause of rejecting the points of a series or a host for its labels.
var ErrLongLabels = fmt.Errorf("the labels of a series take more than %d bytes", MaxLabelBytes)

// Stale is the value that ends a series.
var Stale = math.Float64frombits(value.StaleNaN)

// IsStale reports whether a value is that one, and no other NaN.
func IsStale(v float64) bool { return value.IsStaleNaN(v) }

// Series is what a sender says of a series, apart from its host.
type Series struct {
	// Name is that of its metric in a sample.
	Name string
	// Delta is set if each point holds only what was counted since the one before.
	Delta bool

	base, countName string
	typed           bool
	role            series.Role
}

// NewSeries describes a series whose family is of the given type, which may be unknown. It may change the labels.
func NewSeries(base string, labels map[string]string, kind model.MetricType) *Series {
	// Whatever the type: a series must not change its name when that becomes known.
	role := series.RoleIn(model.MetricTypeHistogram, base)
	if role == series.Bucket {
		series.Respell(labels, model.BucketLabel)
	}
	series.Respell(labels, model.QuantileLabel)
	return &Series{
		Name: series.Name(base, labels), base: base, countName: series.CountName(base, labels),
		typed: kind != model.MetricTypeUnknown, role: series.RoleIn(kind, base),
	}
}

// Size is roughly the memory that the description takes.
func (s *Series) Size() int { return 96 + len(s.Name) + len(s.base) + len(s.countName) }

// Point is a value of a series.
type Point struct {
	Host   stream.Tags
	Series *Series
	Reading
	// Follows is set if the sender counts this point and the one before as one, as with the buckets of an OTLP histogram.
	Follows bool
}

// Reading is a value, its time, and since when it has been counted, or zero. Times are Unix nanoseconds.
type Reading struct {
	Time, Start int64
	Value       float64
}

func (r Reading) stale() bool { return IsStale(r.Value) }

// Rejection tells of points that were not taken, and that it is of no use to send again.
type Rejection struct {
	Count int
	// Cause is that of the first.
	Cause error
}

// Reject notes more points.
func (r *Rejection) Reject(count int, cause error) {
	if count > 0 && r.Cause == nil {
		r.Cause = cause
	}
	r.Count += count
}

// Batch is the content of a request. It is decoded whole before any of it is gathered, so that a broken one has no effect.
type Batch struct {
	Points []Point
	// Types are those of metric families, for the series that came or will come without one.
	Types map[string]model.MetricType
	Rejection

	newNames int
}

// Reset empties the batch for the next request.
func (b *Batch) Reset() {
	const keep = 32 << 10 // One large request should not leave its memory behind.
	if cap(b.Points) > keep {
		b.Points = nil
	}
	*b = Batch{Points: b.Points[:0]}
}

// Named notes the memory that a decoder has taken for the names of this batch.
func (b *Batch) Named(size int) { b.newNames += size }

// Check returns an error once the batch is past its limits. A decoder calls it as it goes.
func (b *Batch) Check() error {
	switch {
	case len(b.Points)+len(b.Types)+b.Count > MaxPoints:
		return fmt.Errorf("%w: it has more than %d points", ErrTooLarge, MaxPoints)
	case b.newNames > maxNewNames:
		return fmt.Errorf("%w: its series' names take more than %d MiB", ErrTooLarge, maxNewNames>>20)
	}
	return nil
}
