package service

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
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

// WithLabel narrows a selector to the objects that have one of Bitflow's labels.
func WithLabel(selector labels.Selector, key string) labels.Selector {
	exists, _ := labels.NewRequirement(key, selection.Exists, nil) // our keys are valid
	return selector.Add(*exists)
}

// Reduce makes a DefaultTransform that keeps only what read returns. An informer may hand it what
// it has already reduced, so a read that returns a From must leave that as it is.
func Reduce[From, To any](read func(From) To) toolscache.TransformFunc {
	return func(object any) (any, error) {
		if whole, ok := object.(From); ok {
			return read(whole), nil
		}
		return object, nil
	}
}
