package budget

import (
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"bitflow.com/bitflow/libs/analysis/names"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// Own is what a template says about one container's resources. A pod records it, because its
// spec soon holds only what its share gave it.
type Own struct {
	Request Size `json:"request,omitzero"`
	Limit   Size `json:"limit,omitzero"`
}

// Running yields the containers that run for as long as the pod does, and whether each is a sidecar.
func Running(pod *corev1.PodSpec) iter.Seq2[*corev1.Container, bool] {
	return func(yield func(*corev1.Container, bool) bool) {
		for i := range pod.Containers {
			if !yield(&pod.Containers[i], false) {
				return
			}
		}
		for i := range pod.InitContainers {
			if isSidecar(&pod.InitContainers[i]) && !yield(&pod.InitContainers[i], true) {
				return
			}
		}
	}
}

func isSidecar(container *corev1.Container) bool {
	return container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

// Demand returns what bounds the running containers of a template.
func Demand(template *corev1.PodSpec, minimum Size) []*pb.Container {
	fixed := isGuaranteed(template)
	var containers []*pb.Container
	for container := range Running(template) {
		containers = append(containers, &pb.Container{
			Name:    container.Name,
			Request: SizeOf(container.Resources.Requests).Proto(),
			Limit:   SizeOf(container.Resources.Limits).Proto(),
			Minimum: minimum.Proto(),
			Fixed:   fixed,
		})
	}
	if template.Resources != nil {
		part := Share(SizeOf(template.Resources.Limits), len(containers))
		for _, container := range containers {
			container.Limit = FromProto(container.GetLimit()).Max(part).capped(FromProto(container.GetLimit())).Proto()
		}
	}
	// An init container runs in the room of the containers that follow it.
	for _, container := range template.InitContainers {
		switch first := containers[0]; {
		case isSidecar(&container):
		case fixed:
			first.Limit = FromProto(first.GetLimit()).Max(SizeOf(container.Resources.Limits)).Proto()
		default:
			first.Minimum = FromProto(first.GetMinimum()).Max(SizeOf(container.Resources.Requests)).Proto()
		}
	}
	return containers
}

// Extended returns what a pod takes of the resources that only some nodes have, such as GPUs and huge pages.
func Extended(spec *corev1.PodSpec) (taken map[string]int64) {
	// The API server makes such a limit the request, so a template need not have the latter.
	for name, amount := range resourcehelper.PodLimits(&corev1.Pod{Spec: *spec}, resourcehelper.PodResourcesOptions{}) {
		if strings.Contains(string(name), "/") || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
			if taken == nil {
				taken = map[string]int64{}
			}
			taken[string(name)] = amount.Value()
		}
	}
	return taken
}

// Apply gives a new pod its sizes, and records whether and within what it may be resized later.
func Apply(pod *corev1.Pod, sizes []*pb.ContainerSize) {
	if len(sizes) == 0 || isGuaranteed(&pod.Spec) {
		return
	}
	own := map[string]Own{}
	// Kubernetes does not resize a pod with resources of its own, and restarts a container that asks for it.
	resizable := pod.Spec.Resources == nil
	var first *pb.ContainerSize
	for container := range Running(&pod.Spec) {
		i := slices.IndexFunc(sizes, func(size *pb.ContainerSize) bool { return size.GetName() == container.Name })
		if i < 0 {
			continue
		}
		if first == nil {
			first = sizes[i]
		}
		own[container.Name] = Own{SizeOf(container.Resources.Requests), SizeOf(container.Resources.Limits)}
		resizable = resizable && !slices.ContainsFunc(container.ResizePolicy, func(policy corev1.ContainerResizePolicy) bool {
			return policy.RestartPolicy == corev1.RestartContainer
		})
		setResources(container, FromProto(sizes[i].GetRequest()), FromProto(sizes[i].GetLimit()))
	}
	for i := range pod.Spec.InitContainers {
		if container := &pod.Spec.InitContainers[i]; !isSidecar(container) {
			// The first container's request is known to satisfy the LimitRange, and this one's limit is not.
			limit := FromProto(first.GetLimit()).capped(SizeOf(container.Resources.Limits)).Max(FromProto(first.GetRequest()))
			request := FromProto(first.GetRequest()).Max(SizeOf(container.Resources.Requests))
			setResources(container, request.Min(limit), limit)
		}
	}
	if resizable && !isGuaranteed(&pod.Spec) {
		record, _ := json.Marshal(own) // strings and numbers
		pod.Annotations[names.AnnotationResources] = string(record)
	}
}

// Recorded reads what Apply recorded. It is nil for a pod that must keep its size.
func Recorded(pod *corev1.Pod) map[string]Own {
	var own map[string]Own
	if json.Unmarshal([]byte(pod.Annotations[names.AnnotationResources]), &own) != nil {
		return nil
	}
	return own
}

func setResources(container *corev1.Container, request, limit Size) {
	requests, limits := corev1.ResourceList{}, corev1.ResourceList{}
	maps.Copy(requests, container.Resources.Requests)
	maps.Copy(requests, request.List())
	maps.Copy(limits, container.Resources.Limits)
	maps.Copy(limits, limit.List())
	container.Resources.Requests, container.Resources.Limits = requests, limits
}

// isGuaranteed reports whether every container has its limits for requests, as it has by default.
func isGuaranteed(pod *corev1.PodSpec) bool {
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, name := range Resources {
			limit := container.Resources.Limits[name]
			if request, ok := container.Resources.Requests[name]; limit.IsZero() || ok && request.Cmp(limit) != 0 {
				return false
			}
		}
	}
	return true
}
