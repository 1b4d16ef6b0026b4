package anomaly_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

var noiseScale = flag.Int("noise-scale", 1, "`factor` by which the test on noise gets more streams")

// shapes make series in which nothing ever happens. Common is a cause that all series of a source share.
var shapes = map[string]func(r *rand.Rand, common *float64, interval time.Duration) series{
	"Gaussian":    stateless(func(r *rand.Rand) float64 { return 50 + r.NormFloat64() }),
	"uniform":     stateless((*rand.Rand).Float64),
	"exponential": stateless((*rand.Rand).ExpFloat64),
	"log-normal":  stateless(func(r *rand.Rand) float64 { return math.Exp(r.NormFloat64()) }),
	"Pareto":      stateless(func(r *rand.Rand) float64 { return math.Exp(r.ExpFloat64() / 2) }),
	"Student": stateless(func(r *rand.Rand) float64 {
		return r.NormFloat64() / math.Hypot(math.Hypot(r.NormFloat64(), r.NormFloat64()), r.NormFloat64())
	}),
	"Poisson": stateless(func(r *rand.Rand) (events float64) {
		for at := r.ExpFloat64(); at < 2; at += r.ExpFloat64() {
			events++
		}
		return events
	}),
	"sparse": stateless(func(r *rand.Rand) float64 { return float64(r.IntN(20)/19) * r.ExpFloat64() }),
	"blips":  stateless(func(r *rand.Rand) float64 { return float64(r.IntN(100) / 99) }),
	"autoregressive": func(r *rand.Rand, _ *float64, _ time.Duration) series {
		value := 2 * r.NormFloat64()
		return func(_ int, noise float64) float64 { value = 0.9*value + noise; return 50 + value }
	},
	"random walk": func(*rand.Rand, *float64, time.Duration) series { return shifted(counting(shifted(steady, -50)), 1000) },
	"counter": func(r *rand.Rand, _ *float64, _ time.Duration) series {
		return counting(func(int, float64) float64 { return math.Round(10 * r.ExpFloat64()) })
	},
	"rarely changing": func(r *rand.Rand, _ *float64, _ time.Duration) series {
		return shifted(counting(func(_ int, noise float64) float64 { return float64(r.IntN(100)/99) * math.Round(100*noise) }), 1e6)
	},
	"daily": func(r *rand.Rand, _ *float64, interval time.Duration) series {
		phase := r.Float64()
		return func(i int, noise float64) float64 {
			return 50 + 20*math.Sin(2*math.Pi*(phase+float64(i)*interval.Hours()/24)) + noise
		}
	},
	"correlated": func(r *rand.Rand, common *float64, _ time.Duration) series {
		weight := 3 * r.Float64()
		return func(_ int, noise float64) float64 { return 50 + weight**common + noise }
	},
}

func stateless(draw func(*rand.Rand) float64) func(*rand.Rand, *float64, time.Duration) series {
	return func(r *rand.Rand, _ *float64, _ time.Duration) series {
		return func(int, float64) float64 { return draw(r) }
	}
}

type noiseCase struct {
	series, streams, rows int
	interval              time.Duration
	sensitivity           string
}

func (c noiseCase) alarms(t *testing.T, shape string) (count int) {
	for seed := range uint64(c.streams) {
		random, common := rand.New(rand.NewPCG(seed, 1)), 0.0
		all := make([]series, c.series)
		for i := range all {
			all[i] = shapes[shape](random, &common, c.interval)
		}
		source, streams := newSource(seed, all...), newStreams("--sensitivity", c.sensitivity)
		source.interval = c.interval
		for row := range c.rows {
			common = 0.7*common + random.NormFloat64()
			alarms, _ := source.run(t, streams, row, row+1)
			count += len(alarms)
		}
	}
	return count
}

func (c noiseCase) promised() float64 {
	perWeek := map[string]float64{"low": 0.1, "normal": 1, "high": 10}[c.sensitivity]
	return float64(c.streams*c.rows) * min(1e-4, perWeek*min(1e-4, c.interval.Hours()/24/7))
}

// tolerated is the count that is exceeded once in a thousand runs, if the rate is just as promised.
func tolerated(promised float64) (count int) {
	for logChance, below := -promised, 0.0; ; count++ {
		if below += math.Exp(logChance); below > 0.999 {
			return count
		}
		logChance += math.Log(promised / float64(count+1))
	}
}

func TestNoiseRaisesNoMoreAlarmsThanPromised(t *testing.T) {
	if testing.Short() {
		t.Skip("takes several seconds")
	}
	for _, c := range []noiseCase{
		{1, 1024, 120, time.Minute, "normal"},
		{1, 100, 1000, time.Minute, "normal"},
		{1, 10, 10_000, 5 * time.Minute, "normal"},
		{1, 10, 10_000, 5 * time.Minute, "low"},
		{1, 10, 10_000, 5 * time.Minute, "high"},
		{5, 4, 10_000, 5 * time.Minute, "high"},
		{1, 4, 30_000, 15 * time.Second, "normal"},
		{5, 10, 5000, 5 * time.Minute, "normal"},
		{44, 2, 4000, time.Minute, "normal"},
		{500, 10, 130, time.Minute, "normal"},
		{5000, 1, 100, time.Minute, "normal"},
	} {
		c.streams *= *noiseScale
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			counts, total := map[string]int{}, 0
			for shape := range shapes {
				counts[shape] = c.alarms(t, shape)
				if total += counts[shape]; counts[shape] > tolerated(c.promised()) {
					t.Errorf("%s: %d alarms", shape, counts[shape])
				}
			}
			if all := c.promised() * float64(len(shapes)); total > max(int(all), tolerated(all/2)) {
				t.Errorf("%d alarms in all", total)
			}
			t.Logf("%.2f are promised for each shape, and there are %v", c.promised(), counts)
		})
	}
}
