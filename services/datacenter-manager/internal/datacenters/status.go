package datacenters

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	"bitflow.com/bitflow/libs/cassandra/lifecycle"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/database/control"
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
			status.NodesUp, status.ServerVersion = status.NodesUp+1, control.Newer(status.ServerVersion, n.Agent.GetVersion())
		}
	}
	if !dc.Restoring {
		status.Restored = dc.racks[0].template.Annotations[names.AnnotationRestore]
	}

	generation := dc.object.Generation
	for _, activity := range activities {
		control.SetFlag(&status.Conditions, activity, generation, step.Reason == activity, step.Message)
	}
	control.SetFlag(&status.Conditions, api.ConditionResizingVolumes, generation, dc.resizing, "")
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

// setProgress sets Ready, and starts the clock when what it waits for has changed.
func setProgress(status *api.DatacenterStatus, generation int64, step lifecycle.Step, now time.Time) {
	conditions.Set(&status.Conditions, api.ConditionReady, generation, conditions.Fault{Reason: step.Reason, Message: step.Message}, "NodesUp", "")
	if step.Reason == "" {
		control.SetFlag(&status.Conditions, api.ConditionInitialized, generation, true, "")
	}
	pod := ""
	if step.Node != nil {
		pod = step.Node.Name
	}
	wait := control.WaitFor(status.Waiting, step.Reason, pod, step.Patience, now)
	status.Waiting = wait
	if step.AtRest() {
		status.Waiting = nil
	}
	control.SetFlag(&status.Conditions, api.ConditionStalled, generation, !step.AtRest() && !now.Before(wait.Deadline.Time), step.Message)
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
