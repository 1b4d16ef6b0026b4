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

// Owner is the assignment that an object belongs to. Without a step, the object is not ours.
type Owner struct {
	Step types.NamespacedName
	Pod  string
}

// Store holds the newest known version of each of our objects of one kind.
type Store[T metav1.Object] struct {
	ownerOf func(T) Owner
	fetch   func(context.Context, types.NamespacedName) (T, error)
	changed func(step types.NamespacedName, pods ...string)

	mu      sync.RWMutex
	entries map[types.NamespacedName]entry[T]
	// owned is the names of the objects, by step and pod.
	owned map[types.NamespacedName]map[string][]string
}

type entry[T any] struct {
	object T
	// verify is set until the watch has seen this version.
	verify *time.Timer
}

// New returns an empty store. fetch reads an object without a cache.
func New[T metav1.Object](ownerOf func(T) Owner, fetch func(context.Context, types.NamespacedName) (T, error),
	changed func(step types.NamespacedName, pods ...string),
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
	if deleted || owner.Step.Name == "" {
		return
	}
	added := entry[T]{object: object}
	if !watched {
		added.verify = time.AfterFunc(verifyAfter, func() { s.verify(key, object) })
	}
	s.entries[key] = added
	if s.owned[owner.Step] == nil {
		s.owned[owner.Step] = map[string][]string{}
	}
	s.owned[owner.Step][owner.Pod] = append(s.owned[owner.Step][owner.Pod], key.Name)
	s.changed(owner.Step, owner.Pod)
}

func (s *Store[T]) remove(key types.NamespacedName, old entry[T]) {
	if old.verify != nil {
		old.verify.Stop()
	}
	delete(s.entries, key)
	owner := s.ownerOf(old.object)
	pods := s.owned[owner.Step]
	if pods[owner.Pod] = slices.DeleteFunc(pods[owner.Pod], func(name string) bool { return name == key.Name }); len(pods[owner.Pod]) == 0 {
		delete(pods, owner.Pod)
	}
	if len(pods) == 0 {
		delete(s.owned, owner.Step)
	}
	s.changed(owner.Step, owner.Pod)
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

// Of returns the objects that belong to an assignment.
func (s *Store[T]) Of(step types.NamespacedName, pod string) []T {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var objects []T
	for _, name := range s.owned[step][pod] {
		objects = append(objects, s.entries[types.NamespacedName{Namespace: step.Namespace, Name: name}].object)
	}
	return objects
}

// Get returns an object, or the zero value.
func (s *Store[T]) Get(namespace, name string) T {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.entries[types.NamespacedName{Namespace: namespace, Name: name}].object
}

// Pods returns the pods of a step to which any object belongs.
func (s *Store[T]) Pods(step types.NamespacedName) []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Keys(s.owned[step]))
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
		s.changed(owner.Step, owner.Pod)
	}
}
