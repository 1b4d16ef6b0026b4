package step

import (
	"fmt"
	"math"
	"slices"

	"k8s.io/utils/lru"

	"bitflow.com/bitflow/libs/anomaly"
	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/stream"
)

// verdictMetrics are what Detect adds to a sample.
var verdictMetrics = []string{"anomaly_score", "anomaly"}

// maxStreams bounds the memory of Detect. The stream that has been silent longest makes room.
const maxStreams = 1024

// Detect adds an anomaly score and an anomaly flag to each sample.
type Detect struct {
	streams *lru.Cache // of *scoredStream by streamKey
}

// streamKey leaves out the address in a source list: a source that moves is still the same, and keeps its model.
type streamKey struct {
	input  int
	source string // the tag
}

// NewDetect returns a Detect that has learned nothing yet.
func NewDetect() *Detect {
	return &Detect{streams: lru.New(maxStreams)}
}

// Process implements [Processor].
func (d *Detect) Process(from endpoint.Origin, s *stream.Sample, emit endpoint.Emit) error {
	source, _ := s.Tags.Get(sourceTag)
	key := streamKey{from.Input, source}
	scored, ok := d.streams.Get(key)
	if !ok {
		scored = new(scoredStream)
		d.streams.Add(key, scored)
	}
	if err := scored.(*scoredStream).score(s); err != nil {
		return err
	}
	return emit(s)
}

type scoredStream struct {
	detector anomaly.Detector
	in, out  *stream.Header
	metrics  []string // of in, without the verdict of an earlier detector
	columns  []int    // of metrics in in
}

func (c *scoredStream) score(s *stream.Sample) error {
	if !s.Header.Equal(c.in) {
		if err := c.changeHeader(s.Header); err != nil {
			return err
		}
	}
	for i, column := range c.columns {
		s.Values[i] = s.Values[column]
	}
	s.Values = s.Values[:len(c.columns)]

	result := c.detector.Observe(s.Time, c.metrics, s.Values)
	flag := 0.0
	if result.Anomaly {
		flag = 1
	}
	s.Header = c.out
	s.Values = append(s.Values, math.Round(result.Score*1e4)/1e4, flag) // Further digits only clutter CSV.
	return nil
}

func (c *scoredStream) changeHeader(in *stream.Header) (err error) {
	c.in, c.metrics, c.columns = in, nil, nil
	for column, name := range in.Metrics() {
		if !slices.Contains(verdictMetrics, name) {
			c.metrics, c.columns = append(c.metrics, name), append(c.columns, column)
		}
	}
	if c.out, err = stream.NewHeader(slices.Concat(c.metrics, verdictMetrics)...); err != nil {
		return fmt.Errorf("add the anomaly metrics: %w", err)
	}
	return nil
}
