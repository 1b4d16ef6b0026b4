package replay

import (
	"slices"
	"testing"
	"time"
)

func TestWhenSamplesAreDue(t *testing.T) {
	for name, tc := range map[string]struct {
		speed          float64
		recorded, want []float64 // in seconds
	}{
		"twice as fast":                   {2, []float64{100, 102, 102, 110}, []float64{0, 1, 1, 5}},
		"full speed":                      {FullSpeed, []float64{100, 200}, []float64{0, 0}},
		"centuries, slowly":               {0.5, []float64{-9e9, 9e9}, []float64{0, longestWait.Seconds()}},
		"two sources whose clocks differ": {1, []float64{100, 95, 101, 96, 102}, []float64{0, 0, 1, 1, 2}},
		"a second file of the same hour":  {1, []float64{0, 3600, 0, 10}, []float64{0, 3600, 3600, 3610}},
	} {
		clock := pace{speed: tc.speed}
		var first time.Time
		var got []float64
		for _, seconds := range tc.recorded {
			due := clock.schedule(time.Unix(int64(seconds), 0))
			if first.IsZero() {
				first = due
			}
			got = append(got, due.Sub(first).Seconds())
		}
		if !slices.Equal(got, tc.want) {
			t.Errorf("%s: due after %v seconds, want %v", name, got, tc.want)
		}
	}
}
