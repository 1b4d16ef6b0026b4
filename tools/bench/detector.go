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

// detection scores the anomaly flag.
func detection(_ context.Context, r *report) error {
	corpus, err := nab.Load(filepath.Join(testbin.Root(), "..", "shared", "data"))
	if errors.Is(err, fs.ErrNotExist) {
		r.note("The detector was not scored: %v", err)
		return nil
	} else if err != nil {
		return err
	}
	var total nab.Tally
	for _, series := range corpus {
		streams := anomaly.NewStreams(new(anomaly.Tuning))
		total = total.Plus(series.Judge(func(s *stream.Sample) bool { return streams.Observe(0, s).Anomaly }))
	}
	r.compare("detector-on-nab", "NAB score", atLeast(1), []float64{total.Score()}, []float64{76})
	return nil
}
