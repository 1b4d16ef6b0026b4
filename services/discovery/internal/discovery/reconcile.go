package discovery

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
)

// lookAgain is the wait for a name that someone else's source has. No watch tells when it is free.
const lookAgain = 10 * time.Second

func (d *discovery) reconcile(ctx context.Context, key types.NamespacedName) error {
	if offering := append(d.pods(key), d.services(key)...); len(offering) > 0 {
		return d.keep(ctx, key, offering[0], d.sources.Get(key))
	}
	d.warned.Delete(key)
	return d.remove(ctx, d.sources.Get(key))
}

func (d *discovery) keep(ctx context.Context, key types.NamespacedName, offering *target, stored *apiv1.BitflowSource) error {
	if stored == nil {
		// The watch may be behind our own write, and does not show a source that lacks our label.
		stored = &apiv1.BitflowSource{}
		if err := d.service.Client.Get(ctx, key, stored); apierrors.IsNotFound(err) {
			stored = nil
		} else if err != nil {
			return fmt.Errorf("read source %q: %w", key.Name, err)
		}
	}
	if stored != nil && ownerOf(stored) == nil {
		d.warn(key, offering, "NameTaken", fmt.Sprintf("source %s is someone else's, and is left alone", key.Name))
		d.controller.AddAfter(lookAgain, key)
		return nil
	}
	nodeLabel := d.settings.Get().SourceNodeLabel
	wanted, err := offering.source(stored, nodeLabel)
	if err != nil {
		// A source that it has already stays, as its analysis would go with it.
		d.warn(key, offering, "InvalidSource", err.Error())
		return nil // only an edit can mend it, which the watch will bring
	}
	d.warned.Delete(key)
	if wanted == nil || equality.Semantic.DeepEqual(wanted, stored) {
		return nil
	}
	if stored == nil {
		return d.service.Client.Create(ctx, wanted)
	}
	// From a cache that is behind, a new leader would undo the last one's edit, and so restart the analysis twice.
	if live, err := d.read(ctx, offering.kind, types.NamespacedName{Namespace: key.Namespace, Name: offering.Name}); err != nil || live == nil || *live != *offering.offer {
		return err // the watch will bring what has changed
	}
	return d.service.Client.Update(ctx, wanted)
}

func (d *discovery) warn(key types.NamespacedName, about *target, reason, message string) {
	if last, _ := d.warned.Swap(key, message); last != message {
		d.service.Events.Event(about.ref(), corev1.EventTypeWarning, reason, message)
	}
}

// remove deletes a source once an uncached read bears out that nothing offers it.
func (d *discovery) remove(ctx context.Context, stored *apiv1.BitflowSource) error {
	if stored == nil || ownerOf(stored) == nil {
		return nil
	}
	owner := ownerOf(stored)
	if live, err := d.read(ctx, owner.Kind, types.NamespacedName{Namespace: stored.Namespace, Name: owner.Name}); err != nil || live != nil {
		return err // the watch will bring it
	}
	return client.IgnoreNotFound(d.service.Client.Delete(ctx, stored.DeepCopy(), client.Preconditions{UID: &stored.UID}))
}

// read returns what a Pod or a Service offers, if anything, without a cache.
func (d *discovery) read(ctx context.Context, kind string, key types.NamespacedName) (*offer, error) {
	var object client.Object = &corev1.Service{}
	if kind == podKind {
		object = &corev1.Pod{}
	}
	if err := d.service.Client.Get(ctx, key, object); err != nil {
		return nil, client.IgnoreNotFound(fmt.Errorf("read %s %q: %w", kind, key.Name, err))
	}
	return readTarget(object).offer, nil
}
