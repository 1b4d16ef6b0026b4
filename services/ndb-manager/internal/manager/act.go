package manager

import (
	"cmp"
	"context"
	"errors"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/database/control"
	"bitflow.com/bitflow/libs/database/pods"
	"bitflow.com/bitflow/libs/ndb/lifecycle"
	"bitflow.com/bitflow/libs/ndb/names"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
)

// act takes a step. Its error goes into the status, and the step is decided on again.
func (m *manager) act(ctx context.Context, c *cluster, step lifecycle.Step) error {
	if step.Action == lifecycle.None {
		return nil
	} else if !m.Leading() {
		return service.ErrNotLeading // The agents would not know.
	}
	ctx, cancel := context.WithTimeout(ctx, control.CallTimeout)
	defer cancel()
	if step.Healthy {
		if err := m.checkNoPodHasGone(ctx, c); err != nil {
			return err
		}
	}
	m.Log.Info("Acting", zap.Stringer("ndb", service.KeyOf(c.object)), zap.String("step", step.Message))
	err := m.perform(ctx, c, step)
	if err == nil && step.Warning != "" {
		m.Events.Event(c.object, corev1.EventTypeWarning, step.Warning, step.Message)
	} else if err == nil {
		m.Events.Event(c.object, corev1.EventTypeNormal, step.Reason, step.Message)
	}
	return err
}

func (m *manager) checkNoPodHasGone(ctx context.Context, c *cluster) error {
	var up []*corev1.Pod
	for _, n := range c.Nodes() {
		if n.Up() {
			up = append(up, c.pods[n.Name])
		}
	}
	return control.CheckStaying(ctx, m.Client, c.object.Namespace, names.Labels(c.object.Name, names.PartDatabase), up)
}

func (m *manager) perform(ctx context.Context, c *cluster, step lifecycle.Step) error {
	switch step.Action {
	case lifecycle.AddDataNodes:
		return nil // keepObjects has done it.
	case lifecycle.NoteReorganized:
		c.object.Status.ReorganizedFor = int32(len(c.Data))
		return nil
	case lifecycle.DeletePod:
		return m.deletePod(ctx, c, c.pods[step.Node.Name])
	}
	return c.call(cmp.Or(step.Via, step.Node).Name, func(agent pb.AgentServiceClient) (err error) {
		switch step.Action {
		case lifecycle.Start:
			_, err = agent.Start(ctx, &pb.StartRequest{})
		case lifecycle.Wipe:
			_, err = agent.Wipe(ctx, &pb.WipeRequest{})
		case lifecycle.Stop:
			_, err = agent.Stop(ctx, &pb.StopRequest{Id: step.Node.ID})
		case lifecycle.StopDataNodes:
			_, err = agent.StopDataNodes(ctx, &pb.StopDataNodesRequest{})
		case lifecycle.CreateNodeGroup:
			_, err = agent.CreateNodeGroup(ctx, &pb.CreateNodeGroupRequest{Ids: step.IDs})
		case lifecycle.Reorganize:
			_, err = agent.Reorganize(ctx, &pb.ReorganizeRequest{DataNodes: int32(len(c.Data))})
		}
		return err
	})
}

// deletePod waits for the StatefulSet's controller to have seen the template, or the pod would come back as it is.
func (m *manager) deletePod(ctx context.Context, c *cluster, pod *corev1.Pod) error {
	for _, s := range c.sets {
		if s.stored != nil && metav1.IsControlledBy(pod, s.stored) &&
			(s.stored.Status.ObservedGeneration < s.stored.Generation || s.stored.Spec.Template.Annotations[pods.AnnotationFingerprint] != s.template.Annotations[pods.AnnotationFingerprint]) {
			return errors.New("its StatefulSet has yet to take on the change")
		}
	}
	return service.UnlessBehind(m.Client.Delete(ctx, pod.DeepCopy(), client.Preconditions{UID: &pod.UID}))
}
