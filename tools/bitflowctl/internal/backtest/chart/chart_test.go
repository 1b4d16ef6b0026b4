package chart

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/google/go-cmp/cmp"

	"bitflow.com/bitflow/libs/anomaly/trace"
)

var start = time.Date(2026, 3, 28, 12, 0, 0, 0, time.UTC)

func minute(n int) time.Time { return start.Add(time.Duration(n) * time.Minute) }

func point(value, low, high float64) trace.Point {
	return trace.Point{Value: value, Low: low, High: high}
}

func labels(ticks []Tick) string {
	var all []string
	for _, tick := range ticks {
		all = append(all, tick.Label)
	}
	return strings.Join(all, ", ")
}

func TestThinningKeepsExtremesAndGaps(t *testing.T) {
	series := trace.New(100)
	for i := range 100_000 {
		value := map[int]float64{31_000: 50, 77_000: -50}[i]
		if i >= 50_000 && i < 60_000 {
			value = math.NaN()
		}
		series.Add(minute(i).UnixMicro(), point(value, -1, 1))
	}
	plot := Frame{From: start, To: minute(100_000)}.Series(series)
	if len(series.Buckets()) > 100 || len(series.Buckets()) < 40 {
		t.Errorf("%d buckets", len(series.Buckets()))
	}
	if got := labels(plot.Values); got != "-50, 0, 50" {
		t.Errorf("the axis is %s", got)
	}
	if strings.Count(plot.Line, "M") != 2 || strings.Count(plot.Band, "M") != 2 || !strings.Contains(plot.Line, "M600 500") {
		t.Errorf("want two stretches, the second from 60%%:\n%s\n%s", plot.Line, plot.Band)
	}
}

func TestPaths(t *testing.T) {
	nan := math.NaN()
	series := trace.New(100)
	for _, p := range []struct {
		minute int
		trace.Point
	}{
		{0, point(0, nan, nan)}, {1, point(2, 1, 3)},
		{1_000_000, point(9, 1, 3)}, // a wrong clock
		{2, point(4, 1, 3)},
		{0, point(9, 1, 3)}, // late
		{3, point(math.Inf(1), 1, 3)}, {8, point(1, nan, nan)},
	} {
		series.Add(minute(p.minute).UnixMicro(), p.Point)
	}
	plot := Frame{From: start, To: minute(8)}.Series(series)
	want := []string{"M0 1000l125 -500l125 -500h0M1000 750h0", "M125 250l125 0l0 500l-125 0z"}
	if diff := cmp.Diff(want, []string{plot.Line, plot.Band}); diff != "" {
		t.Error(diff)
	}
}

func TestValueLabels(t *testing.T) {
	for _, c := range []struct {
		low, high float64
		want      string
	}{
		{0, 1, "0, 0.5, 1.0"},
		{0.31, 0.68, "0.3, 0.4, 0.5, 0.6, 0.7"},
		{-3, 70, "-20, 0, 20, 40, 60, 80"},
		{0, 1.7e9, "0, 0.5G, 1.0G, 1.5G, 2.0G"},
		{500e9, 500.004e9, "500.000G, 500.001G, 500.002G, 500.003G, 500.004G"},
		{0, 3e-7, "0, 1e-07, 2e-07, 3e-07"},
		{0, 0, "-1.0, -0.5, 0, 0.5, 1.0"},
		{100, 100, "90, 95, 100, 105, 110"},
		{-math.MaxFloat64, math.MaxFloat64, "-1e+300, -5e+299, 0, 5e+299, 1e+300"},
	} {
		if got := labels(newAxis(c.low, c.high).ticks()); got != c.want {
			t.Errorf("%g to %g: got %s, want %s", c.low, c.high, got, c.want)
		}
	}
}

func TestTimeLabels(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		length time.Duration
		zone   *time.Location
		want   string
	}{
		{0, time.UTC, "12:00:00"},
		{100 * time.Second, time.UTC, "12:00:00, 12:00:30, 12:01:00, 12:01:30"},
		{day, berlin, "18:00, Mar 29, 06:00, 12:00"}, // Summer time begins that night.
		{30 * day, time.UTC, "Mar 30, Apr 6, Apr 13, Apr 20, Apr 27"},
	} {
		t.Run(fmt.Sprint(c.length), func(t *testing.T) {
			if got := labels(Frame{From: start, To: start.Add(c.length), Zone: c.zone}.Times(6)); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}
