package anomaly_test

import (
	"slices"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/incident"
)

// marked leaves out the slight incidents that noise gives now and then.
func marked(incidents []found) []found {
	return slices.DeleteFunc(incidents, func(f found) bool {
		return f.Series[0].Value > f.Series[0].Low-5 && f.Series[0].Value < f.Series[0].High+5
	})
}

func TestAnOutageIsOneIncidentEachTimeAndHasNoEcho(t *testing.T) {
	const first, second = 3*week + 2*day + 10*hour, 5*week + 3*day + 13*hour
	for name, tc := range map[string]struct {
		normal series
		length int
	}{
		"half an hour of a daily cycle": {daily, hour / 2},
		"two hours of a daily cycle":    {daily, 2 * hour},
		"two hours of a working day":    {office, 2 * hour},
		"two hours of a steady series":  {steady, 2 * hour},
	} {
		t.Run(name, func(t *testing.T) {
			source := newSource(1, during(during(tc.normal, first, tc.length, constant(0)), second, tc.length, constant(0)))
			alarms, incidents := source.after(t, first, 4*week)
			if len(alarms) > 4 {
				t.Errorf("alarms at %v", alarms)
			}
			if incidents = marked(incidents); len(incidents) != 2 {
				t.Fatalf("got %+v", incidents)
			}
			for i, start := range []int{first, second} {
				if got, end := incidents[i], start+tc.length; got.opened != start || got.closed < end || got.closed > end+hour {
					t.Errorf("open from row %d to %d, want from %d to soon after %d", got.opened, got.closed, start, end)
				}
			}
			if incidents[0].ID == incidents[1].ID {
				t.Error("both have the same id")
			}
		})
	}
}

func TestTheScoreStaysUpThroughASecondOutage(t *testing.T) {
	const interval, length = 15 * time.Second, 2 * 240
	source, streams := newSource(1, during(during(steady, 3000, length, constant(0)), 6000, length, constant(0))), newStreams()
	source.interval = interval
	source.run(t, streams, 0, 6000)
	for row := 6000; row < 6000+length; row++ {
		if score := streams.Observe(0, source.sample(row)).Score; score < 0.5 {
			t.Fatalf("row %d has the score %v", row, score)
		}
	}
}

func TestALastingShiftSettlesAndItsEndIsNoIncident(t *testing.T) {
	const start = 1000
	alarms, incidents := newSource(1, during(steady, start, day, shifted(steady, 20))).after(t, start, 2*day)
	if !slices.Equal(alarms, []int{start}) || incidents[0].closed < start+3*hour || incidents[0].closed > start+4*hour {
		t.Errorf("alarms at %v, and %+v", alarms, incidents)
	}
}

func TestANightlyJobBecomesFamiliar(t *testing.T) {
	nightly := func(i int, noise float64) float64 {
		return during(steady, i/day*day+2*hour+i/day%3, 4, shifted(steady, 40))(i, noise)
	}
	_, incidents := newSource(1, during(nightly, 0, week, steady)).after(t, week, 3*week)
	if incidents = marked(incidents); len(incidents) != 2 {
		t.Errorf("got %+v, want the first two nights", incidents)
	}
}

func TestAnIncidentTakesInTheSeriesThatFollow(t *testing.T) {
	const start = 1000
	source := newSource(1, steady, during(steady, start+20, 10, shifted(steady, 900)), during(steady, start, 30, shifted(steady, 30)))
	source.tags = source.tags.With("host", "db-1")
	alarms, incidents := source.after(t, start, 100)
	if len(incidents) != 1 || !slices.Equal(alarms, []int{start, start + 20}) {
		t.Fatalf("alarms at %v, and %+v", alarms, incidents)
	}
	got := incidents[0]
	if got.Count != 2 || got.Series[0].Name != "m2" || got.Series[1].Name != "m1" || got.Tags != source.tags || !got.Start.Equal(timeOf(start)) {
		t.Errorf("got %+v", got.Incident)
	}
	if s := got.Series[1]; s.Value < 940 || s.Low < 35 || s.Low > 48 || s.High < 52 || s.High > 65 {
		t.Errorf("the second series is %+v", s)
	}
}

func TestAFlatSeriesIsNotBlamedForComingBack(t *testing.T) {
	_, incidents := newSource(1, during(constant(0.5), 60, 8, constant(0.7))).after(t, 0, 200)
	if len(incidents) != 1 || incidents[0].Series[0].Value != 0.7 || incidents[0].closed > 75 {
		t.Errorf("got %+v", incidents)
	}
}

func TestTheIncidentOfASilentSourceIsRepeatedAndThenClosed(t *testing.T) {
	source, streams := newSource(1, during(steady, 1000, 10, constant(0))), newStreams()
	source.interval = time.Second
	_, incidents := source.run(t, streams, 0, 1005)
	var states []incident.State
	for range 3600 {
		for _, due := range streams.Wait(time.Second) {
			if states = append(states, due.State); due.ID != incidents[0].ID {
				t.Fatalf("got %+v", due)
			}
		}
	}
	if want := append(slices.Repeat([]incident.State{incident.Ongoing}, 20), incident.Closed); !slices.Equal(states, want) {
		t.Errorf("got %v", states)
	}
}
