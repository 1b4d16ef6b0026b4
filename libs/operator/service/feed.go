package service

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// The API server sends a bookmark two seconds before a watch times out, so this asks for one at once.
	probeSeconds = 3
	// catchUpLimit leaves time for a second probe, as the first bookmark can come too early.
	catchUpLimit = 7 * time.Second
)

// ErrBehind says that a feed lacks changes that the API server is known to have.
var ErrBehind = errors.New("the watch is behind the API server")

// Feed hands the objects of one kind to a service that keeps them in a form of its own. Unlike a
// Cache it holds no copy, and can prove that the service has seen all that has happened.
type Feed struct {
	source func(namespace string) *toolscache.ListWatch
	set    func(client.Object)
	remove func(types.NamespacedName)
	// known has the version of each object, and belongs to the reflector's goroutine.
	known map[types.NamespacedName]string
	// version is the resourceVersion up to which the handlers have seen everything.
	version atomic.Pointer[string]
}

// NewFeed watches a kind that the service has declared with Use. It calls the handlers one at a time,
// and the service is not ready before set has seen every object.
func NewFeed[T client.Object](s *Service, kind T, list client.ObjectList, set func(T), remove func(types.NamespacedName)) (*Feed, error) {
	watcher, err := client.NewWithWatch(s.rest, client.Options{Scheme: s.scheme, Mapper: s.mapper})
	if err != nil {
		return nil, err
	}
	f := &Feed{
		known:  map[types.NamespacedName]string{},
		source: func(namespace string) *toolscache.ListWatch { return listWatch(watcher, list, namespace) },
		set:    func(object client.Object) { set(object.(T)); s.Changed() },
		remove: func(key types.NamespacedName) { remove(key); s.Changed() },
	}
	s.ReadyWhen(func() bool { return f.version.Load() != nil })
	s.Go(func(ctx context.Context) error {
		toolscache.NewReflector(inPages(f.source(s.WatchNamespace), f.relist), kind, feedStore{f}, 0).RunWithContext(ctx)
		return nil
	})
	return f, nil
}

func listWatch(c client.WithWatch, empty client.ObjectList, namespace string) *toolscache.ListWatch {
	return &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list := empty.DeepCopyObject().(client.ObjectList)
			return list, c.List(ctx, list, &client.ListOptions{Namespace: namespace, Limit: options.Limit, Continue: options.Continue, Raw: &options})
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return c.Watch(ctx, empty.DeepCopyObject().(client.ObjectList), &client.ListOptions{Namespace: namespace, Raw: &options})
		},
	}
}

// relist hands over what has changed, as the pages come. It leaves the reflector nothing to hold.
func (f *Feed) relist(each func(visit func(client.Object)) error) ([]runtime.Object, error) {
	gone := sets.KeySet(f.known)
	if err := each(func(object client.Object) {
		key := KeyOf(object)
		if gone.Delete(key); f.known[key] != object.GetResourceVersion() {
			f.known[key] = object.GetResourceVersion()
			f.set(object)
		}
	}); err != nil {
		return nil, err
	}
	for key := range gone {
		delete(f.known, key)
		f.remove(key)
	}
	return nil, nil
}

// CatchUp returns nil once the handlers have seen every change in a namespace that was made before
// the call. What they hold is then as fresh as an uncached list, at a cost that does not depend on how
// many objects there are. It takes a second or two. Any error but ErrBehind says that the API server
// gave no proof either way.
//
// The versions of the objects cannot show this: deleting the newest lowers the highest. Nor can the
// API server's own version, which every write to any kind raises. So a second watch tells what has
// happened between the feed's version and that one.
func (f *Feed) CatchUp(ctx context.Context, namespace string) error {
	ctx, cancel := context.WithTimeout(ctx, catchUpLimit)
	defer cancel()
	seen := f.version.Load()
	if seen == nil {
		return ErrBehind
	}
	// A list without a resourceVersion is a consistent read, and this one is of a single name.
	list, err := f.source(namespace).ListWithContext(ctx, metav1.ListOptions{FieldSelector: "metadata.name=bitflow"})
	if err != nil {
		return fmt.Errorf("read the API server's version: %w", err)
	}
	now := list.(metav1.ListInterface).GetResourceVersion()
	if !reaches(now, *seen) {
		return fmt.Errorf("the API server's version %q does not follow from %q", now, *seen)
	}

	p := &progress{through: *seen, lastChange: *seen}
	for !reaches(p.through, now) {
		if err := p.probe(ctx, f.source(namespace), now); err != nil {
			return fmt.Errorf("follow the changes from version %s to %s: %w", *seen, now, err)
		}
	}
	if !WaitFor(ctx, func() bool { return reaches(*f.version.Load(), p.lastChange) }) {
		return ErrBehind
	}
	return nil
}

// progress is how far a second watch has come, and the version of the last change on its way.
type progress struct{ through, lastChange string }

// probe watches until it has come as far as the goal, or up to the first bookmark.
func (p *progress) probe(ctx context.Context, source *toolscache.ListWatch, goal string) error {
	events, err := source.WatchWithContext(ctx, metav1.ListOptions{ResourceVersion: p.through, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(probeSeconds))})
	if err != nil {
		return err
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		if event.Type == watch.Error {
			return apierrors.FromObject(event.Object)
		}
		version := event.Object.(metav1.Object).GetResourceVersion()
		if reaches(version, p.through) {
			p.through = version
		}
		if event.Type == watch.Bookmark {
			return nil
		}
		p.lastChange = version
		if reaches(version, goal) {
			return nil
		}
	}
	Pause(ctx, time.Second/10) // in case that something on the way ends every watch at once
	return ctx.Err()
}

// reaches reports whether a version is the goal or a later one. It is false for those that have no order.
func reaches(version, goal string) bool {
	order, err := resourceversion.CompareResourceVersion(version, goal)
	return err == nil && order >= 0
}

// feedStore is what a reflector writes to. An informer's handlers run behind a queue, so that
// nothing tells which version they have reached.
type feedStore struct{ *Feed }

func (f feedStore) Add(object any) error { return f.Update(object) }
func (feedStore) Resync() error          { return nil }

func (f feedStore) Update(item any) error {
	object := item.(client.Object)
	f.known[KeyOf(object)] = object.GetResourceVersion()
	f.set(object)
	return f.Bookmark(object.GetResourceVersion())
}

func (f feedStore) Delete(item any) error {
	object := item.(client.Object)
	delete(f.known, KeyOf(object))
	f.remove(KeyOf(object))
	return f.Bookmark(object.GetResourceVersion())
}

// Replace follows relist.
func (f feedStore) Replace(_ []any, version string) error { return f.Bookmark(version) }

func (f feedStore) Bookmark(version string) error {
	f.version.Store(&version)
	return nil
}
