package store

import (
	"math"
	"slices"
)

// A sorter takes blocks in the order of their first times, and passes on one value for each time, in order.
// If too many blocks overlap, it leaves the later times to another pass.
type sorter struct {
	out *thinner
	// taken is the time that this pass is about.
	taken span
	// limit is about the most points that it holds.
	limit int

	times, arrivals []int64
	values          []float64
	// mixed is set if the times do not rise.
	mixed bool
	// left is how many points the last release kept back.
	left int
}

func (s *sorter) add(times []int64, values []float64, arrival int64) {
	// Sorting for every one of many blocks that overlap would take quadratic time.
	if !s.mixed || len(s.times) > 2*s.left {
		s.release(times[0])
	}
	if keep := s.limit / 2; s.left > keep {
		s.taken.Last = s.times[keep] - 1
		s.times, s.values, s.arrivals, s.left = s.times[:keep], s.values[:keep], s.arrivals[:keep], keep
	}
	from, to := cut(times, s.taken)
	if from >= to {
		return
	}
	times, values = times[from:to], values[from:to]
	s.mixed = s.mixed || len(s.times) > 0 && times[0] <= s.times[len(s.times)-1]
	s.times, s.values = append(s.times, times...), append(s.values, values...)
	s.arrivals = slices.Grow(s.arrivals, len(times))
	for range times {
		s.arrivals = append(s.arrivals, arrival)
	}
}

// endPass gives the time that is left for the next, up to last.
func (s *sorter) endPass(last int64) span {
	s.release(math.MaxInt64)
	if s.taken == noTime || s.taken.Last == last {
		s.taken = noTime
	} else {
		s.taken = span{s.taken.Last + 1, last}
	}
	return s.taken
}

// release passes on the points before a time.
func (s *sorter) release(before int64) {
	if s.mixed {
		order := byTime(s.times, s.arrivals)
		s.times, s.values, s.arrivals, s.mixed = pick(s.times, order), pick(s.values, order), pick(s.arrivals, order), false
	}
	count, _ := slices.BinarySearch(s.times, before)
	s.out.add(s.times[:count], s.values[:count])
	s.times, s.values, s.arrivals = without(s.times, count), without(s.values, count), without(s.arrivals, count)
	s.left = len(s.times)
}

// without drops the first elements, and keeps the buffer if none are left.
func without[T any](all []T, count int) []T {
	if count == len(all) {
		return all[:0]
	}
	return all[count:]
}

func pick[T any](all []T, order []int) []T {
	picked := make([]T, len(order))
	for i, at := range order {
		picked[i] = all[at]
	}
	return picked
}
