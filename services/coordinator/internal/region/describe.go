package region

import (
	"cmp"
	"fmt"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

func (m *machine) setConditions(membership Membership) {
	set := func(kind string, holds bool, reason, message string) {
		condition := metav1.Condition{
			Type: kind, Status: metav1.ConditionFalse, Reason: reason, Message: message,
			ObservedGeneration: m.ObservedGeneration, LastTransitionTime: metav1.NewTime(m.now),
		}
		if holds {
			condition.Status = metav1.ConditionTrue
		}
		meta.SetStatusCondition(&m.Conditions, condition)
	}
	if membership.Invalid == "" {
		set(apiv1.ConditionValid, true, "Valid", "")
	} else {
		set(apiv1.ConditionValid, false, "Invalid", membership.Invalid)
	}

	switch {
	case m.State == apiv1.RegionProcessing || m.State == apiv1.RegionDraining: // alike, so that a checkpoint changes no condition
		message := fmt.Sprintf("%d pods checkpoint together", len(m.Members))
		if len(m.Members) == 1 {
			message = "it has one pod"
		}
		if pod := m.stalled(); pod != "" {
			message += fmt.Sprintf("; held up until the output of pod %s has a reader", pod)
		}
		if membership.Outside != "" {
			message += "; not covered: " + membership.Outside
		}
		set(apiv1.ConditionReady, true, string(apiv1.RegionProcessing), message)
	case membership.Invalid != "":
		set(apiv1.ConditionReady, false, "Invalid", membership.Invalid)
	default:
		set(apiv1.ConditionReady, false, string(m.State), m.trouble())
	}
}

func (m *machine) trouble() string {
	switch {
	case m.State == apiv1.RegionFailed:
		return fmt.Sprintf("%d resets have failed, the last because %s; give the annotation %s a new value to try again",
			m.ResetAttempts, m.ResetCause, apiv1.AnnotationReset)
	case m.State == apiv1.RegionStarted && m.waiting == "":
		return "waiting for its members"
	case m.State == apiv1.RegionStarted:
		return "waiting for " + m.waiting
	case m.waiting == "":
		return m.ResetCause
	default:
		return m.ResetCause + "; waiting for " + m.waiting
	}
}

// Describe returns a region as the API shows it.
func Describe(r *apiv1.BitflowRegion) *pb.Region {
	status := &r.Status
	described := &pb.Region{
		Namespace: r.Namespace, Name: r.Name, StartStep: r.Spec.StartStep,
		State: string(status.State), Checkpoint: completeOf(status), ResetAttempts: status.ResetAttempts,
	}
	if !status.Since.IsZero() {
		described.Since = timestamppb.New(status.Since.Time)
	}
	if last := status.LastReset; last != nil {
		described.LastReset = &pb.RegionReset{Time: timestamppb.New(last.Time.Time), Cause: last.Cause, Checkpoint: last.Checkpoint, Number: last.Number}
	}
	if ready := meta.FindStatusCondition(status.Conditions, apiv1.ConditionReady); ready != nil {
		described.Message = ready.Message
	}
	if valid := meta.FindStatusCondition(status.Conditions, apiv1.ConditionValid); valid != nil {
		described.ValidationError, described.Message = valid.Message, cmp.Or(valid.Message, described.Message)
	}
	switch {
	case described.GetValidationError() != "", status.State == apiv1.RegionFailed:
		described.Health = pb.Health_HEALTH_FAILING
	case status.State == apiv1.RegionProcessing, status.State == apiv1.RegionDraining:
		described.Health = pb.Health_HEALTH_OK
	default:
		described.Health = pb.Health_HEALTH_WAITING
	}
	for _, member := range status.Members {
		described.Pods, described.Steps = append(described.Pods, member.Pod), append(described.Steps, member.Step)
	}
	slices.Sort(described.Steps)
	described.Steps = slices.Compact(described.Steps)
	return described
}
