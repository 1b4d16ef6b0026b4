package anomaly_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/stream"
)

func TestFinds(t *testing.T) {
	const start = 10 * day
	for name, tc := range map[string]struct {
		normal, odd series
		within      int
	}{
		"a spike":                           {steady, shifted(steady, 10), 1},
		"a dip":                             {steady, shifted(steady, -10), 1},
		"a shift within the noise":          {steady, shifted(steady, 1.5), 40},
		"more noise":                        {steady, func(_ int, noise float64) float64 { return 50 + 2*noise }, 60},
		"a frozen metric":                   {steady, constant(50), 40},
		"the first change of a constant":    {constant(0), constant(1), 1},
		"a jump within the daily range":     {daily, shifted(daily, 20), 1},
		"a spike after an absurd reading":   {during(steady, 1000, 1, constant(1e300)), shifted(steady, 100), 1},
		"a spike after an absurd start":     {during(steady, 0, 1, constant(1e300)), shifted(steady, 100), 1},
		"a spike after a gap":               {during(steady, 1000, 500, constant(math.NaN())), shifted(steady, 10), 1},
		"a spike after an infinity":         {during(steady, 1000, 1, constant(math.Inf(1))), shifted(steady, 10), 1},
		"a spike on top of a large offset":  {shifted(steady, 1e8), shifted(steady, 1e8+10), 1},
		"a spike in a metric of tiny units": {func(_ int, noise float64) float64 { return noise * 1e-20 }, constant(1e-19), 1},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(10) {
				if alarms, _ := newSource(seed, during(tc.normal, start, tc.within, tc.odd)).after(t, start, tc.within); len(alarms) == 0 {
					t.Errorf("seed %d: no alarm", seed)
				}
			}
		})
	}
}

// Each of these stays within the usual range, and makes no unusual jump.
func TestFindsABrokenCycle(t *testing.T) {
	for name, tc := range map[string]struct {
		normal, odd   series
		start, within int
	}{
		"a wave that stops in the middle": {daily, steady, 10 * day, 24},
		"a wave of half the height":       {daily, func(i int, noise float64) float64 { return (daily(i, 0)+50)/2 + noise }, 10 * day, 36},
		"a working day that never begins": {office, shifted(steady, -30), 3*week + 2*day, 11 * hour},
		"work on a Sunday":                {office, func(i int, noise float64) float64 { return office(i+day, noise) }, 3*week + 6*day, 11 * hour},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(10) {
				if alarms, _ := newSource(seed, during(tc.normal, tc.start, tc.within, tc.odd)).after(t, tc.start, tc.within); len(alarms) == 0 {
					t.Errorf("seed %d: no alarm", seed)
				}
			}
		})
	}
}

func TestFindsASeriesThatPartsFromItsPeers(t *testing.T) {
	const start = 2000
	load := make([]float64, start+3)
	for i, random := 0, newRandom(9); i < len(load); i++ {
		load[i] = 10 * random.NormFloat64()
	}
	follower := func(i int, noise float64) float64 { return 100 + load[i] + noise/2 }
	parting := during(follower, start, 3, shifted(follower, 12))
	if _, incidents := newSource(1, follower, follower, parting, follower).after(t, start, 3); len(incidents) != 1 || incidents[0].Series[0].Name != "m2" {
		t.Errorf("among its peers: %+v", incidents)
	}
	if alarms, _ := newSource(1, parting).after(t, start, 3); len(alarms) > 0 {
		t.Errorf("it stands out alone, at %v, so this test shows nothing", alarms)
	}
}

func TestFindsManySeriesThatAreEachALittleOff(t *testing.T) {
	const start = 2000
	dipping := during(func(_ int, noise float64) float64 { return 50 + max(-2, min(noise, 2)) }, start, 1, constant(50-2.1))
	quiet := during(steady, start, 1, constant(50-4.2))
	if alarms, _ := newSource(1, slices.Repeat([]series{quiet}, 20)...).after(t, start, 1); len(alarms) == 0 {
		t.Error("no alarm")
	}
	if alarms, _ := newSource(1, append(slices.Repeat([]series{dipping}, 19), quiet)...).after(t, start, 1); len(alarms) > 0 {
		t.Error("one such series is an alarm, so this test shows nothing")
	}
}

