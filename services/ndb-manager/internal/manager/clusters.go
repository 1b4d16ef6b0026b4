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
	step, again, err := m.advance(ctx, n, now)
	fault, err := conditions.FaultOf(err)
	if err != nil {
		return 0, err
	}
	if !fault.None() {
		step, again = lifecycle.Step{Reason: fault.Reason, Message: fault.Message}, min(again, control.AfterFault)
		if fault.Reason == conditions.ReasonStarting {
			step.Patience = lifecycle.Patience
		}
	}
	setProgress(n, step, now)
	m.announce(n, before)
	return min(again, nextLook(n, step, now)), conditions.Fault{Reason: step.Reason, Message: step.Message}.Err()
}

// advance takes a cluster's next step, and returns it, and when to look again at the latest.
func (m *manager) advance(ctx context.Context, n *api.Ndb, now time.Time) (step lifecycle.Step, again time.Duration, _ error) {
	c, err := m.observe(ctx, n, now)
	if err != nil {
		return step, whenAtRest, err
	}
	n.Status.Warnings = nil
	c.report(&n.Status)

	// Nothing is made of a generation before the status has it, so that no number ever stands for two texts.
	next, err := config.Next(n, int32(c.GroupedNodes()), func(set string) bool { return m.pods.Has(service.Beside(n, set+"-0")) })
	if err := cmp.Or(err, c.invalid); err != nil {
		return step, whenAtRest, control.Invalid(err)
	} else if next.Generation != n.Status.Config.Generation {
		n.Status.Config, n.Status.ReorganizedFor = next, cmp.Or(n.Status.ReorganizedFor, next.GroupedNodes)
		return lifecycle.Step{Reason: cmp.Or(c.change(), lifecycle.ReasonUpdating), Message: fmt.Sprint("writing generation ", next.Generation, " of config.ini"), Patience: lifecycle.Patience}, afterAction, nil
	}

	step = lifecycle.Next(&c.Cluster)
	err = m.keepObjects(ctx, c, step)
	if err != nil {
		return step, whenAtRest, err // The step may rest on what was not written, such as the template that a deleted pod comes back with.
	}
	err = m.act(ctx, c, step)
	if err != nil {
		step.Action, step.Message = lifecycle.None, fmt.Sprintf("%s, but that failed, and will be tried again: %v", step.Message, err)
	}
	if step.Reason == "" {
		n.Status.Fingerprint = c.fingerprint
	}

	// A fault in one of these holds up no step, and shows only when there is none.
	accountsErr, claimsErr := m.configure(ctx, c), m.growClaims(ctx, c)
	again, scheduleErr := m.schedule(ctx, n, now)
	warnings, monitoringErr := monitoring.Keep(ctx, m.Service, n, render.Monitoring(n)...)
	n.Status.Warnings = append(n.Status.Warnings, warnings...)
	err = firstFault(accountsErr, claimsErr, scheduleErr, monitoringErr)
	if step.Reason != "" && err != nil {
		step.Message += "; also, " + err.Error()
		return step, again, nil
	}
	return step, again, err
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
	case n.Spec.Mysqld.Replication != nil || len(n.Status.Warnings) > 0:
		return whileReplicating
	}
	return whenAtRest
}
