// Package podstate reduces an analysis pod to what the operator decides on. Caches hold this
// form, which is a fraction of the size of a pod.
package podstate

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/analysis/lineage"
	"bitflow.com/bitflow/libs/analysis/names"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/podhealth"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// Pod is one version of a pod. It is never changed in place.
type Pod struct {
	// ObjectMeta has the pod's identity, version and timestamps only.
	metav1.ObjectMeta
	// Step is empty if the pod is not ours, whatever its labels say.
	Step string
	// Source or Group is what it was made for, if either.
	Source, Group string
	// StepUID is that of the owner, if a step owns the pod.
	StepUID types.UID
	// Orphan is set if its step was deleted with --cascade=orphan.
	Orphan      bool
	Autoscaler  names.AutoscalerValues
	Origin      *pb.Origin
	Fingerprint string
	// Unassigned is when its assignment was found gone, if the pod lingers.
	Unassigned time.Time

	// Node is where it runs, or was sent.
	Node    string
	Address string
	Phase   corev1.PodPhase
	// ReadySince is zero unless the pod is Ready.
	ReadySince time.Time
	Restarted  bool
	Trouble    Trouble
	// Crash is the last of one of its containers, if there was any, and CrashedAt its time.
	Crash     Trouble
	CrashedAt time.Time
	// RefusedSince is set while its node turns it down for a reason that another node may not have.
	RefusedSince time.Time
	// VolumeElsewhere is set if that reason is a volume which the node cannot reach. Waiting will not cure it.
	VolumeElsewhere bool
	Evicted         bool

	// Agent is set if the pod was made with one. Connectivity is what that has last reported, and
	// is empty while the agent's container is not running.
	Agent               bool
	Connectivity        apiv1.Connectivity
	ConnectivityMessage string
	// Degraded is why its step does only part of its work, by the same report.
	Degraded Trouble
	// CheckpointClaim names the claim that holds its checkpoints, if any does.
	CheckpointClaim string

	// Containers are those that run for as long as the pod does.
	Containers []Container
	// Extended is what it takes of resources other than CPU and memory.
	Extended map[string]int64
	// Unreported is set while a kubelet has the pod but has not yet said what it made of it.
	Unreported bool
}

// Container is the size of one container.
type Container struct {
	Name    string
	Sidecar bool
	// Spec is what was asked for, and Applied what the kubelet reports.
	Spec, Applied Resources
	// Init is the limit of the init containers that have yet to run in its room. They cannot be resized.
	Init budget.Size
	// Own is what the template gave. It is nil if the container must keep its size.
	Own *budget.Own
}

// Held returns the limit that the container, or an init container in its room, may be running with.
func (c Container) Held() budget.Size { return c.Spec.Limit.Max(c.Applied.Limit).Max(c.Init) }

// Resources are a container's requests and limits.
type Resources struct {
	Request, Limit budget.Size
}

// Read reduces a pod.
func Read(pod *corev1.Pod) *Pod {
	p := &Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion,
			CreationTimestamp: pod.CreationTimestamp, DeletionTimestamp: pod.DeletionTimestamp,
		},
		Source:      pod.Annotations[apiv1.AnnotationSource],
		Group:       pod.Annotations[apiv1.AnnotationGroup],
		Origin:      lineage.OriginOf(pod),
		Fingerprint: pod.Annotations[names.AnnotationFingerprint],
		Node:        cmp.Or(pod.Spec.NodeName, pod.Annotations[names.AnnotationNode]),
		Address:     pod.Status.PodIP,
		Phase:       pod.Status.Phase,
		Trouble:     troubleOf(pod),
		Extended:    budget.Extended(&pod.Spec),
		Unreported:  pod.Spec.NodeName != "" && len(pod.Status.ContainerStatuses) == 0,
	}
	if lineage.Managed(pod) {
		p.Step = pod.Annotations[apiv1.AnnotationStep]
		if owner := metav1.GetControllerOfNoCopy(pod); owner.Kind == apiv1.StepKind {
			p.StepUID = owner.UID
		}
	} else if lineage.IsOrphanedPod(pod) {
		p.Step, p.Orphan = pod.Annotations[apiv1.AnnotationStep], true
	}
	for i, key := range names.AutoscalerAnnotations {
		p.Autoscaler[i] = pod.Annotations[key]
	}
	p.Unassigned, _ = time.Parse(time.RFC3339Nano, pod.Annotations[names.AnnotationUnassigned])
	p.readConditions(pod)
	p.readContainers(pod)
	p.readAgent(pod)
	return p
}

