package step

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"bitflow.com/bitflow/libs/anomaly"
	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflow-step/internal/state"
)

// verdictMetrics are what Detect adds to a sample.
var verdictMetrics = []string{"anomaly_score", "anomaly"}

const (
	// maxStreams bounds the memory of Detect. The stream that has been silent longest makes room.
	maxStreams  = 1024
	detectState = "detect/1"
)

type detect struct {
	rt      *sdk.Runtime
	streams *simplelru.LRU[streamKey, *scoredStream]
	// Beyond a bound, scores are zero, which would pass for a healthy system.
	crowded, wide rate.Sometimes
}

// streamKey leaves out the address in a source list: a source that moves is still the same, and keeps its model.
type streamKey struct {
	Input  int
	Source string // the tag
}

// Detect adds an anomaly score and an anomaly flag to each sample.
func Detect(rt *sdk.Runtime) (sdk.Step, error) {
	streams, err := simplelru.NewLRU[streamKey, *scoredStream](maxStreams, nil)
	return &detect{rt: rt, streams: streams, crowded: rate.Sometimes{Interval: time.Hour}, wide: rate.Sometimes{Interval: time.Hour}}, err
}

func (d *detect) Process(from sdk.Source, s *stream.Sample) error {
	source, _ := s.Tags.Get(sourceTag)
	key := streamKey{from.Input, source}
	scored, ok := d.streams.Get(key)
	if !ok {
		scored = &scoredStream{detector: new(anomaly.Detector)}
		if evicted := d.streams.Add(key, scored); evicted {
			d.crowded.Do(func() {
				d.rt.Log().Warn("Too many streams: forgetting the model of the one that was silent longest", zap.Int("most", maxStreams))
			})
		}
	}
	if err := scored.score(s); err != nil {
		return err
	}
	if len(scored.metrics) > anomaly.MaxMetrics {
		d.wide.Do(func() {
			d.rt.Log().Warn("Too many metrics: some are not scored", zap.String("source", from.Name), zap.Int("most", anomaly.MaxMetrics))
		})
	}
	return d.rt.Emit(s)
}

type savedStream struct {
	Key      streamKey
	Detector *anomaly.Detector
}

func (d *detect) Save() ([]byte, error) {
	var saved []savedStream
	for _, key := range d.streams.Keys() {
		scored, _ := d.streams.Peek(key)
		saved = append(saved, savedStream{key, scored.detector})
	}
	return state.Encode(detectState, saved)
}

func (d *detect) Restore(encoded []byte) error {
	var saved []savedStream
	if err := state.Decode(detectState, encoded, &saved); err != nil {
		return err
	}
	for _, s := range saved {
		d.streams.Add(s.Key, &scoredStream{detector: s.Detector})
	}
	return nil
}

type scoredStream struct {
	detector *anomaly.Detector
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
