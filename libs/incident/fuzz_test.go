package incident_test

import (
	"strings"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/incident"
	"bitflow.com/bitflow/libs/stream"
)

func FuzzParse(f *testing.F) {
	var seed strings.Builder
	sample, err := (&incident.Incident{ID: "a", State: incident.Opened, Count: 1, Start: time.Unix(1, 0), Series: []incident.Series{{Name: "load{cpu=0}"}}}).Sample()
	if err == nil {
		sample.Time = time.Unix(0, 0)
		err = stream.NewWriter(&seed, stream.CSV).Write(sample)
	}
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed.String())
	f.Fuzz(func(t *testing.T, text string) {
		var sample stream.Sample
		if stream.NewReader(strings.NewReader(text)).Read(&sample) != nil {
			return
		}
		if parsed, err := incident.Parse(&sample); err == nil && parsed != nil && 3*len(parsed.Series) > len(sample.Values) {
			t.Errorf("%d values give %d series", len(sample.Values), len(parsed.Series))
		}
	})
}
