package rollout

import (
	"cmp"
	"slices"
	"time"
)

// Candidate is a pod that waits for its turn to be created or replaced.
type Candidate struct {
	Name string
	// Since is when its assignment began or, for a replacement, when the pod was created.
	Since time.Time
	Shard int32
	// Failures counts the attempts that were refused.
	Failures  int
	Available bool
}

// NextToCreate picks that many candidates, oldest first. Those that were refused go last, so that
// one pod which cannot be created does not hold up the others. Low shards go first, as they stay when a step shrinks.
func NextToCreate(candidates []Candidate, count int) []Candidate {
	slices.SortFunc(candidates, func(a, b Candidate) int {
		return cmp.Or(cmp.Compare(a.Failures, b.Failures), a.Since.Compare(b.Since), cmp.Compare(a.Shard, b.Shard), cmp.Compare(a.Name, b.Name))
	})
	return candidates[:min(max(count, 0), len(candidates))]
}

// NextToReplace picks the outdated pods that may be replaced now, given how many more may be
// unavailable. Those that are unavailable already cost nothing, which is how undoing a bad edit
// gets a halted rollout going. Of the others the youngest go first, as they have learned least.
func NextToReplace(candidates []Candidate, allowance int) []Candidate {
	slices.SortFunc(candidates, func(a, b Candidate) int {
		return cmp.Or(b.Since.Compare(a.Since), cmp.Compare(a.Name, b.Name))
	})
	var chosen []Candidate
	for _, candidate := range candidates {
		if candidate.Available {
			if allowance <= 0 {
				continue
			}
			allowance--
		}
		chosen = append(chosen, candidate)
	}
	return chosen
}

// Backoff returns the wait after that many failures in a row: first, doubling up to most.
func Backoff(failures int, first, most time.Duration) time.Duration {
	return min(first<<min(max(failures-1, 0), 20), most)
}
