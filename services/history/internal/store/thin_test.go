package store

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

func thin(times []int64, values []float64, width int) *pb.Trace {
	t := newThinner(span{times[0], times[len(times)-1]}, width)
	t.add(times, values)
	return t.trace()
}

// Each character is a second: x has a value, ? has NaN, and a dot has no sample. In a result, | is a gap.
func TestGaps(t *testing.T) {
	for text, want := range map[string]string{
		"xxxx.xxxx": "xxxxxxxx", "xxxx..xxxx": "xxxx|xxxx", "x.......x": "xx", "xx......x": "xx|x", "xx....xx....xx": "xx|xx|xx",
		"xxxx?xxxx": "xxxx|xxxx", "x?x": "x|x", "?x?x?x?x?": "xxxx", "x?x?x?????x?x?x": "xxx|xxx", "???": "",
		"xxxxxxxxxx...x...x...x...x...x...x...x...x": "xxxxxxxxxxxxxxxxxx",
	} {
		var times []int64
		var values []float64
		for i, c := range text {
			if c != '.' {
				times, values = append(times, int64(i)*second), append(values, map[rune]float64{'?': math.NaN()}[c])
			}
		}
		got := ""
		for _, v := range thin(times, values, 100).GetValues() {
			got += map[bool]string{true: "|", false: "x"}[math.IsNaN(v)]
		}
		same(t, text, got, want)
	}
}

func TestASorterGivesEachTimeOnceWithinItsLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const limit, rows = 6, 8
		blocks := rapid.SliceOfN(rapid.SliceOfNDistinct(rapid.Int64Range(0, 60), 1, rows, rapid.ID), 1, 30).Draw(t, "blocks")
		for _, times := range blocks {
			slices.Sort(times)
		}
		slices.SortStableFunc(blocks, func(a, b []int64) int { return int(a[0] - b[0]) })
		arrivals, want := rapid.Permutation(counting("", 0, len(blocks)).Values).Draw(t, "arrivals"), map[float64]float64{}
		s := sorter{out: newThinner(span{5, 50}, 100), taken: span{5, 50}, limit: limit}
		for left := s.taken; left != noTime; left = s.endPass(50) {
			for i, times := range blocks {
				s.add(times, slices.Repeat(arrivals[i:i+1], len(times)), int64(arrivals[i]))
				if len(s.times) > limit+rows {
					t.Fatalf("it holds %d points", len(s.times))
				}
				for _, time := range times {
					if at := float64(time) / 1000; time >= 5 && time <= 50 {
						want[at] = max(want[at], arrivals[i])
					}
				}
			}
		}
		trace := s.out.trace()
		for i, v := range trace.Values {
			if latest, due := want[trace.Times[i]]; !math.IsNaN(v) && (!due || v != latest) {
				t.Fatalf("got %v, and want %v", trace, want)
			} else if !math.IsNaN(v) {
				delete(want, trace.Times[i])
			}
		}
		if len(want) > 0 || !slices.IsSorted(trace.Times) {
			t.Fatalf("%v lacks %v, or is out of order", trace, want)
		}
	})
}

func TestThinningKeepsExtremesAndNeitherMakesNorHidesAGap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values, width := rapid.SliceOfN(rapid.Float64(), 1, 700).Draw(t, "values"), rapid.IntRange(1, 50).Draw(t, "width")
		values = slices.Repeat(values, rapid.IntRange(1, 40).Draw(t, "repeats"))
		every := rapid.IntRange(20, 300).Draw(t, "samples between gaps")
		times, partAt := make([]int64, len(values)), map[float64]int{}
		for i := range times {
			times[i] = int64(i+i/every*2) * second
			partAt[float64(times[i]/1000)] = i / every
		}
		trace := thin(times, values, width)
		var shown []float64
		for i, last := 0, -1; i < len(trace.Values); i++ {
			if math.IsNaN(trace.Values[i]) {
				continue
			}
			if marked := i-last > 1; last >= 0 && marked != (partAt[trace.Times[i]] != partAt[trace.Times[last]]) {
				t.Fatalf("between %v and %v, a gap is marked: %v", trace.Times[last], trace.Times[i], marked)
			}
			shown, last = append(shown, trace.Values[i]), i
		}
		if len(shown) > 2*width || slices.Min(shown) != slices.Min(values) || slices.Max(shown) != slices.Max(values) || !slices.IsSorted(trace.Times) {
			t.Fatalf("it shows %v at %v", shown, trace.Times)
		}
	})
}