func (p *Pod) readConditions(pod *corev1.Pod) {
	for _, condition := range pod.Status.Conditions {
		holds := condition.Status == corev1.ConditionTrue
		switch {
		case condition.Type == corev1.PodReady && holds && !p.Ended():
			p.ReadySince = latest(condition.LastTransitionTime.Time, pod.CreationTimestamp.Time)
		case condition.Type == corev1.DisruptionTarget && holds:
			p.Evicted = true
		case condition.Type == corev1.PodScheduled && !holds && aboutTheNode(condition.Message):
			p.RefusedSince = latest(condition.LastTransitionTime.Time, pod.CreationTimestamp.Time)
			p.VolumeElsewhere = volumeElsewhere.MatchString(condition.Message)
		}
	}
	for _, status := range pod.Status.ContainerStatuses {
		if isInjected(pod, status.Name) {
			continue
		}
		if crash, at := podhealth.LastCrash(status); at.After(p.CrashedAt) {
			p.Crash, p.CrashedAt = Trouble{Reason: ReasonCrashed, Message: crash.Message + advice[crash.Reason]}, at
		}
		p.Restarted = p.Restarted || status.RestartCount > 0
		// A container can restart between two status updates, with the pod Ready in both.
		if running := status.State.Running; running != nil && p.Ready() {
			p.ReadySince = latest(p.ReadySince, running.StartedAt.Time)
		}
	}
	// The kubelet gives the pod a reason of its own when it does not admit it, or evicts it.
	if p.Phase == corev1.PodFailed && pod.Status.Reason != "" && pod.Status.Reason != "DeadlineExceeded" {
		p.RefusedSince = pod.CreationTimestamp.Time
	}
}

func (p *Pod) readContainers(pod *corev1.Pod) {
	recorded := budget.Recorded(pod)
	statuses := slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses)
	for container, sidecar := range budget.Running(&pod.Spec) {
		c := Container{Name: container.Name, Sidecar: sidecar, Spec: resourcesOf(&container.Resources)}
		c.Applied = c.Spec
		for _, status := range statuses {
			if status.Name == c.Name && status.Resources != nil {
				c.Applied = resourcesOf(status.Resources)
			}
		}
		if own, ok := recorded[c.Name]; ok {
			c.Own = &own
		} else if recorded != nil || isInjected(pod, c.Name) {
			continue
		}
		p.Containers = append(p.Containers, c)
	}
	// An init container cannot be resized, and runs in the room of the first container.
	if p.Phase == corev1.PodPending && pod.Spec.NodeName != "" && len(p.Containers) > 0 {
		for _, container := range pod.Spec.InitContainers {
			done := slices.ContainsFunc(statuses, func(status corev1.ContainerStatus) bool {
				return status.Name == container.Name && status.State.Terminated != nil && status.State.Terminated.ExitCode == 0
			})
			if first := &p.Containers[0]; container.RestartPolicy == nil && !done && !isInjected(pod, container.Name) {
				first.Init = first.Init.Max(budget.SizeOf(container.Resources.Limits))
			}
		}
	}
}

// isInjected reports whether a webhook has added a container, which is then no part of the analysis.
// Each of the template's has our variables, in the pods of every release.
func isInjected(pod *corev1.Pod, name string) bool {
	ours := func(c corev1.Container) bool {
		return slices.ContainsFunc(c.Env, func(v corev1.EnvVar) bool { return v.Name == apiv1.EnvStep })
	}
	named := func(c corev1.Container) bool { return c.Name == name && ours(c) }
	return slices.ContainsFunc(pod.Spec.Containers, ours) && !slices.ContainsFunc(pod.Spec.Containers, named) && !slices.ContainsFunc(pod.Spec.InitContainers, named)
}

func resourcesOf(given *corev1.ResourceRequirements) Resources {
	return Resources{budget.SizeOf(given.Requests), budget.SizeOf(given.Limits)}
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// StepKey names the pod's step.
func (p *Pod) StepKey() types.NamespacedName {
	return types.NamespacedName{Namespace: p.Namespace, Name: p.Step}
}

// Ready reports whether the pod is Ready.
func (p *Pod) Ready() bool { return !p.ReadySince.IsZero() }

// Ended reports whether the pod has failed or finished, and so will not run again.
func (p *Pod) Ended() bool { return podhealth.Ended(p.Phase) }

// Terminating reports whether the pod has been deleted.
func (p *Pod) Terminating() bool { return p.DeletionTimestamp != nil }

// Use returns the limits that the pod may be running with. A resize counts once its status shows it.
func (p *Pod) Use() budget.Size {
	var use budget.Size
	for _, c := range p.Containers {
		use = use.Plus(c.Held())
	}
	return use
}

// Producer returns the pod as its outputs see it, or nil if it is nil or cannot serve them.
func (p *Pod) Producer() *lineage.Producer {
	if p == nil || p.Address == "" || p.Ended() || p.Terminating() {
		return nil
	}
	return &lineage.Producer{UID: p.UID, Address: p.Address, Node: p.Node}
}

// Claim returns what the pod records about its assignment.
func (p *Pod) Claim() *pb.Claim { return &pb.Claim{Pod: p.Name, Source: p.Source, Origin: p.Origin} }
