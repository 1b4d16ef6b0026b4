// Package rollout decides when an analysis pod and its outputs are created, replaced or deleted, and
// what its step reports about that.
package rollout

import (
	"fmt"
	"time"

	"bitflow.com/bitflow/libs/analysis/installation"
	"bitflow.com/bitflow/libs/analysis/match"
	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/render"
	"bitflow.com/bitflow/libs/analysis/settings"
	"bitflow.com/bitflow/libs/analysis/spec"
	"bitflow.com/bitflow/libs/operator/podhealth"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// State is where one pod name stands.
type State int

// The states. Those from Blocked on have a pod that the step desires.
const (
	// Vacant has no pod, and needs none.
	Vacant State = iota
	// Going is terminating, and will not be replaced.
	Going
	// Surplus has to be deleted.
	Surplus
	// Unassigned has lost its assignment, and has to be marked with the time, to linger.
	Unassigned
	// Lingering is marked, and its time is not up.
	Lingering
	// Orphaned is left alone until a step of its name is back.
	Orphaned

	// Blocked has no pod, and cannot have one yet.
	Blocked
	// Missing has to be created.
	Missing
	// Leaving is terminating, and will be replaced.
	Leaving
	// Ended has failed or finished, and has to be replaced.
	Ended
	// Outdated was made from other inputs, and has to be replaced in its turn.
	Outdated
	// Held is left as it is, because its inputs are invalid or unknown.
	Held
	// Current is as it should be.
	Current
)

// Desired reports whether the step should have this pod.
func (s State) Desired() bool { return s >= Blocked }

// Why a desired pod does not exist, or is not replaced.
const (
	ReasonWaitingForSource = "WaitingForSource"
	ReasonInvalidSource    = "InvalidSource"
	ReasonTooDeep          = "PipelineTooDeep"
	ReasonUnsafeValue      = "UnsafeValue"
	ReasonMaxPods          = "MaxPodsReached"
	ReasonRefused          = "CreationRefused"
	ReasonNameTaken        = "NameTaken"
)

// IsObstacle reports whether a reason lies with one pod's source, so that Judge gives it. The others are the leader's to know.
func IsObstacle(reason string) bool {
	return reason == ReasonWaitingForSource || reason == ReasonInvalidSource || reason == ReasonTooDeep || reason == ReasonUnsafeValue
}

// Verdict is the judgement of one pod name.
type Verdict struct {
	State State
	// Cause is the input that has changed since the pod was made, if any.
	Cause render.Cause
	// Available is set for a pod that a rollout can count on.
	Available bool
	Trouble   podstate.Trouble
	// Crash is set for a while after one, whether or not the pod is Ready again.
	Crash podstate.Trouble
	// Due is when time alone changes the verdict, if ever.
	Due time.Time
}

// Step is what all the pods of a step are judged by.
type Step struct {
	// Spec is nil if the step does not exist. Renderer is nil then, and while it is held.
	Spec     *spec.Step
	Renderer *render.Renderer
}

// NewStep prepares to judge the pods of a step, which may be nil.
func NewStep(step *spec.Step, given *installation.Installation, current settings.Settings) Step {
	if step == nil || step.Held() {
		return Step{Spec: step}
	}
	return Step{step, render.New(step, given, current)}
}

// Judge compares an assignment with its pod. Either may be nil.
func Judge(step Step, assignment *pb.Assignment, pod *podstate.Pod, now time.Time) Verdict {
	// An invalid source keeps the pod that it has, but is owed none: it must not keep its step from being Ready.
	wanted := assignment != nil && step.Renderer != nil && !step.Spec.Spec.Suspend && assignment.GetHold() != pb.Hold_HOLD_SOURCE_INVALID
	switch {
	case pod == nil && !wanted:
		return Verdict{State: Vacant}
	case pod == nil:
		if trouble := obstacle(step, assignment); trouble.Reason != "" {
			return Verdict{State: Blocked, Trouble: trouble}
		}
		return Verdict{State: Missing}
	case pod.Terminating() && wanted:
		if trouble := obstacle(step, assignment); trouble.Reason != "" {
			return Verdict{State: Blocked, Trouble: trouble}
		}
		return Verdict{State: Leaving}
	case pod.Terminating():
		return Verdict{State: Going}
	case step.Spec == nil && pod.Orphan:
		return Verdict{State: Orphaned}
	case step.Spec == nil:
		return Verdict{State: Surplus}
	case step.Spec.Held():
		return Verdict{State: Held, Available: pod.Ready()}
	case step.Spec.Spec.Suspend, pod.StepUID != "" && pod.StepUID != step.Spec.UID:
		return Verdict{State: Surplus}
	case assignment == nil:
		return judgeUnassigned(step.Spec, pod, now)
	default:
		return judgeAssigned(step, assignment, pod, now)
	}
}

func judgeUnassigned(step *spec.Step, pod *podstate.Pod, now time.Time) Verdict {
	switch end := pod.Unassigned.Add(step.Linger); {
	case step.Linger == 0, pod.Ended():
		return Verdict{State: Surplus}
	case pod.Unassigned.IsZero():
		return Verdict{State: Unassigned}
	case now.Before(end):
		return Verdict{State: Lingering, Due: end}
	default:
		return Verdict{State: Surplus}
	}
}

func judgeAssigned(step Step, assignment *pb.Assignment, pod *podstate.Pod, now time.Time) Verdict {
	verdict := Verdict{State: Current, Cause: step.Renderer.Changed(pod.Fingerprint, assignment)}
	// A source that is missing or invalid has no URL to compare with.
	if assignment.GetHold() != pb.Hold_HOLD_UNSPECIFIED && verdict.Cause == render.SourceChanged {
		verdict.Cause = render.Unchanged
	}

	// A new pod has to prove itself. An old one that has never failed need not, or an edit made
	// soon after the start would find every pod unavailable, and replace them all at once.
	proven := pod.ReadySince.Add(step.Spec.MinReady)
	verdict.Available = pod.Ready() && (!now.Before(proven) || verdict.Cause != render.Unchanged && !pod.Restarted)
	if pod.Ready() && !verdict.Available {
		verdict.Due = proven
	}
	verdict.Crash = pod.RecentCrash(now)
	if verdict.Crash.Reason != "" && verdict.Due.IsZero() {
		verdict.Due = pod.CrashedAt.Add(podstate.CrashShown)
	}
	if !verdict.Available || pod.Trouble.Reason == podhealth.ReasonOOMKilled {
		verdict.Trouble = pod.Trouble
	}

	switch {
	case pod.Ended():
		verdict.State = Ended
	case match.Frozen(assignment.GetHold()):
		verdict.State, verdict.Trouble = Held, obstacle(step, assignment)
	case verdict.Cause != render.Unchanged:
		verdict.State = Outdated
		// A running pod is never given up for one that cannot be made.
		if trouble := obstacle(step, assignment); trouble.Reason != "" {
			verdict.State, verdict.Trouble = Held, trouble
		}
	}
	return verdict
}

// obstacle returns why no new pod can be made for the assignment, if anything stands in the way.
func obstacle(step Step, assignment *pb.Assignment) podstate.Trouble {
	source, subject := assignment.GetSource(), "every source"
	if source != nil {
		subject = fmt.Sprintf("source %q", source.GetName())
	}
	hold := assignment.GetHold()
	switch {
	case hold == pb.Hold_HOLD_SOURCE_INVALID:
		return podstate.Trouble{Reason: ReasonInvalidSource, Message: subject + " is invalid; its status says why"}
	case hold == pb.Hold_HOLD_TOO_DEEP:
		return podstate.Trouble{Reason: ReasonTooDeep, Message: fmt.Sprintf("%s is %d steps deep, which is the limit for a step with outputs", subject, spec.MaxDepth)}
	case hold != pb.Hold_HOLD_UNSPECIFIED,
		// The pod would get an address that is about to change, and be replaced at once.
		source != nil && !source.GetReady() && !step.Spec.Spec.FollowSource:
		return podstate.Trouble{Reason: ReasonWaitingForSource, Message: subject + " waits for the pod that produces it"}
	}
	if problem := step.Renderer.Check(assignment); problem != nil {
		return podstate.Trouble{Reason: ReasonUnsafeValue, Message: fmt.Sprintf("for %s: %s", subject, spec.Problems{*problem})}
	}
	return podstate.Trouble{}
}
