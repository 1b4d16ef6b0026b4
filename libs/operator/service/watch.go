package service

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/selection"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Watch is NewCache for a service that only needs to hear of changes.
func Watch[T metav1.Object](s *Service, kind client.Object, options cache.Options, handle func(object T, deleted bool)) {
	NewCache[T](s, kind, options).OnChange(handle)
}

// WatchMany is Watch for a custom resource of which there may be tens of thousands. Its options must have no transform.
func WatchMany[T client.Object](s *Service, kind T, options cache.Options, handle func(object T, deleted bool)) {
	trimmed := func(each func(func(client.Object)) error) (objects []runtime.Object, err error) {
		err = each(func(object client.Object) {
			object.SetManagedFields(nil)
			objects = append(objects, object)
		})
		return objects, err
	}
	newCache[T](s, kind, options, func(source toolscache.ListerWatcher) toolscache.ListerWatcher {
		return inPages(toolscache.ToListerWatcherWithContext(source), trimmed)
	}).OnChange(handle)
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
