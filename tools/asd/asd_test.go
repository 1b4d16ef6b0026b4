package asd_test

import (
	"testing"

	"bitflow.com/bitflow/tools/asd"
)

func TestJudge(t *testing.T) {
	server := asd.Server{JudgedFrom: 100, Incidents: []asd.Incident{{200, 210, []string{"a"}}, {300, 300, []string{"a", "b"}}}}
	for name, tc := range map[string]struct {
		alarms []asd.Alarm
		want   asd.Tally
		f1     float64
	}{
		"an alarm while learning is free":     {[]asd.Alarm{{99, "a"}}, asd.Tally{Incidents: 2}, 0},
		"the first alarm decides the blame":   {[]asd.Alarm{{200, "b"}, {201, "a"}, {300, "b"}}, asd.Tally{Incidents: 2, Found: 2, Blamed: 1}, 1},
		"two rows late is found, three isn't": {[]asd.Alarm{{212, "a"}, {303, "a"}}, asd.Tally{Incidents: 2, Found: 1, Blamed: 1, FalseAlarms: 1}, 0.5},
		"one row early is false":              {[]asd.Alarm{{199, "a"}}, asd.Tally{Incidents: 2, FalseAlarms: 1}, 0},
	} {
		if got := server.Judge(tc.alarms); got != tc.want || got.F1() != tc.f1 {
			t.Errorf("%s: got %+v with F1 %v, want %+v with %v", name, got, got.F1(), tc.want, tc.f1)
		}
	}
}
