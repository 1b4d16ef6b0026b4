package manager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	api "bitflow.com/bitflow/libs/api/ndb/v1alpha1"
	"bitflow.com/bitflow/libs/database/control"
	"bitflow.com/bitflow/libs/database/monitoring"
	"bitflow.com/bitflow/libs/ndb/config"
	"bitflow.com/bitflow/libs/ndb/lifecycle"
	"bitflow.com/bitflow/libs/ndb/render"
	"bitflow.com/bitflow/libs/operator/conditions"
	"bitflow.com/bitflow/libs/operator/service"
)

// No watch tells what NDB does, so it is asked: at once after an action, and seldom when all is well.
const (
	afterAction      = 50 * time.Millisecond
	whileWaiting     = 500 * time.Millisecond
	whenStalled      = 10 * time.Second
	whileReplicating = 15 * time.Second
	whenAtRest       = time.Minute
)

const reasonConfiguring = "Configuring"

func (m *manager) reconcileCluster(ctx context.Context, n *api.Ndb) (time.Duration, error) {
	now, before := time.Now(), *n.Status.DeepCopy()
	n.Status.Warnings = nil
	var step lifecycle.Step
	c, err := m.observe(ctx, n, now)
	again, asideErr := m.keepAside(ctx, n, now)
	if err == nil {
		c.report(&n.Status)
		step, err = m.advance(ctx, c)
		asideErr = firstFault(m.configure(ctx, c), m.growClaims(ctx, c), asideErr)
	}
	// A fault aside holds up no step.
	if step.Reason != "" && asideErr != nil {
		step.Message, asideErr = step.Message+"; also, "+asideErr.Error(), nil
	}
	fault, err := conditions.FaultOf(firstFault(err, asideErr))
	if err != nil {
		return 0, err
	} else if !fault.None() {
		step = stepFor(fault)
	}
	setProgress(n, step, now)
	m.announce(n, before)
	return min(again, nextLook(n, step, now)), conditions.Fault{Reason: step.Reason, Message: step.Message}.Err()
}

// keepAside does what has to go on even while the spec is invalid. It returns when to look again.
func (m *manager) keepAside(ctx context.Context, n *api.Ndb, now time.Time) (time.Duration, error) {
	again, scheduleErr := m.schedule(ctx, n, now)
	warnings, err := monitoring.Keep(ctx, m.Service, n, render.Monitoring(n)...)
	n.Status.Warnings = append(n.Status.Warnings, warnings...)
	return again, firstFault(scheduleErr, err)
}

// advance takes a cluster's next step, and returns it.
func (m *manager) advance(ctx context.Context, c *cluster) (step lifecycle.Step, _ error) {
	n := c.object
	next, err := m.nextConfig(c)
	if err := cmp.Or(err, c.invalid); err != nil {
		return step, control.Invalid(err)
	}
	// Nothing is made of a generation before the status has it, so that no number ever stands for two texts.
	if next.Generation != n.Status.Config.Generation {
		n.Status.Config, n.Status.ReorganizedFor = next, cmp.Or(n.Status.ReorganizedFor, next.GroupedNodes)
		message := fmt.Sprint("writing generation ", next.Generation, " of config.ini")
		return lifecycle.Step{Reason: cmp.Or(c.change(), lifecycle.ReasonUpdating), Message: message, Patience: lifecycle.Patience}, nil
	}

	step = lifecycle.Next(&c.Cluster)
	err = m.keepObjects(ctx, c, step)
	if err != nil {
		return step, err // The step may rest on what was not written, such as the template that a deleted pod comes back with.
	}
	err = m.act(ctx, c, step)
	if err != nil {
		step.Action, step.Message = lifecycle.None, fmt.Sprintf("%s, but that failed, and will be tried again: %v", step.Message, err)
	} else if step.Reason == "" {
		n.Status.Fingerprint = c.fingerprint
	}
	return step, nil
}

// nextConfig begins a new Ndb from the claims that an earlier one of its name has left, as their nodes have the data.
func (m *manager) nextConfig(c *cluster) (api.ConfigStatus, error) {
	n, grouped := c.object, c.GroupedNodes()
	if n.Status.Config.Generation == 0 {
		grouped = m.claimedDataNodes(n)
	}
	if grouped > int(n.Spec.Ndbd.Nodes) {
		return api.ConfigStatus{}, fmt.Errorf("spec.ndbd.nodes: there are claims of %d data nodes from an earlier cluster of this name: ask for as many, or delete them all", grouped)
	}
	return config.Next(n, int32(grouped), func(set string) bool { return m.pods.Has(service.Beside(n, set+"-0")) })
}

// stepFor is a wait for a fault to end, which most do not by themselves.
func stepFor(fault conditions.Fault) lifecycle.Step {
	step := lifecycle.Step{Reason: fault.Reason, Message: fault.Message}
	if fault.Reason == conditions.ReasonStarting {
		step.Patience = lifecycle.Patience
	}
	return step
}

// firstFault prefers an error that is no fault, and so is to be tried again.
func firstFault(all ...error) error {
	var failures []error
	for _, err := range all {
		_, failure := conditions.FaultOf(err)
		failures = append(failures, failure)
	}
	return cmp.Or(errors.Join(failures...), cmp.Or(all...))
}

func nextLook(n *api.Ndb, step lifecycle.Step, now time.Time) time.Duration {
	switch wait := n.Status.Waiting; {
	case step.Action != lifecycle.None:
		return afterAction
	case wait != nil && now.Before(wait.Deadline.Time):
		// The longer a wait has lasted, the less a moment matters.
		return min(max(whileWaiting, now.Sub(wait.Since.Time)/100), whenStalled)
	case wait != nil:
		return whenStalled
	case n.Spec.Mysqld.Replication != nil || len(n.Status.Warnings) > 0: // No watch tells of a change in either.
		return whileReplicating
	}
	return whenAtRest
}
