package main

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"bitflow.com/bitflow/libs/anomaly"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/nab"
	"bitflow.com/bitflow/tools/testbin"
)

// detection scores the anomaly flag, beside the published results on the same series.
func detection(_ context.Context, r *report) error {
	corpus, err := nab.Load(filepath.Join(testbin.Root(), "..", "shared", "data"))
	if errors.Is(err, fs.ErrNotExist) {
		r.note("The detector was not scored: %v", err)
		return nil
	} else if err != nil {
		return err
	}
	var total nab.Tally
	published := map[string]float64{}
	for _, series := range corpus {
		var detector anomaly.Detector
		total = total.Plus(series.Judge(func(s *stream.Sample) bool {
			return detector.Observe(s.Time, s.Header.Metrics(), s.Values).Anomaly
		}))
		for name, points := range series.Published {
			published[name] += points
		}
	}
	compare := func(row, peer string, goal target) {
		theirs := nab.Tally{Points: published[peer], Windows: total.Windows}
		r.compare(row, "NAB score", goal, []float64{total.Score()}, []float64{theirs.Score()})
	}
	compare("detector-vs-relative-entropy", "relativeEntropy", atLeast(1))
	compare("detector-vs-numenta-htm", "numenta", target{})
	r.note("The detector found %d of %d anomalies in %d series, with %d false alarms in %d samples.",
		total.Found, total.Windows, len(corpus), total.FalseAlarms, total.Rows)
	return nil
}
