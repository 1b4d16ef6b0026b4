package incident_test

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"bitflow.com/bitflow/libs/incident"
	"bitflow.com/bitflow/libs/stream"
)

func TestAnIncidentPassesThroughAStream(t *testing.T) {
	start := time.Date(2026, 1, 2, 3, 4, 5, 678e6, time.UTC)
	want := &incident.Incident{
		ID: "a1", State: incident.Ongoing, Start: start, Time: start.Add(time.Minute), Tags: stream.Tags{}.With("host", "db-1"),
		Score: 0.75, Anomaly: true, Count: 30,
		Series: []incident.Series{{"cpu{core=0 mode=user}", 1, 0, 0.2}, {"free space_value", 1, 5, 6}},
	}
	sample, err := want.Sample()
	if err != nil {
		t.Fatal(err)
	}
	var wire bytes.Buffer
	writer := stream.NewWriter(&wire, stream.CSV)
	if err := writer.Write(sample); err != nil {
		t.Fatal(err)
	}
	var read stream.Sample
	if err := stream.NewReader(&wire).Read(&read); err != nil {
		t.Fatal(err)
	}
	got, err := incident.Parse(&read)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}

	read.Tags = want.Tags
	if _, err := incident.Parse(&read); !errors.Is(err, incident.ErrNone) {
		t.Errorf("a sample without an incident's tags gave %v", err)
	}
}

func TestASeriesReadsAsASentence(t *testing.T) {
	for want, s := range map[string]incident.Series{
		`cpu{mode="user"} was 0.988, where 0 to 0.123 was expected`:     {"cpu{mode=user}", 0.98765, 0, 0.12345},
		`up was 0, where 1 was expected`:                                {"up", 0, 1, 1},
		`free was 499900000000, where 500000000000 was expected`:        {"free", 4.999e11, 5e11, 5e11},
		`written was 1070000000, where 0.0000123 to 41000 was expected`: {"written", 1 << 30, 1.234e-5, 40960},
	} {
		if got := s.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
