package manager

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	api "bitflow.com/bitflow/libs/api/ndb/v1alpha1"
	"bitflow.com/bitflow/libs/database/control"
	"bitflow.com/bitflow/libs/ndb/config"
	"bitflow.com/bitflow/libs/ndb/lifecycle"
	"bitflow.com/bitflow/libs/ndb/names"
	"bitflow.com/bitflow/libs/ndb/render"
)

// redoLog is its size by default.
const redoLog = 1 << 30

// report puts into the status what the nodes have said.
func (c *cluster) report(status *api.Status) {
	count := func(nodes []*lifecycle.Node, well func(*lifecycle.Node) bool) string {
		return fmt.Sprintf("%d/%d", len(nodes)-len(slices.DeleteFunc(slices.Clone(nodes), well)), len(nodes))
	}
	data, servers := slices.Concat(c.Data, c.Added), c.Servers()
	status.ManagementNodes, status.DataNodes, status.SQLNodes = count(c.Managers, (*lifecycle.Node).Up), count(data, c.Started), count(servers, (*lifecycle.Node).Serving)
	control.SetFlag(&status.Conditions, api.ConditionAvailable, c.object.Generation, c.Available(), "")

	for _, n := range slices.Concat(data, servers) {
		status.Version = control.Newer(status.Version, n.Agent.GetVersion())
	}
	for _, n := range servers {
		if failure := n.Agent.GetServer().GetCertificateError(); failure != "" {
			status.Warnings = append(status.Warnings, fmt.Sprintf("%s keeps its old certificate: %s", n.Name, failure))
			break // The others have the same Secret.
		}
	}
	// Two checkpoints and a backup each take about as much as the rows.
	if memory, err := config.MemoryOf(c.object.Spec.Ndbd); err == nil {
		if size, needed := render.Storage(names.Data(c.object)), 3*memory.Data+redoLog; size.Value() < needed {
			status.Warnings = append(status.Warnings, fmt.Sprintf("the data nodes' claims have %s, and may need %dGi once the data memory is full", &size, needed>>30+1))
		}
	}
	status.Replication = nil
	if c.object.Spec.Mysqld.Replication != nil {
		status.Replication = replicationOf(servers[0])
		if !status.Replication.Running {
			status.Warnings = append(status.Warnings, "replication does not run: "+cmp.Or(status.Replication.Error, "it is starting"))
		}
	}
}

func replicationOf(n *lifecycle.Node) *api.ReplicationStatus {
	channel := n.Agent.GetServer().GetChannel()
	if channel == nil {
		return &api.ReplicationStatus{Error: n.Name + " has no channel yet"}
	}
	return &api.ReplicationStatus{Source: channel.GetSource(), Running: channel.GetRunning(), LagSeconds: channel.LagSeconds, Error: channel.GetError()}
}

// setProgress says what the cluster waits for, and until when.
func setProgress(n *api.Ndb, step lifecycle.Step, now time.Time) {
	before, pod := n.Status.Waiting, ""
	if step.Node != nil {
		pod = step.Node.Name
	}
	n.Status.Waiting = nil
	if step.Reason != "" {
		n.Status.Waiting = control.WaitFor(before, step.Reason, pod, step.Patience, now)
	}
	control.SetFlag(&n.Status.Conditions, api.ConditionStalled, n.Generation, step.Reason != "" && !now.Before(n.Status.Waiting.Deadline.Time), step.Message)
}

// announce makes Events of what is new in a status.
func (m *manager) announce(n *api.Ndb, before api.Status) {
	if meta.IsStatusConditionTrue(n.Status.Conditions, api.ConditionStalled) && !meta.IsStatusConditionTrue(before.Conditions, api.ConditionStalled) {
		m.Events.Event(n, corev1.EventTypeWarning, api.ConditionStalled, meta.FindStatusCondition(n.Status.Conditions, api.ConditionStalled).Message)
	}
	control.Warn(m.Service, n, before.Warnings, n.Status.Warnings)
}
