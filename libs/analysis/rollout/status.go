package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
)

// Counts sums up a step's desired pods.
type Counts struct {
	Desired, Ready, Updated, Waiting int
	// Outdated exist, and were made from other inputs.
	Outdated int
	// Unavailable count against maxUnavailable. Stuck are those of them that have a trouble.
	Unavailable, Stuck int
	// Full, Partial and None count them by the connectivity that their agents report.
	Full, Partial, None int
}

// Add adds another's counts, times sign.
func (c *Counts) Add(other Counts, sign int) {
	c.Desired += sign * other.Desired
	c.Ready += sign * other.Ready
	c.Updated += sign * other.Updated
	c.Waiting += sign * other.Waiting
	c.Outdated += sign * other.Outdated
	c.Unavailable += sign * other.Unavailable
	c.Stuck += sign * other.Stuck
	c.Full += sign * other.Full
	c.Partial += sign * other.Partial
	c.None += sign * other.None
}

// Finding is one kind of trouble among a step's pods.
type Finding struct {
	podstate.Trouble
	// Pod is the first by name that has it, and Pods how many do. A trouble of the whole step has neither.
	Pod  string
	Pods int
}

func (f Finding) String() string {
	text := fmt.Sprintf("%.600s", f.Message)
	if f.Pod != "" {
		text = "pod " + f.Pod + ": " + text
	}
	if f.Pods > 1 {
		text += fmt.Sprintf(" (and %d more)", f.Pods-1)
	}
	return text
}

// Findings groups the pods' troubles by reason, commonest first. Waiting for a source comes last,
// as it passes by itself.
func Findings(troubles map[string]podstate.Trouble) []Finding {
	byReason := map[string]Finding{}
	for pod, trouble := range troubles {
		finding := byReason[trouble.Reason]
		finding.Pods++
		if finding.Pod == "" || pod < finding.Pod {
			finding.Pod, finding.Trouble = pod, trouble
		}
		byReason[trouble.Reason] = finding
	}
	weight := func(f Finding) int {
		if f.Reason == ReasonWaitingForSource {
			return 0
		}
		return f.Pods
	}
	return slices.SortedFunc(maps.Values(byReason), func(a, b Finding) int {
		return cmp.Or(cmp.Compare(weight(b), weight(a)), cmp.Compare(a.Reason, b.Reason))
	})
}

// ReasonHalted is the reason of Progressing=False while new pods fail and the old ones are kept.
const ReasonHalted = "RolloutHalted"

// Status returns what a step reports. Conditions that have not changed keep their time from previous.
func Status(step *spec.Step, matched int, counts Counts, findings []Finding, previous apiv1.StepStatus, now time.Time) apiv1.StepStatus {
	status := apiv1.StepStatus{
		ObservedGeneration: step.Generation,
		ValidationError:    step.Invalid,
		MatchedSources:     int32(matched),
		DesiredPods:        int32(counts.Desired),
		ReadyPods:          int32(counts.Ready),
		UpdatedPods:        int32(counts.Updated),
		WaitingPods:        int32(counts.Waiting),
		Conditions:         slices.Clone(previous.Conditions),
	}
	// The pods of an invalid step go on reporting, and its spec cannot be read.
	if step.Invalid == "" && step.Spec.Agent || counts.Full+counts.Partial+counts.None > 0 {
		status.Connectivity = &apiv1.ConnectivityCounts{Full: int32(counts.Full), Partial: int32(counts.Partial), None: int32(counts.None)}
	}
	valid, progressing, ready := conditions(step, counts, findings)
	valid.Type, progressing.Type, ready.Type = apiv1.ConditionValid, apiv1.ConditionProgressing, apiv1.ConditionReady
	for _, condition := range []metav1.Condition{valid, progressing, ready} {
		condition.ObservedGeneration, condition.LastTransitionTime = step.Generation, metav1.NewTime(now)
		meta.SetStatusCondition(&status.Conditions, condition)
	}
	return status
}

// SetDegraded adds what the step's pods report of themselves. A step that has never been degraded gets
// no such condition, so that an upgrade writes nothing.
func SetDegraded(status *apiv1.StepStatus, degraded []Finding, now time.Time) {
	condition := no(podstate.ReasonRecovered, "")
	if len(degraded) > 0 {
		condition = yes(degraded[0].Reason, strings.Join(examples(degraded), "; "))
	} else if meta.FindStatusCondition(status.Conditions, apiv1.ConditionDegraded) == nil {
		return
	}
	condition.Type, condition.ObservedGeneration, condition.LastTransitionTime = apiv1.ConditionDegraded, status.ObservedGeneration, metav1.NewTime(now)
	meta.SetStatusCondition(&status.Conditions, condition)
}

func examples(findings []Finding) (texts []string) {
	for _, finding := range findings[:min(len(findings), 3)] {
		texts = append(texts, finding.String())
	}
	return texts
}

func conditions(step *spec.Step, counts Counts, findings []Finding) (valid, progressing, ready metav1.Condition) {
	if step.Invalid != "" {
		stopped := no("Invalid", "its pods are left alone until this is corrected: "+step.Invalid)
		return no("Invalid", step.Invalid), stopped, stopped
	}
	valid = yes("Valid", "")
	if step.Spec.Suspend {
		suspended := no("Suspended", "spec.suspend is set")
		return valid, suspended, suspended
	}

	details := []string{fmt.Sprintf("%d of %d pods are ready", counts.Ready, counts.Desired)}
	if counts.Outdated > 0 {
		details[0] += fmt.Sprintf(", and %d have yet to be replaced", counts.Outdated)
	}
	message := strings.Join(append(details, examples(findings)...), "; ")
	stalled := len(findings) > 0 && findings[0].Reason != ReasonWaitingForSource

	switch {
	case counts.Desired == 0:
		return valid, no("Settled", ""), yes("NoSources", "no source matches")
	case counts.Ready == counts.Desired && counts.Updated == counts.Desired:
		return valid, no("Settled", ""), yes("PodsReady", message)
	case stalled && counts.Outdated > 0 && (findings[0].Reason == ReasonRefused || counts.Stuck >= min(step.MaxUnavailable(counts.Desired), counts.Outdated)):
		return valid, no(ReasonHalted, message), no(findings[0].Reason, message)
	case counts.Outdated > 0 && (!stalled || counts.Unavailable > 0):
		return valid, yes("RollingOut", message), no("RollingOut", message)
	case stalled:
		return valid, no(findings[0].Reason, message), no(findings[0].Reason, message)
	case len(findings) > 0:
		return valid, yes(findings[0].Reason, message), no(findings[0].Reason, message)
	default:
		return valid, yes("Starting", message), no("Starting", message)
	}
}

func yes(reason, message string) metav1.Condition {
	return metav1.Condition{Status: metav1.ConditionTrue, Reason: reason, Message: message}
}

func no(reason, message string) metav1.Condition {
	return metav1.Condition{Status: metav1.ConditionFalse, Reason: reason, Message: message}
}
