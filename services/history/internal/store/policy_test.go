package store

import (
	"testing"
	"time"
)

func TestNextCompaction(t *testing.T) {
	const o, c, s = open, closed, sealed
	for name, test := range map[string]struct {
		states []state
		bytes  []int64
		hour   int
		want   []int64
	}{
		"closed logs come first, and together":  {[]state{s, s, c, c, o}, []int64{1, 1, 1, 1, 1}, 99, []int64{2, 3}},
		"a log that is too large goes alone":    {[]state{c, c}, []int64{200, 1}, 2, []int64{0}},
		"a few wait for more":                   {[]state{s, s, s, o}, []int64{1, 1, 1, 1}, 4, nil},
		"a large one is left out":               {[]state{s, s, s, s, s}, []int64{50, 2, 2, 2, 2}, 5, []int64{1, 2, 3, 4}},
		"those that can take no more are one":   {[]state{s, s, s, s}, []int64{99, 80, 2, 30}, 4, []int64{1, 2}},
		"those whose stretch has ended are one": {[]state{s, s}, []int64{50, 1}, 11, []int64{0, 1}},
	} {
		var segments []segment
		for i, state := range test.states {
			from := epoch.Add(time.Duration(i) * time.Hour)
			segments = append(segments, segment{ID: int64(i), State: state, Bytes: test.bytes[i], From: from, Until: from.Add(time.Hour)})
		}
		var got []int64
		for _, s := range nextCompaction(segments, limits{100, 10 * time.Hour}, epoch.Add(time.Duration(test.hour)*time.Hour)) {
			got = append(got, s.ID)
		}
		same(t, name, got, test.want)
	}
}
