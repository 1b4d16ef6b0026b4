package anomaly_test

import (
	"path/filepath"
	"testing"

	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/asd"
	"bitflow.com/bitflow/tools/nab"
	"bitflow.com/bitflow/tools/shareddata"
)

func TestFindsTheAnomaliesOfNAB(t *testing.T) {
	corpus, err := nab.Load(filepath.Dir(shareddata.Path(t, "nab-more")))
	if err != nil {
		t.Fatal(err)
	}
	var total nab.Tally
	for _, series := range corpus {
		streams := newStreams()
		total = total.Plus(series.Judge(func(s *stream.Sample) bool { return streams.Observe(0, s).Anomaly }))
	}
	if total.Score() < 76 {
		t.Errorf("the score is %.1f: %+v", total.Score(), total)
	}
}

func TestFindsAndBlamesTheIncidentsOfApplicationServers(t *testing.T) {
	servers, err := asd.Load(filepath.Dir(shareddata.Path(t, "asd")))
	if err != nil {
		t.Fatal(err)
	}
	var total asd.Tally
	for _, server := range servers {
		streams := newStreams()
		total = total.Plus(server.Judge(server.Alarms(func(s *stream.Sample) string { return streams.Observe(0, s).Metric })))
	}
	if total.F1() < 0.65 || 10*total.Blamed < 9*total.Found {
		t.Errorf("F1 is %.2f: %+v", total.F1(), total)
	}
}
