package steps

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/rollout"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
)

// statusInterval is the least time between two writes of a step's status.
const statusInterval = time.Second

// reporter is what a step's status and Events have said.
type reporter struct {
	// stored is the status in the cluster, if known, of the step with that UID as of that epoch.
	stored      *apiv1.StepStatus
	storedUID   types.UID
	storedEpoch int64
	nextReport  time.Time
	// warned is the reasons of the warnings that still hold.
	warned sets.Set[string]
	gauges gauges
}

// report writes the step's status, if it has changed.
func (l *leader) report(ctx context.Context, st *step) error {
	now := time.Now()
	if st.Spec == nil || st.Spec.Deleting {
		st.gauges.forget(st.key)
		return nil
	}
	if now.Before(st.nextReport) {
		l.wakeStep(st, st.nextReport)
		return nil
	}
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(apiv1.GroupVersion.WithKind(apiv1.StepKind))
	object.SetNamespace(st.key.Namespace)
	object.SetName(st.key.Name)
	if st.stored == nil || st.storedUID != st.Spec.UID || st.storedEpoch != st.epoch {
		if err := l.service.Client.Get(ctx, st.key, object); err != nil {
			return client.IgnoreNotFound(fmt.Errorf("read the step's status: %w", err))
		}
		st.stored, st.storedUID, st.storedEpoch = &apiv1.StepStatus{}, st.Spec.UID, st.epoch
		spec.Decode("status", object.Object["status"], st.stored) // what cannot be read is written anew
	}

	findings, degraded := st.findings(), rollout.Findings(st.degraded)
	status := rollout.Status(st.Spec, st.matched, st.counts, findings, *st.stored, now)
	status.WaitingReasons = st.waitingReasons()
	var due time.Time
	status.Selector = selectorOf(st.Spec, st.stored.Selector)
	status.Shards, due = st.surplus.shardsToKeep(st.Spec, st.takers(), st.stored.Shards, now)
	abandoned := st.surplus.abandoned(st.Spec, st.stored.Shards, status.Shards)
	l.wakeStep(st, due)
	rollout.SetDegraded(&status, degraded, now)
	st.gauges.set(st.key, status, degraded)
	if equality.Semantic.DeepEqual(&status, st.stored) {
		return nil
	}
	patch, _ := json.Marshal([]map[string]any{ // our own types
		{"op": "test", "path": "/metadata/uid", "value": st.Spec.UID},
		{"op": "add", "path": "/status", "value": status},
	})
	st.stored, st.nextReport = nil, now.Add(statusInterval)
	err := l.service.Client.Status().Patch(ctx, object, client.RawPatch(types.JSONPatchType, patch))
	if err != nil {
		return client.IgnoreNotFound(fmt.Errorf("write the step's status: %w", err))
	}
	st.stored = &status
	if len(abandoned) > 0 { // A taker that has no pod, or no such source, cannot report the loss.
		l.service.Events.Eventf(st.ref, corev1.EventTypeWarning, "HandoverUnfinished",
			"removing surplus %s, with any models that were not handed over in %.0f minutes", somePods(abandoned), handoverTime.Minutes())
	}
	l.warn(st, status, slices.Concat(degraded, findings))
	return nil
}

// findings returns the pods' troubles, and those of the step as a whole.
func (st *step) findings() []rollout.Finding {
	findings := rollout.Findings(st.troubles)
	if trouble := st.whyQueued(); trouble.Reason != "" {
		findings = slices.Insert(findings, 0, rollout.Finding{Trouble: trouble})
	}
	if st.unreplaceable != "" && st.counts.Outdated > 0 {
		findings = slices.Insert(findings, 0, rollout.Finding{Trouble: podstate.Trouble{
			Reason: rollout.ReasonRefused, Message: "the old pods are kept, as new ones would be refused: " + st.unreplaceable,
		}})
	}
	return findings
}

func (st *step) whyQueued() podstate.Trouble {
	switch {
	case st.refusal != "" && (len(st.queued) > 0 || st.probe != nil):
		return podstate.Trouble{Reason: rollout.ReasonRefused, Message: st.refusal}
	case len(st.queued) > 0 && st.allowedPods >= st.Spec.MaxPods:
		return podstate.Trouble{Reason: rollout.ReasonMaxPods, Message: fmt.Sprintf("%d pods wait, as spec.maxPods is %d", len(st.queued), st.Spec.MaxPods)}
	default:
		return podstate.Trouble{}
	}
}

// waitingReasons tells every replica, through the status, what only the leader knows: why a pod that could be made is not.
func (st *step) waitingReasons() (reasons []apiv1.WaitingReason) {
	waiting := map[string]podstate.Trouble{}
	for name, trouble := range st.troubles {
		if st.slots[name].counted.Waiting > 0 {
			waiting[name] = trouble
		}
	}
	findings := rollout.Findings(waiting)
	if trouble := st.whyQueued(); trouble.Reason != "" {
		if trouble.Reason == rollout.ReasonMaxPods {
			trouble.Message = fmt.Sprintf("spec.maxPods is %d", st.Spec.MaxPods) // The count has a field of its own here.
		}
		findings = slices.Insert(findings, 0, rollout.Finding{Trouble: trouble, Pods: len(st.queued) + count(st.probe != nil)})
	}
	for _, finding := range findings {
		reasons = append(reasons, apiv1.WaitingReason{Reason: finding.Reason, Message: fmt.Sprintf("%.600s", finding.Message), Pods: int32(finding.Pods)})
	}
	return reasons
}

// warn raises an Event for each kind of trouble when it first appears.
func (l *leader) warn(st *step, status apiv1.StepStatus, findings []rollout.Finding) {
	warnings := map[string]string{}
	for _, finding := range findings {
		if finding.Reason != rollout.ReasonWaitingForSource {
			warnings[finding.Reason] = finding.String()
		}
	}
	if progressing := meta.FindStatusCondition(status.Conditions, apiv1.ConditionProgressing); progressing.Reason == rollout.ReasonHalted {
		warnings[rollout.ReasonHalted] = progressing.Message
	}
	if status.ValidationError != "" {
		warnings["Invalid"] = status.ValidationError
	}
	for reason := range sets.KeySet(warnings).Difference(st.warned) {
		l.service.Events.Event(st.ref, corev1.EventTypeWarning, reason, warnings[reason])
	}
	st.warned = sets.KeySet(warnings)
}
