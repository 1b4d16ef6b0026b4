package service

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Cache holds the objects of one kind, on every replica. All controllers of a service share it, so
// none may change an object in place. T is the kind's type, or what the options' DefaultTransform
// makes of it; controller-runtime's own reader could not return that.
type Cache[T metav1.Object] struct {
	service  *Service
	informer toolscache.SharedIndexInformer
}

// NewCache watches a kind that the service has declared with Use, and panics for any other.
func NewCache[T metav1.Object](s *Service, kind client.Object, options cache.Options) *Cache[T] {
	return newCache[T](s, kind, options, func(source toolscache.ListerWatcher) toolscache.ListerWatcher { return source })
}

func newCache[T metav1.Object](s *Service, kind client.Object, options cache.Options, wrap func(toolscache.ListerWatcher) toolscache.ListerWatcher) *Cache[T] {
	c := &Cache[T]{service: s}
	options.Scheme, options.Mapper = s.scheme, s.mapper
	if options.DefaultNamespaces == nil && s.WatchNamespace != "" {
		options.DefaultNamespaces = map[string]cache.Config{s.WatchNamespace: {}}
	}
	if options.DefaultTransform == nil {
		options.DefaultTransform = cache.TransformStripManagedFields()
	}
	options.NewInformer = func(source toolscache.ListerWatcher, object runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
		c.informer = toolscache.NewSharedIndexInformer(wrap(source), object, resync, indexers)
		return c.informer
	}
	informers, err := cache.New(s.rest, options)
	utilruntime.Must(err)
	_, err = informers.GetInformer(context.Background(), kind)
	utilruntime.Must(err)
	s.Go(informers.Start)
	c.subscribe(func(_, _ any) { s.Changed() }, func(T, bool) { s.Changed() })
	return c
}

// OnChange calls handle for each object, and for each change of one. The service is not ready
// before handle has seen every object.
func (c *Cache[T]) OnChange(handle func(object T, deleted bool)) {
	c.subscribe(func(_, object any) { handle(object.(T), false) }, handle)
}

// OnVersion is OnChange for a handler that also needs the version that a change replaces.
func (c *Cache[T]) OnVersion(handle func(T)) {
	c.subscribe(func(old, object any) { handle(old.(T)); handle(object.(T)) }, func(object T, _ bool) { handle(object) })
}

func (c *Cache[T]) subscribe(updated func(old, object any), handle func(object T, deleted bool)) {
	registration, err := c.informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { handle(object.(T), false) },
		UpdateFunc: updated,
		DeleteFunc: func(object any) {
			if missed, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
				object = missed.Obj
			}
			handle(object.(T), true)
		},
	})
	utilruntime.Must(err) // It fails only once the informer has stopped.
	// The informer's own HasSynced turns true while the handler still has objects to see.
	c.service.ReadyWhen(registration.HasSynced)
}

// Get returns an object, or nil.
func (c *Cache[T]) Get(key types.NamespacedName) T {
	object, _, _ := c.informer.GetStore().GetByKey(toolscache.NamespacedNameAsObjectName(key).String())
	found, _ := object.(T)
	return found
}

// Has reports whether there is an object of that name.
func (c *Cache[T]) Has(key types.NamespacedName) bool {
	_, found, _ := c.informer.GetStore().GetByKey(toolscache.NamespacedNameAsObjectName(key).String())
	return found
}

// In returns the objects of a namespace, or of all, in order.
func (c *Cache[T]) In(namespace string) []T {
	if namespace == metav1.NamespaceAll {
		return sorted[T](c.informer.GetStore().List())
	}
	return c.lookUp(toolscache.NamespaceIndex, namespace)
}

// Index returns the objects that refer to a name, in order.
type Index[T any] func(referred types.NamespacedName) []T

// Index files each object under the names in its own namespace that it refers to.
func (c *Cache[T]) Index(refersTo func(T) []string) Index[T] {
	index := strconv.Itoa(len(c.informer.GetIndexer().GetIndexers()))
	utilruntime.Must(c.informer.AddIndexers(toolscache.Indexers{index: func(object any) (keys []string, _ error) {
		for _, name := range refersTo(object.(T)) {
			keys = append(keys, Beside(object.(T), name).String())
		}
		return keys, nil
	}}))
	return func(referred types.NamespacedName) []T { return c.lookUp(index, referred.String()) }
}

func (c *Cache[T]) lookUp(index, value string) []T {
	found, _ := c.informer.GetIndexer().ByIndex(index, value) // The index exists.
	return sorted[T](found)
}

func sorted[T metav1.Object](found []any) []T {
	objects := make([]T, len(found))
	for i, object := range found {
		objects[i] = object.(T)
	}
	slices.SortFunc(objects, func(a, b T) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return objects
}

// KeyOf names an object.
func KeyOf(object metav1.Object) types.NamespacedName { return Beside(object, object.GetName()) }

// Beside names an object in the namespace of another.
func Beside(object metav1.Object, name string) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: name}
}
