package rollout_test

import (
	"testing"
	"time"

	"bitflow.com/bitflow/libs/analysis/rollout"
)

func candidates() []rollout.Candidate {
	return []rollout.Candidate{
		{Name: "c", Since: now, Available: true},
		{Name: "d", Since: now.Add(-2 * time.Hour), Failures: 1},
		{Name: "b", Since: now, Available: true},
		{Name: "a", Since: now.Add(-time.Hour), Available: true},
	}
}

func spell(chosen []rollout.Candidate) (names string) {
	for _, candidate := range chosen {
		names += candidate.Name
	}
	return names
}

func TestTheOldestAreCreatedFirstAndTheRefusedLast(t *testing.T) {
	for count, want := range map[int]string{-1: "", 2: "ab", 9: "abcd"} {
		if got := spell(rollout.NextToCreate(candidates(), count)); got != want {
			t.Errorf("for %d, got %q, want %q", count, got, want)
		}
	}
}

func TestLowShardsAreCreatedFirst(t *testing.T) {
	if got := spell(rollout.NextToCreate([]rollout.Candidate{{Name: "a", Shard: 2}, {Name: "b", Shard: 1}, {Name: "c"}}, 2)); got != "cb" {
		t.Errorf("got %q, want cb", got)
	}
}

func TestTheYoungestAreReplacedFirstAndTheUnavailableForFree(t *testing.T) {
	for allowance, want := range map[int]string{-1: "d", 0: "d", 1: "bd", 9: "bcad"} {
		if got := spell(rollout.NextToReplace(candidates(), allowance)); got != want {
			t.Errorf("for %d, got %q, want %q", allowance, got, want)
		}
	}
}

func TestBackoffDoublesUpToItsMost(t *testing.T) {
	for failures, want := range map[int]time.Duration{0: time.Second, 1: time.Second, 4: 8 * time.Second, 7: time.Minute, 1000: time.Minute} {
		if got := rollout.Backoff(failures, time.Second, time.Minute); got != want {
			t.Errorf("after %d failures, got %s, want %s", failures, got, want)
		}
	}
}
