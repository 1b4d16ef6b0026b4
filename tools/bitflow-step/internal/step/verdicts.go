package step

import (
	"fmt"
	"math"

	"bitflow.com/bitflow/libs/anomaly"
	"bitflow.com/bitflow/libs/incident"
	"bitflow.com/bitflow/libs/stream"
)

// verdicts adds a detector's verdict to samples, in place of an earlier detector's.
type verdicts struct {
	// layouts spares interleaved streams a new header for each sample. It is emptied when it holds maxLayoutColumns.
	layouts map[*stream.Header]*layout
	columns int
}

const maxLayoutColumns = 1 << 15

type layout struct {
	header *stream.Header
	kept   []int // the input's columns
}

// add leaves out what the sample has no room for, and says so with an error.
func (v *verdicts) add(s *stream.Sample, result *anomaly.Result, explain bool) error {
	l, err := v.layoutFor(s.Header)
	if err != nil {
		return fmt.Errorf("add the score: %w", err)
	}
	for i, column := range l.kept {
		s.Values[i] = s.Values[column]
	}
	flag := 0.0
	if result.Anomaly {
		flag = 1
	}
	s.Header = l.header
	s.Values = append(s.Values[:len(l.kept)], math.Round(result.Score*1e4)/1e4, flag) // Further digits only clutter CSV.

	if explain && result.Anomaly {
		tags := s.Tags.With(incident.MetricTag, result.Metric)
		if err := checkTags(tags); err != nil {
			return err
		}
		s.Tags = tags
	}
	return nil
}

func (v *verdicts) layoutFor(in *stream.Header) (_ *layout, err error) {
	if l := v.layouts[in]; l != nil {
		return l, nil
	}
	l := new(layout)
	var names []string
	for column, name := range in.Metrics() {
		if name != incident.ScoreMetric && name != incident.AnomalyMetric {
			names, l.kept = append(names, name), append(l.kept, column)
		}
	}
	if l.header, err = stream.NewHeader(append(names, incident.ScoreMetric, incident.AnomalyMetric)...); err != nil {
		return nil, err
	}
	if v.layouts == nil || v.columns > maxLayoutColumns {
		v.layouts, v.columns = map[*stream.Header]*layout{}, 0
	}
	v.layouts[in], v.columns = l, v.columns+l.header.Len()
	return l, nil
}

func checkTags(tags stream.Tags) error {
	if size := len(tags.String()); size > stream.MaxTagsSize {
		return fmt.Errorf("the tags would take %d bytes, and %d are allowed", size, stream.MaxTagsSize)
	}
	return nil
}
