package anomaly_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/anomaly"
)

// series gives the value of row i, where noise is standard normal.
type series func(i int, noise float64) float64

func newRandom(seed uint64) *rand.Rand {
	return rand.New(rand.NewPCG(seed, 0))
}

// Rows are five minutes apart.
const day, week = 288, 7 * 288

func timeOf(row int) time.Time {
	return time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(row) * 5 * time.Minute)
}

// alarmsIn returns the anomalous rows, and checks every score on the way.
func alarmsIn(t *testing.T, seed uint64, rows int, value series) (alarms []int) {
	t.Helper()
	random := newRandom(seed)
	var detector anomaly.Detector
	for i := range rows {
		result := detector.Observe(timeOf(i), []string{"a"}, []float64{value(i, random.NormFloat64())})
		if inRange := result.Score >= 0 && result.Score <= 1; !inRange || result.Anomaly && result.Score < 0.5 {
			t.Fatalf("row %d: %+v", i, result)
		}
		if result.Anomaly {
			alarms = append(alarms, i)
		}
	}
	return alarms
}

func steady(_ int, noise float64) float64 { return 50 + noise }

func daily(i int, noise float64) float64 { return 50 + 30*math.Sin(2*math.Pi*float64(i)/day) + noise }

// office is busy from nine to five on working days.
func office(i int, noise float64) float64 {
	if hour := i % day / 12; hour >= 9 && hour < 17 && i%week < 5*day {
		return 80 + 2*noise
	}
	return 20 + noise
}

func constant(value float64) series { return func(int, float64) float64 { return value } }

func shifted(base series, by float64) series {
	return func(i int, noise float64) float64 { return base(i, noise) + by }
}

// during is odd for length rows from start on, and otherwise normal.
func during(normal series, start, length int, odd series) series {
	return func(i int, noise float64) float64 {
		if i >= start && i < start+length {
			return odd(i, noise)
		}
		return normal(i, noise)
	}
}

func TestFinds(t *testing.T) {
	const start = 2880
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
		"a cycle that stays at its low":     {daily, shifted(steady, -28), 300},
		"a spike after an absurd reading":   {during(steady, 1000, 1, constant(1e300)), shifted(steady, 100), 1},
		"a spike after a gap":               {during(steady, 1000, 500, constant(math.NaN())), shifted(steady, 10), 1},
		"a spike after an infinity":         {during(steady, 1000, 1, constant(math.Inf(1))), shifted(steady, 10), 1},
		"a spike on top of a large offset":  {shifted(steady, 1e8), shifted(steady, 1e8+10), 1},
		"a spike in a metric of tiny units": {func(_ int, noise float64) float64 { return noise * 1e-20 }, constant(1e-19), 1},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(10) {
				alarms := alarmsIn(t, seed, start+tc.within, during(tc.normal, start, tc.within, tc.odd))
				if len(alarms) == 0 || slices.Max(alarms) < start {
					t.Errorf("seed %d: alarms at %v, want one from row %d on", seed, alarms, start)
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
		"a working day that never begins": {office, shifted(steady, -30), 3*week + 2*day, 11 * 12},
		"work on a Sunday":                {office, func(i int, noise float64) float64 { return office(i+day, noise) }, 3*week + 6*day, 11 * 12},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(10) {
				alarms := alarmsIn(t, seed, tc.start+tc.within, during(tc.normal, tc.start, tc.within, tc.odd))
				if len(alarms) == 0 || slices.Max(alarms) < tc.start {
					t.Errorf("seed %d: alarms at %v, want one from row %d on", seed, alarms, tc.start)
				}
			}
		})
	}
}

// With a clock that stands still no hour ends, so the difference is what the cycles add.
func TestCyclesAddNothingToAMetricWithoutOne(t *testing.T) {
	walk := 0.0
	for name, value := range map[string]series{
		"noise":         steady,
		"a heavy tail":  func(_ int, noise float64) float64 { return math.Exp(noise) },
		"a random walk": func(_ int, noise float64) float64 { walk += noise; return walk },
	} {
		for seed := range uint64(10) {
			random := newRandom(seed)
			var timed, timeless anomaly.Detector
			for i := range 5 * week {
				metrics, values := []string{"a"}, []float64{value(i, random.NormFloat64())}
				if got, want := timed.Observe(timeOf(i), metrics, values), timeless.Observe(timeOf(0), metrics, values); got.Anomaly != want.Anomaly {
					t.Fatalf("%s, seed %d, row %d: got %+v, want %+v", name, seed, i, got, want)
				}
			}
		}
	}
}

