package node

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/tools/localcluster/internal/sandbox"
)

// An observation is what the agent knows of a pod, beyond its object.
type observation struct {
	address, hostAddress string
	startTime            metav1.Time
	containers           map[string]corev1.ContainerStatus // those that have been attempted
	ended                bool
	nodeReady            bool
	ignoresResize        bool
}

// podStatus returns the status that a kubelet would report. It equals the pod's own while nothing
// changes, and keeps the conditions that others own.
func podStatus(pod *corev1.Pod, seen observation, now metav1.Time) corev1.PodStatus {
	status := *pod.Status.DeepCopy()
	status.ObservedGeneration = pod.Generation
	status.StartTime = &seen.startTime
	status.PodIP, status.PodIPs = seen.address, []corev1.PodIP{{IP: seen.address}}
	status.HostIP, status.HostIPs = seen.hostAddress, []corev1.HostIP{{IP: seen.hostAddress}}

	var incomplete, unready []string
	var resizing bool
	describe := func(spec *corev1.Container, before []corev1.ContainerStatus) corev1.ContainerStatus {
		container := containerStatus(pod, spec, seen, before)
		resizing = resizing || !equality.Semantic.DeepEqual(*container.Resources, spec.Resources)
		return container
	}
	status.InitContainerStatuses, status.ContainerStatuses = nil, nil
	for _, spec := range pod.Spec.InitContainers {
		container := describe(&spec, pod.Status.InitContainerStatuses)
		done := hasRun(container)
		if !sandbox.IsSidecar(&spec) {
			done = succeeded(container)
			container.Ready = done
		} else if !container.Ready {
			unready = append(unready, spec.Name)
		}
		if !done {
			incomplete = append(incomplete, spec.Name)
		}
		status.InitContainerStatuses = append(status.InitContainerStatuses, container)
	}
	for _, spec := range pod.Spec.Containers {
		container := describe(&spec, pod.Status.ContainerStatuses)
		if !container.Ready {
			unready = append(unready, spec.Name)
		}
		status.ContainerStatuses = append(status.ContainerStatuses, container)
	}
	status.Phase = phase(status.ContainerStatuses, seen.ended)

	conditions := podConditions{list: status.Conditions, generation: pod.Generation, now: now}
	conditions.set(corev1.PodScheduled, verdict{holds: true})
	conditions.set(corev1.PodReadyToStartContainers, verdict{holds: !seen.ended})
	conditions.set(corev1.PodInitialized, allDone(incomplete, "ContainersNotInitialized", "incomplete"))
	containersReady := allDone(unready, "ContainersNotReady", "unready")
	conditions.set(corev1.ContainersReady, containersReady)
	conditions.set(corev1.PodReady, readiness(pod, containersReady, seen.nodeReady))
	if resizing {
		conditions.set(corev1.PodResizeInProgress, verdict{holds: true})
	} else {
		conditions.remove(corev1.PodResizeInProgress)
	}
	status.Conditions = conditions.list
	return status
}

func containerStatus(pod *corev1.Pod, spec *corev1.Container, seen observation, before []corev1.ContainerStatus) corev1.ContainerStatus {
	status, attempted := seen.containers[spec.Name]
	if !attempted {
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
		if len(pod.Spec.InitContainers) > 0 {
			status.State.Waiting.Reason = "PodInitializing"
		}
	}
	status.Name, status.Image = spec.Name, spec.Image
	status.Started = cmp.Or(status.Started, new(status.State.Running != nil))
	status.AllocatedResources = spec.Resources.Requests
	status.Resources = &spec.Resources
	for _, earlier := range before {
		if seen.ignoresResize && earlier.Name == spec.Name && earlier.Resources != nil {
			status.Resources = earlier.Resources
		}
	}
	return status
}

func hasRun(container corev1.ContainerStatus) bool {
	return container.State.Waiting == nil || container.LastTerminationState.Terminated != nil
}

func succeeded(container corev1.ContainerStatus) bool {
	return container.State.Terminated != nil && container.State.Terminated.ExitCode == 0
}

func phase(containers []corev1.ContainerStatus, ended bool) corev1.PodPhase {
	all := func(holds func(corev1.ContainerStatus) bool) bool {
		return !slices.ContainsFunc(containers, func(c corev1.ContainerStatus) bool { return !holds(c) })
	}
	switch {
	case ended && all(succeeded):
		return corev1.PodSucceeded
	case ended:
		return corev1.PodFailed
	case all(hasRun):
		return corev1.PodRunning
	}
	return corev1.PodPending
}

// A verdict is a condition without its type and times.
type verdict struct {
	holds           bool
	reason, message string
}

func allDone(laggards []string, reason, adjective string) verdict {
	if len(laggards) == 0 {
		return verdict{holds: true}
	}
	return verdict{reason: reason, message: fmt.Sprintf("containers with %s status: %v", adjective, laggards)}
}

func readiness(pod *corev1.Pod, containers verdict, nodeReady bool) verdict {
	if !containers.holds {
		return containers
	}
	// Kubernetes marks the pods of such a node unready whenever they change. To disagree would start a write loop.
	if !nodeReady {
		return verdict{reason: "NodeNotReady"}
	}
	for _, gate := range pod.Spec.ReadinessGates {
		if !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == gate.ConditionType && c.Status == corev1.ConditionTrue
		}) {
			return verdict{reason: "ReadinessGatesNotReady", message: fmt.Sprintf("condition %q is not True", gate.ConditionType)}
		}
	}
	return verdict{holds: true}
}

type podConditions struct {
	list       []corev1.PodCondition
	generation int64
	now        metav1.Time
}

func (c *podConditions) set(kind corev1.PodConditionType, v verdict) {
	condition := corev1.PodCondition{
		Type: kind, Status: corev1.ConditionFalse, Reason: v.reason, Message: v.message,
		ObservedGeneration: c.generation, LastTransitionTime: c.now,
	}
	if v.holds {
		condition.Status = corev1.ConditionTrue
	}
	for i, before := range c.list {
		if before.Type != kind {
			continue
		}
		if before.Status == condition.Status {
			condition.LastTransitionTime = before.LastTransitionTime
		}
		c.list[i] = condition
		return
	}
	c.list = append(c.list, condition)
}

func (c *podConditions) remove(kind corev1.PodConditionType) {
	c.list = slices.DeleteFunc(c.list, func(condition corev1.PodCondition) bool { return condition.Type == kind })
}
