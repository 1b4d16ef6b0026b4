package storage

import (
	"time"

	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/spec"
)

// sight is what bears on one record.
type sight struct {
	// step is nil if it does not exist, and pod if the assignment has none.
	step *spec.Step
	pod  *podstate.Pod
	// upstream is the other steps of the record's lineage that exist.
	upstream []*spec.Step
	assigned bool
}

// fate is what becomes of a record.
type fate int

const (
	// inUse is mounted, or is about to be.
	inUse fate = iota
	// undecided may only seem unused: a step that it follows from is invalid, suspended or being deleted.
	undecided
	// retained is unused, and its retention is not over.
	retained
	expired
)

// verdict is a record's fate, and what it should say.
type verdict struct {
	fate       fate
	retention  time.Duration
	unassigned time.Time
}

func (v verdict) end() time.Time { return v.unassigned.Add(v.retention) }

func judge(r *record, seen sight, now time.Time) verdict {
	v := verdict{retention: r.retention, unassigned: r.unassigned}
	// The record carries the step's latest retention, for when the step is gone.
	if seen.step != nil && !seen.step.Held() && seen.step.Spec.Checkpoint != nil {
		v.retention = seen.step.Retention
	}
	switch {
	case seen.assigned && r.servesStep(seen.step), seen.pod != nil && seen.pod.CheckpointClaim == r.claim:
		v.fate, v.unassigned = inUse, time.Time{}
	case seen.paused():
		v.fate = undecided
	case r.unassigned.IsZero():
		// Even without a retention the time is stored first, so that a new pod has something to take back.
		v.fate, v.unassigned = retained, now
	case now.Before(v.end()):
		v.fate = retained
	default:
		v.fate = expired
	}
	return v
}

func (s sight) paused() bool {
	for _, step := range append([]*spec.Step{s.step}, s.upstream...) {
		if step != nil && (step.Held() || step.Spec.Suspend) {
			return true
		}
	}
	return false
}