func TestStaysQuietOn(t *testing.T) {
	const rows, seeds = 10000, 5
	for name, tc := range map[string]struct {
		value series
		most  int // per run, on average; eight views at a chance of 1e-4 explain about 8
	}{
		"a constant":       {constant(0.1), 0},
		"missing values":   {constant(math.NaN()), 0},
		"a counter":        {func(i int, _ float64) float64 { return float64(i) }, 0},
		"the largest size": {func(i int, _ float64) float64 { return math.MaxFloat64 * float64(i%2*2-1) }, 0},
		"noise":            {steady, 10},
		"a daily cycle":    {daily, 10},
		"a weekly cycle":   {office, 10},
		"a cycle with gaps": {func(i int, noise float64) float64 {
			return during(daily, i/1000*1000, 17, constant(math.NaN()))(i, noise)
		}, 10},
		"a heavy tail": {func(_ int, noise float64) float64 { return math.Exp(noise) }, 10},
	} {
		t.Run(name, func(t *testing.T) {
			alarms := 0
			for seed := range uint64(seeds) {
				alarms += len(alarmsIn(t, seed, rows, tc.value))
			}
			t.Logf("%.1f alarms in %d rows", float64(alarms)/seeds, rows)
			if alarms > tc.most*seeds {
				t.Errorf("want at most %d", tc.most)
			}
		})
	}
}

func TestALastingShiftIsOneAnomaly(t *testing.T) {
	alarms := alarmsIn(t, 1, 1300, during(steady, 1000, 300, shifted(steady, 20)))
	if alarms = slices.DeleteFunc(alarms, func(row int) bool { return row < 1000 }); !slices.Equal(alarms, []int{1000}) {
		t.Errorf("alarms at %v, want only the start of the shift", alarms)
	}
}

func TestAnOldAnomalyIsForgotten(t *testing.T) {
	spike := shifted(steady, 10)
	if alarms := alarmsIn(t, 1, 10001, during(during(steady, 500, 1, spike), 10000, 1, spike)); !slices.Contains(alarms, 10000) {
		t.Errorf("alarms at %v, want one at 10000", alarms)
	}
}

func TestScoresRankSamplesFromTheStart(t *testing.T) {
	scoreOf := func(fourth float64) (score float64) {
		var detector anomaly.Detector
		for _, value := range []float64{10, 12, 11, fourth} {
			score = detector.Observe(timeOf(0), []string{"a"}, []float64{value}).Score
		}
		return score
	}
	if usual, odd := scoreOf(11.5), scoreOf(14); usual <= 0 || usual >= odd {
		t.Errorf("scores are %v for a usual value and %v for an odd one", usual, odd)
	}
}

func TestMetricsAreKnownByName(t *testing.T) {
	var detector anomaly.Detector
	for i := range 200 {
		detector.Observe(timeOf(0), []string{"small", "large"}, []float64{float64(i % 2), float64(1000 + i%2)})
	}
	if got := detector.Observe(timeOf(0), []string{"new", "large", "small"}, []float64{1e6, 1000, 0}); got.Anomaly {
		t.Errorf("a new order and a new metric gave %+v", got)
	}
	if got := detector.Observe(timeOf(0), []string{"large", "small"}, []float64{1001, 1000}); !got.Anomaly {
		t.Errorf("a spike in one metric gave %+v", got)
	}
}

func TestMemoryIsBoundedWhenNamesKeepChanging(t *testing.T) {
	names := make([]string, 8192)
	for i := range names {
		names[i] = strconv.Itoa(i)
	}
	var detector anomaly.Detector
	// The first half is the warm-up run, and fills the detector.
	allocations := testing.AllocsPerRun(1, func() {
		for range 4096 {
			detector.Observe(timeOf(0), names[:1], []float64{1})
			names = names[1:]
		}
	})
	if allocations > 0 {
		t.Errorf("a full detector made %v allocations", allocations)
	}
}
