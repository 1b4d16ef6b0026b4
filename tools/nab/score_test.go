package nab_test

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/nab"
	"bitflow.com/bitflow/tools/shareddata"
)

func TestJudge(t *testing.T) {
	windows := []nab.Window{{First: 400, Last: 499}, {First: 800, Last: 899}}
	for name, tc := range map[string]struct {
		alarms []int
		want   float64
	}{
		"silence misses every window":          {nil, -2},
		"the earliest alarms score in full":    {[]int{400, 450, 800}, 2},
		"an alarm while learning is free":      {[]int{149}, -2},
		"a false alarm costs 0.11":             {[]int{150}, -2.11},
		"one just after a window costs less":   {[]int{509}, -2.027},
		"half way through a window gives 0.86": {[]int{450, 800}, 1.86},
	} {
		if got := nab.Judge(tc.alarms, windows, 1000).Points; math.Abs(got-tc.want) > 0.001 {
			t.Errorf("%s: got %.3f, want %.3f", name, got, tc.want)
		}
	}
}

// windowedGaussian is the simplest of the benchmark's detectors, for series shorter than its window
// and at its published threshold of 1: a value whose tail probability is lost in rounding to twelve digits.
func windowedGaussian() func(*stream.Sample) bool {
	var count, mean, squares float64
	return func(s *stream.Sample) bool {
		distance := s.Values[0] - mean
		deviation := cmp.Or(math.Sqrt(squares/count), 1e-6)
		alarm := count > 0 && math.Erfc(math.Abs(distance)/deviation/math.Sqrt2)/2 < 5e-13
		count++
		mean += distance / count
		squares += distance * (s.Values[0] - mean)
		return alarm
	}
}

func TestTheScorerGivesThePublishedPoints(t *testing.T) {
	corpus, err := nab.Load(filepath.Dir(shareddata.Path(t, "nab")))
	if err != nil {
		t.Fatal(err)
	}
	corpus = slices.DeleteFunc(corpus, func(s nab.Series) bool { return s.Published == nil })
	if len(corpus) == 0 {
		t.Fatal("no series has published points")
	}
	for _, series := range corpus {
		got, want := series.Judge(windowedGaussian()).Points, series.Published["windowedGaussian"]
		if math.Abs(got-want) > 1e-9 {
			t.Errorf("%s: got %.9f, want %.9f", series.Name, got, want)
		}
	}
}
