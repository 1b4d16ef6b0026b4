package datacenters

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	api "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	"bitflow.com/bitflow/libs/cassandra/lifecycle"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/operator/conditions"
	"bitflow.com/bitflow/libs/operator/controller"
	"bitflow.com/bitflow/libs/operator/service"
)

const resizePatience = time.Hour

// activities are the conditions that are True while Ready has the reason of the same name.
var activities = []string{
	api.ConditionScalingUp, api.ConditionScalingDown, api.ConditionUpdating, api.ConditionStopped, api.ConditionReplacingNodes, api.ConditionDecommissioned,
}

// statusOf returns a datacenter's status after a step, which may have failed.
func statusOf(dc *datacenter, step lifecycle.Step, failure error, now time.Time) api.DatacenterStatus {
	status := *dc.object.Status.DeepCopy()
	status.NodesUp, status.NodeStatuses, status.Storage = 0, map[string]api.NodeStatus{}, dc.storage
	for _, n := range dc.Nodes {
		if n.Record.HostID != "" {
			status.NodeStatuses[n.Name] = n.Record
		}
		if n.Up() {
			status.NodesUp, status.ServerVersion = status.NodesUp+1, newer(status.ServerVersion, n.Agent.GetVersion())
		}
	}
	if !dc.Restoring {
		status.Restored = dc.racks[0].template.Annotations[names.AnnotationRestore]
	}

	generation := dc.object.Generation
	for _, activity := range activities {
		setFlag(&status, activity, generation, step.Reason == activity, step.Message)
	}
	setFlag(&status, api.ConditionResizingVolumes, generation, dc.resizing, "")
	switch {
	case !dc.fault.None() && dc.fault.Reason != conditions.ReasonStarting:
		step = lifecycle.Step{Reason: dc.fault.Reason, Message: dc.fault.Message}
	case failure != nil:
		step.Message = fmt.Sprintf("%s, but that failed, and will be tried again: %v", step.Message, failure)
	case step.Reason == "" && (dc.resizing || !dc.fault.None()):
		step = lifecycle.Step{Reason: api.ConditionResizingVolumes, Message: "waiting for the volumes to grow, or their StatefulSet to be replaced", Patience: resizePatience}
	}
	setProgress(&status, generation, step, now)
	return status
}

func newer(known, seen string) string {
	parsed, err := version.ParseGeneric(seen)
	if before, unknown := version.ParseGeneric(known); err != nil || unknown == nil && before.AtLeast(parsed) {
		return known
	}
	return parsed.String()
}

func setFlag(status *api.DatacenterStatus, kind string, generation int64, holds bool, message string) {
	fault := conditions.Fault{Reason: "No"}
	if holds {
		fault = conditions.Fault{}
	}
	conditions.Set(&status.Conditions, kind, generation, fault, kind, message)
}

// setProgress sets Ready, and starts the clock when what it waits for has changed.
func setProgress(status *api.DatacenterStatus, generation int64, step lifecycle.Step, now time.Time) {
	conditions.Set(&status.Conditions, api.ConditionReady, generation, conditions.Fault{Reason: step.Reason, Message: step.Message}, "NodesUp", "")
	if step.Reason == "" {
		setFlag(status, api.ConditionInitialized, generation, true, "")
	}
	wait := &api.Wait{Reason: step.Reason, Since: metav1.NewTime(now.Truncate(time.Second))}
	if step.Node != nil {
		wait.Pod = step.Node.Name
	}
	// A step that fails and is tried again keeps its clock.
	if before := status.Waiting; before != nil && before.Reason == wait.Reason && before.Pod == wait.Pod {
		wait.Since = before.Since
	}
	wait.Deadline = metav1.NewTime(wait.Since.Add(step.Patience))
	status.Waiting = wait
	if step.AtRest() {
		status.Waiting = nil
	}
	setFlag(status, api.ConditionStalled, generation, !step.AtRest() && !now.Before(wait.Deadline.Time), step.Message)
}

func (m *manager) writeStatus(ctx context.Context, dc *api.CassandraDatacenter, status api.DatacenterStatus) error {
	if stalled := meta.FindStatusCondition(status.Conditions, api.ConditionStalled); stalled.Status == metav1.ConditionTrue && !meta.IsStatusConditionTrue(dc.Status.Conditions, api.ConditionStalled) {
		m.Events.Event(dc, corev1.EventTypeWarning, api.ConditionStalled, stalled.Message)
	}
	updated := dc.DeepCopy()
	updated.Status = status
	return controller.WriteStatus(ctx, m.Service, dc, updated)
}

// reportAll puts into each status why nothing can be done for these datacenters. It returns an error that is no such fault.
func (m *manager) reportAll(ctx context.Context, key controller.Key, datacenters []*api.CassandraDatacenter, cause error) error {
	fault, err := conditions.FaultOf(cause)
	if err != nil {
		return err
	}
	m.work.AddAfter(whenAtRest, key)
	for _, dc := range datacenters {
		if fault.Reason == reasonForeign {
			m.Events.Event(dc, corev1.EventTypeWarning, fault.Reason, fault.Message)
			continue
		}
		status := *dc.Status.DeepCopy()
		setProgress(&status, dc.Generation, lifecycle.Step{Reason: fault.Reason, Message: fault.Message}, time.Now())
		err = errors.Join(err, service.UnlessBehind(m.writeStatus(ctx, dc, status)))
	}
	return err
}
