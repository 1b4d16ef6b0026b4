// Package controller declares a controller by what it is for and what it owns. CONTRIBUTING.md has an example.
package controller

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/operator/worklist"
)

// leastWorkers keeps one slow object from holding up the others.
const leastWorkers = 4

// Key names what a controller reconciles.
type Key = types.NamespacedName

// Reconciler brings one object up to date, and is called again if it fails. The object may be gone.
type Reconciler func(context.Context, Key) error

// Controller runs a Reconciler on the leader, in the namespaces that no other installation serves.
type Controller struct {
	namespaces *service.Namespaces
	triggers   []Trigger
	work       worklist.Relay
	// declared is that of the trigger For, if there is one.
	declared func(Key) bool
}

// Trigger leads from the objects of a cache to the names that are reconciled when they change.
type Trigger struct {
	subscribe func(add func(Key))
	list      func(namespace string, add func(Key))
	declared  func(Key) bool
}

// For reconciles the objects that users declare. The first one in a free namespace has the installation acquire that.
func For[T metav1.Object](declared *service.Cache[T]) Trigger {
	trigger := Follows(declared, Name[T])
	trigger.declared = declared.Has
	return trigger
}

// ForGroups is For where several objects are reconciled together, under a name that each of them leads to.
func ForGroups[T metav1.Object](declared *service.Cache[T], groupOf func(T) []string) Trigger {
	trigger, members := Follows(declared, groupOf), declared.Index(groupOf)
	trigger.declared = func(key Key) bool { return len(members(key)) > 0 }
	return trigger
}

// Owns reconciles the owner of an object.
func Owns[T metav1.Object](owned *service.Cache[T]) Trigger { return Follows(owned, Owner[T]) }

// Follows reconciles the names that an object leads to, in its namespace.
func Follows[T metav1.Object](cache *service.Cache[T], leadsTo func(T) []string) Trigger {
	visit := func(object T, add func(Key)) {
		for _, name := range leadsTo(object) {
			add(service.Beside(object, name))
		}
	}
	return Trigger{
		subscribe: func(add func(Key)) { cache.OnVersion(func(object T) { visit(object, add) }) },
		list: func(namespace string, add func(Key)) {
			for _, object := range cache.In(namespace) {
				visit(object, add)
			}
		},
	}
}

// Name leads to an object's own name.
func Name[T metav1.Object](object T) []string { return []string{object.GetName()} }

// Owner leads to the name of the owner that controls an object.
func Owner[T metav1.Object](object T) []string {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		return []string{owner.Name}
	}
	return nil
}

// New adds a controller to a service. The name shows in logs and metrics.
func New(s *service.Service, name string, reconcile Reconciler, triggers ...Trigger) *Controller {
	c := &Controller{namespaces: s.Namespaces(), triggers: triggers}
	for _, trigger := range triggers {
		trigger.subscribe(c.Add)
		if trigger.declared != nil {
			c.declared = trigger.declared
		}
	}
	c.namespaces.OnChange(c.recheckIn)
	s.OnRecheck(c.Recheck)
	s.Lead(func(ctx context.Context) error {
		list := c.work.Open(s, name)
		list.Workers = max(list.Workers, leastWorkers)
		c.Recheck()
		return list.Run(ctx, func(ctx context.Context, key Key, _ []string) error { return c.reconcileIfOurs(ctx, key, reconcile) })
	})
	return c
}

func (c *Controller) reconcileIfOurs(ctx context.Context, key Key, reconcile Reconciler) error {
	switch {
	case c.namespaces.Taken(key.Namespace):
		return nil
	case c.declared == nil, c.namespaces.Ours(key.Namespace):
		return reconcile(ctx, key)
	case c.declared(key):
		return c.namespaces.Acquire(ctx, key.Namespace) // The Lease's watch brings the work again.
	}
	return nil
}

// Add has a name reconciled.
func (c *Controller) Add(key Key) { c.work.Add(key) }

// AddAfter is Add for a change of which no watch tells. Of several times, the earliest counts.
func (c *Controller) AddAfter(delay time.Duration, key Key) { c.work.AddAfter(delay, key) }

// Recheck has everything reconciled.
func (c *Controller) Recheck() { c.recheckIn(metav1.NamespaceAll) }

func (c *Controller) recheckIn(namespace string) {
	for _, trigger := range c.triggers {
		trigger.list(namespace, c.Add)
	}
}

// WriteStatus stores the status of an updated copy, if that differs. It fails with a conflict if the
// object has changed meanwhile, so it never undoes a condition of someone else's.
func WriteStatus(ctx context.Context, s *service.Service, stored, updated client.Object) error {
	if equality.Semantic.DeepEqual(stored, updated) {
		return nil
	}
	return s.Client.Status().Update(ctx, updated)
}
