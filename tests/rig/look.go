package rig

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/analysis/podstate"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
)

// Pods returns the analysis pods of those steps, or of all, sorted by name.
func (s *Space) Pods(steps ...string) []corev1.Pod {
	s.t.Helper()
	list := &corev1.PodList{}
	Must(s.t, s.Client.List(s.ctx, list, client.InNamespace(s.Name), client.HasLabels{apiv1.LabelStep}))
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool {
		return len(steps) > 0 && !slices.Contains(steps, pod.Annotations[apiv1.AnnotationStep])
	})
}

// Outputs returns the outputs, sorted by name.
func (s *Space) Outputs() []apiv1.BitflowSource {
	s.t.Helper()
	list := &apiv1.BitflowSourceList{}
	Must(s.t, s.Client.List(s.ctx, list, client.InNamespace(s.Name), client.HasLabels{apiv1.LabelPod}))
	return list.Items
}

// WaitOutputs waits until there are that many outputs.
func (s *Space) WaitOutputs(count int) (outputs []apiv1.BitflowSource) {
	s.t.Helper()
	Eventually(s.t, func() error {
		outputs = s.Outputs()
		return Equal("outputs", count, len(outputs))
	})
	return outputs
}

// WaitPods waits until the steps, or all, have exactly that many pods, all running.
func (s *Space) WaitPods(count int, steps ...string) (pods []corev1.Pod) {
	s.t.Helper()
	Eventually(s.t, func() error {
		pods = s.Pods(steps...)
		for _, pod := range pods {
			if pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil {
				return fmt.Errorf("pod %s is not running", pod.Name)
			}
		}
		return Equal(fmt.Sprint("pods of ", steps), count, len(pods))
	})
	return pods
}

// Status returns a step's status, and an error if that is not about its present spec.
func (s *Space) Status(step string) (apiv1.StepStatus, error) {
	object := &apiv1.BitflowStep{}
	if err := s.Client.Get(s.ctx, s.Key(step), object); err != nil {
		return object.Status, err
	}
	return object.Status, Equal("observed generation of "+step, object.Generation, object.Status.ObservedGeneration)
}

// WaitCondition waits until a step's condition has that reason and a message with that text in it.
func (s *Space) WaitCondition(step, condition, reason, text string) (status apiv1.StepStatus) {
	s.t.Helper()
	Eventually(s.t, func() (err error) {
		if status, err = s.Status(step); err != nil {
			return err
		}
		if found := meta.FindStatusCondition(status.Conditions, condition); found == nil {
			return fmt.Errorf("step %s has no condition %s", step, condition)
		} else if found.Reason != reason || !strings.Contains(found.Message, text) {
			return fmt.Errorf("step %s: %s is %s (%s), want %s (%s)", step, condition, found.Reason, found.Message, reason, text)
		}
		return nil
	})
	return status
}

// WaitReady waits until a step reports that many pods, all up to date and Ready.
func (s *Space) WaitReady(step string, pods int) {
	s.t.Helper()
	s.WaitCondition(step, apiv1.ConditionReady, "PodsReady", fmt.Sprintf("%d of %[1]d pods", pods))
}

// WaitEvent waits for an Event with that reason and text, in the space or the operator's namespace.
func (s *Space) WaitEvent(reason, text string) {
	s.t.Helper()
	Eventually(s.t, func() error {
		list := &corev1.EventList{}
		Must(s.t, s.Client.List(s.ctx, list, client.MatchingFields{"reason": reason}))
		for _, event := range list.Items {
			if (event.Namespace == s.Name || event.Namespace == "default") && strings.Contains(event.Message, text) {
				return nil
			}
		}
		return fmt.Errorf("no Event %s with %q", reason, text)
	})
}

// Kept is a check that all these pods still exist, and have not been deleted.
func (s *Space) Kept(pods []corev1.Pod) error {
	alive := map[types.UID]bool{}
	for _, pod := range s.Pods() {
		alive[pod.UID] = pod.DeletionTimestamp == nil
	}
	for _, pod := range pods {
		if !alive[pod.UID] {
			return fmt.Errorf("pod %s was deleted", pod.Name)
		}
	}
	return nil
}