func TestACounterIsJudgedByItsRate(t *testing.T) {
	const start = 1000
	_, incidents := newSource(1, counting(during(steady, start, 5, shifted(steady, 50)))).after(t, start, 100)
	if len(incidents) != 1 || incidents[0].opened != start || incidents[0].closed == 0 {
		t.Fatalf("a surge gave %+v", incidents)
	}
	if s := incidents[0].Series[0]; math.Abs(s.Value*300-100) > 5 || s.Low*300 < 35 || s.High*300 > 65 {
		t.Errorf("the surge is told as %+v, want it by the second", s)
	}
	restarted := during(counting(steady), start, 100, counting(steady))
	if alarms, _ := newSource(1, restarted).after(t, start, 100); len(alarms) > 0 {
		t.Errorf("a reset gave alarms at %v", alarms)
	}
}

func TestGaugesThatRarelyChangeHideNoSpike(t *testing.T) {
	const start = 300
	all := []series{during(func(_ int, noise float64) float64 { return 20 + 3*noise }, start, 1, constant(100))}
	for gauge := range 100 {
		all = append(all, func(i int, _ float64) float64 { return 5e11 + 4096*float64((i+7*gauge)/150%2) })
	}
	for seed := range uint64(10) {
		source := newSource(seed, all...)
		source.interval = 15 * time.Second
		if alarms, incidents := source.after(t, 0, start+1); !slices.Equal(alarms, []int{start}) || incidents[0].Count != 1 {
			t.Errorf("seed %d: alarms at %v", seed, alarms)
		}
	}
}

func TestACycleThatResumesAfterAGapIsNoIncident(t *testing.T) {
	for _, days := range []int{1, 2, 10} {
		source, streams, gap := newSource(1, daily), newStreams(), days*day+2*hour
		source.run(t, streams, 0, gap)
		if alarms, _ := source.run(t, streams, gap+6*hour, gap+12*hour); len(alarms) > 0 {
			t.Errorf("after %d days: alarms at %v", days, alarms)
		}
	}
}

func TestScoresRankOrdinarySamples(t *testing.T) {
	var scores []float64
	for _, value := range []float64{50.5, 51.5, 53, 55, 60} {
		source, streams := newSource(1, during(steady, 1000, 1, constant(value))), newStreams()
		source.run(t, streams, 0, 1000)
		scores = append(scores, streams.Observe(0, source.sample(1000)).Score)
	}
	if scores[0] <= 0 || !slices.IsSorted(scores) || len(slices.Compact(slices.Clone(scores))) < len(scores) {
		t.Errorf("the scores are %v", scores)
	}
}

func TestSeriesAreKnownByName(t *testing.T) {
	source, streams := newSource(1, steady, shifted(steady, 1000)), newStreams()
	source.run(t, streams, 0, 500)
	sample := &stream.Sample{Time: timeOf(500), Header: headerOf("new", "m1", "m0"), Values: []float64{1e6, 1050, 50}}
	if got := streams.Observe(0, sample); got.Anomaly {
		t.Errorf("a new order and a new series gave %+v", got)
	}
	sample = &stream.Sample{Time: timeOf(501), Header: headerOf("m1", "m0"), Values: []float64{1050, 1050}}
	if got := streams.Observe(0, sample); got.Metric != "m0" {
		t.Errorf("a spike in one series gave %+v", got)
	}
}

func TestTheExpectedRangeHoldsWhatIsNormal(t *testing.T) {
	source, streams := newSource(1, daily, constant(7), counting(steady)), newStreams()
	for row := range 10 * day {
		result := streams.Observe(0, source.sample(row))
		for column, span := range []float64{15, 2, 15.0 / 300} {
			value, low, high := result.Judged(column)
			if early := row < 32; early && !math.IsNaN(low) || row > 50 && math.IsNaN(low) || row > 5*day && (high-low > span || result.Incident == nil && (value < low || value > high)) {
				t.Fatalf("row %d: %v was expected from %v to %v", row, value, low, high)
			}
		}
	}
}
