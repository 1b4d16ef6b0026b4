// Package worklist runs a reconciler that is told which parts of its subject have changed. One
// object can own ten thousand pods; a change of one should not cost a look at all of them.
package worklist

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"bitflow.com/bitflow/libs/operator/service"
)

// Reconciler brings some parts of a subject up to date. If it fails, it gets them again later.
type Reconciler func(ctx context.Context, subject types.NamespacedName, parts []string) error

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// List is the work of a replica for as long as it leads.
type List struct {
	// Workers is how many subjects are reconciled at once.
	Workers int

	name    string
	service *service.Service
	relay   *Relay
	queue   queue

	mu    sync.Mutex
	dirty map[types.NamespacedName]sets.Set[string]
}

// Relay passes changes on to the current list, and drops them while the replica does not lead.
type Relay struct{ current atomic.Pointer[List] }

// Open returns an empty list, which gets the relay's changes from now until its Run returns. The
// name shows in logs and metrics.
func (r *Relay) Open(s *service.Service, name string) *List {
	retries := workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, 5*time.Second)
	list := &List{
		Workers: s.Workers, name: name, service: s, relay: r,
		queue: workqueue.NewTypedRateLimitingQueueWithConfig(retries, workqueue.TypedRateLimitingQueueConfig[reconcile.Request]{Name: name}),
		dirty: map[types.NamespacedName]sets.Set[string]{},
	}
	r.current.Store(list)
	return list
}

// Add is List.Add.
func (r *Relay) Add(subject types.NamespacedName, parts ...string) {
	if list := r.current.Load(); list != nil {
		list.Add(subject, parts...)
	}
}

// AddAfter adds a subject after a delay, unless it is due sooner.
func (r *Relay) AddAfter(delay time.Duration, subject types.NamespacedName) {
	if list := r.current.Load(); list != nil {
		list.queue.AddAfter(reconcile.Request{NamespacedName: subject}, delay)
	}
}

// Add asks for the subject to be reconciled, with these parts if any.
func (l *List) Add(subject types.NamespacedName, parts ...string) {
	l.mark(subject, parts)
	l.queue.Add(reconcile.Request{NamespacedName: subject})
}

// AddAfter is Add after a delay.
func (l *List) AddAfter(delay time.Duration, subject types.NamespacedName, parts ...string) *time.Timer {
	return time.AfterFunc(delay, func() { l.Add(subject, parts...) })
}

func (l *List) mark(subject types.NamespacedName, parts []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.dirty[subject] == nil {
		l.dirty[subject] = sets.New[string]()
	}
	l.dirty[subject].Insert(parts...)
}

func (l *List) take(subject types.NamespacedName) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	parts := sets.List(l.dirty[subject])
	delete(l.dirty, subject)
	return parts
}

// Run works through the list until the context ends.
func (l *List) Run(ctx context.Context, reconciler Reconciler) error {
	defer l.relay.current.Store(nil)
	work, err := controller.NewUnmanaged(l.name, controller.Options{
		MaxConcurrentReconciles: l.Workers,
		SkipNameValidation:      new(true), // each new list uses the name again
		UsePriorityQueue:        new(false),
		RecoverPanic:            new(false), // what a reconciler remembers could be half updated
		Logger:                  ctrllog.Log,
		NewQueue:                func(string, workqueue.TypedRateLimiter[reconcile.Request]) queue { return l.queue },
		Reconciler: reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			began, parts := time.Now(), l.take(request.NamespacedName)
			err := reconciler(ctx, request.NamespacedName, parts)
			l.service.Checked(began, err)
			if err == nil || ctx.Err() != nil {
				return reconcile.Result{}, nil //nolint:nilerr // the Lease is lost, and the next leader looks at everything
			}
			l.mark(request.NamespacedName, parts)
			return reconcile.Result{}, err
		}),
	})
	if err != nil {
		return err
	}
	return work.Start(ctx)
}

// Alarm has a subject reconciled again. It keeps only the earliest time that it is given.
type Alarm struct {
	timer *time.Timer
	at    time.Time
}

// Set is List.Add at that time, unless the time is zero.
func (a *Alarm) Set(list *List, at time.Time, subject types.NamespacedName, parts ...string) {
	if at.IsZero() || a.at.After(time.Now()) && !a.at.After(at) {
		return
	}
	a.Stop()
	a.at, a.timer = at, list.AddAfter(time.Until(at), subject, parts...)
}

// Stop ends the use of an alarm, which may be nil.
func (a *Alarm) Stop() {
	if a != nil && a.timer != nil {
		a.timer.Stop()
	}
}

// parallelWrites is how many requests one reconcile has open at once.
const parallelWrites = 32

// Parallel calls do for every item, several at a time, and returns the first error.
func Parallel[T any](items []T, do func(T) error) error {
	var group errgroup.Group
	group.SetLimit(parallelWrites)
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}
