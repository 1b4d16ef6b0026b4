package datacenters

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	"bitflow.com/bitflow/libs/cassandra/lifecycle"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/cassandra/node"
	"bitflow.com/bitflow/libs/database/agents"
	"bitflow.com/bitflow/libs/database/control"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/cassandra/v1"
)

const actTimeout = time.Minute

// act takes a step. Its error goes into the status, and the step is decided on again.
func (m *manager) act(ctx context.Context, c *cluster, dc *datacenter, step lifecycle.Step) error {
	if step.Action == lifecycle.None || step.Action == lifecycle.DeletePod && dc.Invalid {
		return nil
	}
	if step.Action == lifecycle.DeletePod && step.Reason == lifecycle.ReasonUpdating && dc.Restarted != step.Node.Name {
		return nil // The status names the pod first, or a manager that took over would report the restart as a failure.
	}
	if !m.Leading() {
		return service.ErrNotLeading // The agents would not know.
	}
	m.Log.Info("Acting", zap.Stringer("datacenter", service.KeyOf(dc.object)), zap.String("step", step.Message))
	ctx, cancel := context.WithTimeout(ctx, actTimeout)
	defer cancel()

	err := m.perform(ctx, c, step)
	if errors.Is(err, agents.ErrLoginRefused) && step.MayRescue {
		m.Events.Eventf(dc.object, corev1.EventTypeWarning, "LockedOut", "Cassandra refuses the manager's login. %s restarts twice, so that it can be reset", step.Node.Name)
		return errors.Join(err, c.mark(ctx, []*lifecycle.Node{step.Node}, map[string]string{node.MarkRescue: "true"}))
	} else if err != nil {
		return err
	}
	if step.Action != lifecycle.Mark {
		m.Events.Event(dc.object, corev1.EventTypeNormal, step.Reason, step.Message)
	}
	return c.mark(ctx, step.Nodes, step.Marks)
}

func (m *manager) perform(ctx context.Context, c *cluster, step lifecycle.Step) error {
	if step.Node == nil {
		return nil
	}
	pod := c.pods[step.Node.Name]
	if step.Node.Up() && (step.Action == lifecycle.DeletePod || step.Task.GetKind() == pb.Task_KIND_DECOMMISSION) {
		if err := m.checkNoPodHasGone(ctx, c); err != nil {
			return err
		}
	}
	switch step.Action {
	case lifecycle.DeletePod:
		return service.UnlessBehind(m.Client.Delete(ctx, pod, client.Preconditions{UID: &pod.UID}))
	case lifecycle.DeleteClaim:
		claim := c.claims[names.Claim(step.Node.Name)]
		return service.UnlessBehind(m.Client.Delete(ctx, claim, client.Preconditions{UID: &claim.UID}))
	case lifecycle.Join:
		return c.agents.Call(pod, func(agent pb.AgentServiceClient) error {
			_, err := agent.Join(ctx, step.Join)
			return err
		})
	case lifecycle.StartTask:
		return c.agents.Call(pod, func(agent pb.AgentServiceClient) error {
			_, err := agent.StartTask(ctx, &pb.StartTaskRequest{Task: step.Task})
			return err
		})
	case lifecycle.Execute:
		return c.execute(ctx, pod, step.Statements...)
	case lifecycle.SetLogins:
		return c.setLogins(ctx, pod)
	case lifecycle.ResetLogin:
		return c.resetLogin(ctx, pod)
	}
	return nil
}

func (m *manager) checkNoPodHasGone(ctx context.Context, c *cluster) error {
	var up []*corev1.Pod
	for _, dc := range c.Datacenters {
		for _, n := range dc.Nodes {
			if n.Up() && !dc.Stopped {
				up = append(up, c.pods[n.Name])
			}
		}
	}
	return control.CheckStaying(ctx, m.Client, c.key.Namespace, map[string]string{names.LabelPart: names.PartDatabase, api.LabelCluster: c.key.Name}, up)
}

func (c *cluster) mark(ctx context.Context, nodes []*lifecycle.Node, marks map[string]string) (err error) {
	for _, n := range nodes {
		err = errors.Join(err, c.agents.Call(c.pods[n.Name], func(agent pb.AgentServiceClient) error {
			_, err := agent.Mark(ctx, &pb.MarkRequest{Marks: marks})
			return err
		}))
	}
	return err
}
