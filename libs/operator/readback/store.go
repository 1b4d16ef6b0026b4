// Package readback is a cache that shows a service its own writes at once. An informer's shows
// them only when the watch has caught up, and a reconcile in between would write again.
package readback

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

// verifyAfter is how long an object may go unseen by the watch. A watch that is restarted never
// reports what came and went meanwhile, so such an object would otherwise stay for ever.
const verifyAfter = 30 * time.Second

// Owner is what an object belongs to, in the terms of package worklist: a part of a subject in the
// object's namespace. Without a subject, the object is not ours.
type Owner struct {
	Subject types.NamespacedName
	Part    string
}

// Store holds the newest known version of each of our objects of one kind.
type Store[T metav1.Object] struct {
	ownerOf func(T) Owner
	fetch   func(context.Context, types.NamespacedName) (T, error)
	changed func(subject types.NamespacedName, parts ...string)

	mu      sync.RWMutex
	entries map[types.NamespacedName]entry[T]
	// owned is the names of the objects, by subject and part.
	owned map[types.NamespacedName]map[string][]string
}

type entry[T any] struct {
	object T
	// verify is set until the watch has seen this version.
	verify *time.Timer
}

// New returns an empty store. fetch reads an object without a cache.
func New[T metav1.Object](ownerOf func(T) Owner, fetch func(context.Context, types.NamespacedName) (T, error),
	changed func(subject types.NamespacedName, parts ...string),
) *Store[T] {
	return &Store[T]{
		ownerOf: ownerOf, fetch: fetch, changed: changed,
		entries: map[types.NamespacedName]entry[T]{}, owned: map[types.NamespacedName]map[string][]string{},
	}
}

// Watched takes an event from the watch.
func (s *Store[T]) Watched(object T, deleted bool) { s.put(object, deleted, true) }

// Saw takes an object from the reply to a request.
func (s *Store[T]) Saw(object T) { s.put(object, false, false) }

func (s *Store[T]) put(object T, deleted, watched bool) {
	key := types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
	s.mu.Lock()
	defer s.mu.Unlock()
	if old, ok := s.entries[key]; ok {
		// A deletion that the watch missed comes with the last version that it did see.
		ends := deleted && old.object.GetUID() == object.GetUID()
		age, err := resourceversion.CompareResourceVersion(object.GetResourceVersion(), old.object.GetResourceVersion())
		// What only the watch has told us, the watch may overrule: etcd may have been restored.
		trusted := watched && old.verify == nil
		if !ends && !trusted && err == nil && (age < 0 || age == 0 && !watched) {
			return
		}
		s.remove(key, old)
	}
	owner := s.ownerOf(object)
	if deleted || owner.Subject.Name == "" {
		return
	}
	added := entry[T]{object: object}
	if !watched {
		added.verify = time.AfterFunc(verifyAfter, func() { s.verify(key, object) })
	}
	s.entries[key] = added
	if s.owned[owner.Subject] == nil {
		s.owned[owner.Subject] = map[string][]string{}
	}
	s.owned[owner.Subject][owner.Part] = append(s.owned[owner.Subject][owner.Part], key.Name)
	s.changed(owner.Subject, owner.Part)
}

func (s *Store[T]) remove(key types.NamespacedName, old entry[T]) {
	if old.verify != nil {
		old.verify.Stop()
	}
	delete(s.entries, key)
	owner := s.ownerOf(old.object)
	parts := s.owned[owner.Subject]
	if parts[owner.Part] = slices.DeleteFunc(parts[owner.Part], func(name string) bool { return name == key.Name }); len(parts[owner.Part]) == 0 {
		delete(parts, owner.Part)
	}
	if len(parts) == 0 {
		delete(s.owned, owner.Subject)
	}
	s.changed(owner.Subject, owner.Part)
}

func (s *Store[T]) verify(key types.NamespacedName, object T) {
	ctx, cancel := context.WithTimeout(context.Background(), verifyAfter)
	defer cancel()
	live, err := s.fetch(ctx, key)
	if apierrors.IsNotFound(err) {
		s.put(object, true, false)
		return
	}
	if err == nil {
		s.Saw(live)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if timer := s.entries[key].verify; timer != nil {
		timer.Reset(verifyAfter)
	}
}

// Of returns the objects that belong to a part.
func (s *Store[T]) Of(subject types.NamespacedName, part string) []T {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var objects []T
	for _, name := range s.owned[subject][part] {
		objects = append(objects, s.entries[types.NamespacedName{Namespace: subject.Namespace, Name: name}].object)
	}
	return objects
}

// Get returns an object, or the zero value.
func (s *Store[T]) Get(namespace, name string) T {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.entries[types.NamespacedName{Namespace: namespace, Name: name}].object
}

// Parts returns the parts of a subject to which any object belongs.
func (s *Store[T]) Parts(subject types.NamespacedName) []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Keys(s.owned[subject]))
}

// All returns every object.
func (s *Store[T]) All() []T {
	s.mu.RLock()
	defer s.mu.RUnlock()
	objects := make([]T, 0, len(s.entries))
	for _, e := range s.entries {
		objects = append(objects, e.object)
	}
	return objects
}

// Announce reports every object as changed.
func (s *Store[T]) Announce() {
	for _, object := range s.All() {
		owner := s.ownerOf(object)
		s.changed(owner.Subject, owner.Part)
	}
}
