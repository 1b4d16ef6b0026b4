package anomaly_test

import (
	"path/filepath"
	"testing"

	"bitflow.com/bitflow/libs/anomaly"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/nab"
	"bitflow.com/bitflow/tools/shareddata"
)

func TestBeatsRelativeEntropyOnRealServerMetrics(t *testing.T) {
	corpus, err := nab.Load(filepath.Dir(shareddata.Path(t, "nab")))
	if err != nil {
		t.Fatal(err)
	}
	var ours, theirs nab.Tally
	for _, series := range corpus {
		var detector anomaly.Detector
		tally := series.Judge(func(s *stream.Sample) bool { return detector.Observe(s.Time, s.Header.Metrics(), s.Values).Anomaly })
		t.Logf("%-40s %+v", series.Name, tally)
		ours = ours.Plus(tally)
		theirs = theirs.Plus(nab.Tally{Points: series.Published["relativeEntropy"], Windows: tally.Windows})
	}
	if better := ours.Score() > theirs.Score(); !better {
		t.Errorf("the score is %.1f, want more than %.1f", ours.Score(), theirs.Score())
	}
}
