package service

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/analysis/podstate"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/readback"
)

// Watch calls handle, on every replica, for each object of a kind and for each change of one. T is
// the kind's type, or what options.DefaultTransform makes of it. The service is not ready before
// handle has seen every object.
func Watch[T any](s *Service, kind client.Object, options cache.Options, handle func(object T, deleted bool)) error {
	options.Scheme, options.Mapper = s.scheme, s.mapper
	if options.DefaultNamespaces == nil && s.WatchNamespace != "" {
		options.DefaultNamespaces = map[string]cache.Config{s.WatchNamespace: {}}
	}
	if options.DefaultTransform == nil {
		options.DefaultTransform = cache.TransformStripManagedFields()
	}
	informers, err := cache.New(s.rest, options)
	if err != nil {
		return fmt.Errorf("watch %T: %w", kind, err)
	}
	informer, err := informers.GetInformer(context.Background(), kind)
	if err != nil {
		return fmt.Errorf("watch %T: %w", kind, err)
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { handle(object.(T), false) },
		UpdateFunc: func(_, object any) { handle(object.(T), false) },
		DeleteFunc: func(object any) {
			if missed, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
				object = missed.Obj
			}
			handle(object.(T), true)
		},
	})
	if err != nil {
		return fmt.Errorf("watch %T: %w", kind, err)
	}
	s.Go(informers.Start)
	// The informer's own HasSynced turns true while the handler still has objects to see.
	s.ReadyWhen(registration.HasSynced)
	return nil
}

// Named restricts a watch to the objects of one name, in one namespace or, if that is empty, in all.
// RBAC can then do the same.
func Named(namespace, name string) cache.Options {
	return cache.Options{
		DefaultNamespaces:    map[string]cache.Config{namespace: {}},
		DefaultFieldSelector: fields.OneTermEqualSelector("metadata.name", name),
	}
}

// PodSelector selects the installation's analysis pods, and so keeps all others out of memory.
func (c *Config) PodSelector() labels.Selector {
	return WithLabel(labels.SelectorFromSet(c.Labels), apiv1.LabelStep)
}

// WithLabel narrows a selector to the objects that have one of Bitflow's labels.
func WithLabel(selector labels.Selector, key string) labels.Selector {
	exists, _ := labels.NewRequirement(key, selection.Exists, nil) // our keys are valid
	return selector.Add(*exists)
}

// WatchPods keeps a store of those of the installation's analysis pods that have these fields, and
// calls changed for what changes in it.
func (s *Service) WatchPods(only fields.Selector, changed func(step types.NamespacedName, pods ...string)) (*readback.Store[*podstate.Pod], error) {
	owner := func(pod *podstate.Pod) readback.Owner { return readback.Owner{Subject: pod.StepKey(), Part: pod.Name} }
	pods := readback.New(owner, s.GetPod, changed)
	return pods, Watch(s, &corev1.Pod{}, cache.Options{DefaultLabelSelector: s.PodSelector(), DefaultFieldSelector: only, DefaultTransform: podstate.Transform}, pods.Watched)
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
