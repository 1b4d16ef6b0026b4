package manager

import (
	"iter"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/libs/operator/multimap"
)

func keyOf(object metav1.Object) key { return beside(object, object.GetName()) }

// beside names an object in the namespace of another. No name ever refers to a different one.
func beside(object metav1.Object, name string) key {
	return key{Namespace: object.GetNamespace(), Name: name}
}

// table holds the objects of a kind, by namespace and name.
type table[T metav1.Object] map[string]map[string]T

// track returns a watch's handler that fills the table. With the lock held, it calls changed for
// the version that goes, and then for the one that comes.
func (t *table[T]) track(lock sync.Locker, changed func(object T, present bool)) func(T, bool) {
	all := table[T]{}
	*t = all
	return func(object T, deleted bool) {
		namespace, name := object.GetNamespace(), object.GetName()
		lock.Lock()
		defer lock.Unlock()
		if old, had := all[namespace][name]; had {
			changed(old, false)
		}
		if deleted {
			if delete(all[namespace], name); len(all[namespace]) == 0 {
				delete(all, namespace)
			}
			return
		}
		if all[namespace] == nil {
			all[namespace] = map[string]T{}
		}
		all[namespace][name] = object
		changed(object, true)
	}
}

func (t table[T]) get(name key) T { return t[name.Namespace][name.Name] }

// in yields the objects of a namespace, or of all, in order.
func (t table[T]) in(namespace string) iter.Seq[T] {
	namespaces := []string{namespace}
	if namespace == metav1.NamespaceAll {
		namespaces = slices.Sorted(maps.Keys(t))
	}
	return func(yield func(T) bool) {
		for _, namespace := range namespaces {
			for _, name := range slices.Sorted(maps.Keys(t[namespace])) {
				if !yield(t[namespace][name]) {
					return
				}
			}
		}
	}
}

// links leads from an object to the names of others in its namespace.
type links = multimap.Sets[key, string]
