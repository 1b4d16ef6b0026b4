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

// List is the work of one term of a leader.
type List struct {
	name  string
	queue queue

	mu    sync.Mutex
	dirty map[types.NamespacedName]sets.Set[string]
}

// New returns an empty list. The name shows in logs and metrics.
func New(name string) *List {
	retries := workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, 5*time.Second)
	return &List{
		name:  name,
		queue: workqueue.NewTypedRateLimitingQueueWithConfig(retries, workqueue.TypedRateLimitingQueueConfig[reconcile.Request]{Name: name}),
		dirty: map[types.NamespacedName]sets.Set[string]{},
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
func (l *List) Run(ctx context.Context, s *service.Service, reconciler Reconciler) error {
	work, err := controller.NewUnmanaged(l.name, controller.Options{
		MaxConcurrentReconciles: s.Workers,
		SkipNameValidation:      new(true), // each term uses the name again
		UsePriorityQueue:        new(false),
		RecoverPanic:            new(false), // what a reconciler remembers could be half updated
		Logger:                  ctrllog.Log,
		NewQueue:                func(string, workqueue.TypedRateLimiter[reconcile.Request]) queue { return l.queue },
		Reconciler: reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			began, parts := time.Now(), l.take(request.NamespacedName)
			err := reconciler(ctx, request.NamespacedName, parts)
			s.Checked(began, err)
			if err == nil || ctx.Err() != nil {
				return reconcile.Result{}, nil //nolint:nilerr // the term is over, and the next looks at everything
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

// Relay passes changes on to the list of the current term, and drops them between terms.
type Relay struct{ atomic.Pointer[List] }

// Add is List.Add.
func (r *Relay) Add(subject types.NamespacedName, parts ...string) {
	if list := r.Load(); list != nil {
		list.Add(subject, parts...)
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
