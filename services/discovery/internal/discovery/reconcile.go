package discovery

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/worklist"
)

// lookAgain is the wait for a name that someone else's source has. No watch tells when it is free.
const lookAgain = 10 * time.Second

// term is what a leader remembers.
type term struct {
	*discovery
	list *worklist.List
	// warned holds, by source, the last warning, so that it is raised once.
	warned sync.Map
}

func (t *term) reconcile(ctx context.Context, key types.NamespacedName, _ []string) error {
	t.mu.Lock()
	offering, stored, taken := t.targets[key], t.sources[key], t.rivals.Have(key.Namespace)
	t.mu.Unlock()
	switch {
	case taken:
		return nil
	case offering != nil:
		return t.keep(ctx, key, offering, stored)
	default:
		t.warned.Delete(key)
		return t.remove(ctx, stored)
	}
}

func (t *term) keep(ctx context.Context, key types.NamespacedName, offering *target, stored *apiv1.BitflowSource) error {
	if stored == nil {
		// The watch may be behind our own write, and does not show a source that lacks our label.
		stored = &apiv1.BitflowSource{}
		if err := t.service.Client.Get(ctx, key, stored); apierrors.IsNotFound(err) {
			stored = nil
		} else if err != nil {
			return fmt.Errorf("read source %q: %w", key.Name, err)
		}
	}
	if stored != nil && ownerOf(stored) == nil {
		t.warn(key, offering, "NameTaken", fmt.Sprintf("source %s is someone else's, and is left alone", key.Name))
		t.list.AddAfter(lookAgain, key)
		return nil
	}
	nodeLabel := t.settings.Get().SourceNodeLabel
	wanted, err := offering.source(stored, nodeLabel)
	if err != nil {
		// A source that it has already stays, as its analysis would go with it.
		t.warn(key, offering, "InvalidSource", err.Error())
		return nil // only an edit can mend it, which the watch will bring
	}
	t.warned.Delete(key)
	if wanted == nil || equality.Semantic.DeepEqual(wanted, stored) {
		return nil
	}
	if stored == nil {
		return t.service.Client.Create(ctx, wanted)
	}
	// From a cache that is behind, a new leader would undo the last one's edit, and so restart the analysis twice.
	if live, err := t.read(ctx, offering.kind, types.NamespacedName{Namespace: key.Namespace, Name: offering.Name}); err != nil || live == nil || *live != *offering.offer {
		return err // the watch will bring what has changed
	}
	return t.service.Client.Update(ctx, wanted)
}

func (t *term) warn(key types.NamespacedName, about *target, reason, message string) {
	if last, _ := t.warned.Swap(key, message); last != message {
		t.service.Events.Event(about.ref(), corev1.EventTypeWarning, reason, message)
	}
}

// remove deletes a source once an uncached read bears out that nothing offers it.
func (t *term) remove(ctx context.Context, stored *apiv1.BitflowSource) error {
	if stored == nil || ownerOf(stored) == nil {
		return nil
	}
	owner := ownerOf(stored)
	if live, err := t.read(ctx, owner.Kind, types.NamespacedName{Namespace: stored.Namespace, Name: owner.Name}); err != nil || live != nil {
		return err // the watch will bring it
	}
	return client.IgnoreNotFound(t.service.Client.Delete(ctx, stored.DeepCopy(), client.Preconditions{UID: &stored.UID}))
}

// read returns what a Pod or a Service offers, if anything, without a cache.
func (t *term) read(ctx context.Context, kind string, key types.NamespacedName) (*offer, error) {
	var object client.Object = &corev1.Service{}
	if kind == podKind {
		object = &corev1.Pod{}
	}
	if err := t.service.Client.Get(ctx, key, object); err != nil {
		return nil, client.IgnoreNotFound(fmt.Errorf("read %s %q: %w", kind, key.Name, err))
	}
	return readTarget(object).offer, nil
}
