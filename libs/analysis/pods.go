package analysis

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"bitflow.com/bitflow/libs/analysis/podstate"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/readback"
	"bitflow.com/bitflow/libs/operator/service"
)

// PodSelector selects the installation's analysis pods, and so keeps all others out of memory.
func (c *Config) PodSelector() labels.Selector {
	return service.WithLabel(labels.SelectorFromSet(c.Labels), apiv1.LabelStep)
}

// WatchPods keeps a store of those of the installation's analysis pods that have these fields, and
// calls changed for what changes in it.
func (s *Service) WatchPods(only fields.Selector, changed func(step types.NamespacedName, pods ...string)) *readback.Store[*podstate.Pod] {
	owner := func(pod *podstate.Pod) readback.Owner { return readback.Owner{Subject: pod.StepKey(), Part: pod.Name} }
	pods := readback.New(owner, s.GetPod, changed)
	ours := cache.Options{DefaultLabelSelector: s.PodSelector(), DefaultFieldSelector: only, DefaultTransform: service.Reduce(podstate.Read)}
	service.Watch(s.Service, &corev1.Pod{}, ours, pods.Watched)
	return pods
}

// GetPod reads a pod without a cache. One that lacks the installation's labels counts as not ours.
func (s *Service) GetPod(ctx context.Context, key types.NamespacedName) (*podstate.Pod, error) {
	object := &corev1.Pod{}
	if err := s.Client.Get(ctx, key, object); err != nil {
		return nil, err
	}
	pod := podstate.Read(object)
	if !s.PodSelector().Matches(labels.Set(object.Labels)) {
		pod.Step = ""
	}
	return pod, nil
}