// WaitReplaced waits until another pod runs under the name of this one.
func (s *Space) WaitReplaced(old corev1.Pod) (pod corev1.Pod) {
	s.t.Helper()
	EventuallyWithin(s.t, 2*Patience, func() error {
		pod = corev1.Pod{}
		if err := s.Client.Get(s.ctx, s.Key(old.Name), &pod); err != nil {
			return err
		}
		if pod.UID == old.UID || pod.Status.Phase != corev1.PodRunning {
			return fmt.Errorf("pod %s has not been replaced", old.Name)
		}
		return nil
	})
	return pod
}

// Writes returns the services' writes in the space since that time, by method and a pattern for
// the path after the namespace.
func (s *Space) Writes(since time.Time, method, pattern string) []Write {
	return slices.DeleteFunc(s.requests(since, method, pattern), func(w Write) bool { return strings.Contains(w.Query, "dryRun") })
}

// requests is Writes with the dry runs.
func (s *Space) requests(since time.Time, method, pattern string) []Write {
	return s.API.Writes(since, "^"+method+" .*/namespaces/"+s.Name+"/"+pattern)
}

// Settle waits until the services have done all that there is to do in the space. A pause in their
// writes does not show that: on a busy machine, work can stand in a queue for many seconds.
func (s *Space) Settle() {
	s.t.Helper()
	const pause = 2 * time.Second // longer than that between two writes of a status
	Eventually(s.t, func() error {
		if err := s.statusIsCurrent(); err != nil {
			return err
		}
		began := time.Now()
		time.Sleep(pause)
		s.flush()
		return errors.Join(Equal("writes while settling", nil, s.requests(began, ".*", "")), s.statusIsCurrent())
	})
}

// flush waits until the managers have done the work that they have queued now.
func (s *Space) flush() {
	s.t.Helper()
	for _, service := range []string{PipelineManager, PodManager} {
		leader := s.Leader(s.t, service)
		queued := func() float64 { return s.Metric(leader, "workqueue_depth") }
		done := func() float64 { return s.Metric(leader, "controller_runtime_reconcile_total") }
		if ahead := queued(); ahead > 0 {
			goal := done() + ahead
			Eventually(s.t, func() error { return Equal("whether "+leader+" has caught up", true, done() >= goal || queued() <= 0) })
		}
	}
}

// statusIsCurrent checks that no pod is about to start, and that every step has counted its pods.
func (s *Space) statusIsCurrent() error {
	steps := &apiv1.BitflowStepList{}
	Must(s.t, s.Client.List(s.ctx, steps, client.InNamespace(s.Name)))
	ready := map[string]int32{}
	for _, pod := range s.Pods() {
		if state := podstate.Read(&pod); state.Ready() && !state.Terminating() && state.Unassigned.IsZero() {
			ready[state.Step]++
		} else if state.Step != "" && state.Phase == corev1.PodPending && state.Trouble.Reason == "" {
			return fmt.Errorf("pod %s is starting", pod.Name)
		}
	}
	for _, step := range steps.Items {
		if step.Status.ObservedGeneration != step.Generation || step.Status.ReadyPods != ready[step.Name] {
			return fmt.Errorf("step %s has %d ready pods, and reports %+v", step.Name, ready[step.Name], step.Status)
		}
	}
	return nil
}

// Quiet waits for the space to settle, and then checks that the services write nothing for that long.
func (s *Space) Quiet(duration time.Duration) {
	s.t.Helper()
	s.Settle()
	since := time.Now()
	Consistently(s.t, duration, func() error { return Equal("writes after settling", nil, s.requests(since, ".*", "")) })
}

// DataSources returns the status and the body of a pod's list URL.
func (s *Space) DataSources(pod string) (int, string) {
	status, body := Get(s.GatewayURL() + "/dataSources/" + pod)
	return status, strings.TrimSpace(body)
}
