package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"bitflow.com/bitflow/libs/operator/conditions"
	"bitflow.com/bitflow/libs/operator/service"
)

type pointer[T any] interface {
	*T
	client.Object
}

// Owned is the objects of one kind that a controller keeps for their owners.
type Owned[T any, P pointer[T]] struct {
	*service.Cache[P]
	// Adopt takes on an object that has the right name and no owner, as users may declare it themselves.
	Adopt bool

	service *service.Service
}

// Own caches the objects of a kind, in order to keep them. The service needs the verbs list, watch, get, create and patch for it.
func Own[T any, P pointer[T]](s *service.Service, options cache.Options) *Owned[T, P] {
	return &Owned[T, P]{Cache: service.NewCache[P](s, P(new(T)), options), service: s}
}

// Unwatched is Own for a kind that the cluster may lack. Each Keep costs a read, and only Keep may be called.
func Unwatched(s *service.Service) *Owned[unstructured.Unstructured, *unstructured.Unstructured] {
	return &Owned[unstructured.Unstructured, *unstructured.Unstructured]{service: s}
}

// Ensure is Keep for a caller that does not need the object. A fault is an error, from which conditions.FaultOf takes it.
func (o *Owned[T, P]) Ensure(ctx context.Context, owner client.Object, wanted P) error {
	_, fault, err := o.Keep(ctx, owner, wanted)
	return cmp.Or(err, fault.Err())
}

// Keep gives an object the fields that are set in wanted, and writes only if it lacks one. Fields that
// others have set stay. It returns the object if the owner has one, and why that is not as wanted, if so.
// If wanted rests on what the object was, give it that resourceVersion: a newer one is then a conflict.
func (o *Owned[T, P]) Keep(ctx context.Context, owner client.Object, wanted P) (P, conditions.Fault, error) {
	basis := wanted.GetResourceVersion()
	wanted.SetResourceVersion("")
	fields, err := o.fieldsOf(owner, wanted)
	if err != nil {
		return nil, conditions.Fault{}, err
	}
	var stored P
	if o.Cache != nil {
		stored = o.Get(service.KeyOf(wanted))
	}
	if stored == nil || !hasFields(stored, fields) {
		stored, err = o.readAfresh(ctx, fields.GroupVersionKind(), service.KeyOf(wanted), basis)
		if err != nil {
			return nil, conditions.Fault{}, fmt.Errorf("read %s %q: %w", fields.GetKind(), fields.GetName(), err)
		}
	}
	if stored != nil {
		if fault := inTheWay(stored, fields, o.Adopt); !fault.None() {
			return nil, fault, nil
		}
		if hasFields(stored, fields) {
			return stored, conditions.Fault{}, nil
		}
	}

	err = o.write(ctx, stored, fields)
	if service.IsRefusal(err) {
		return stored, conditions.Fault{Reason: conditions.ReasonRefused, Message: err.Error()}, nil
	} else if err != nil {
		return nil, conditions.Fault{}, fmt.Errorf("write %s %q: %w", fields.GetKind(), fields.GetName(), err)
	}
	written := P(new(T))
	return written, conditions.Fault{}, runtime.DefaultUnstructuredConverter.FromUnstructured(fields.Object, written)
}

func (o *Owned[T, P]) fieldsOf(owner client.Object, wanted P) (*unstructured.Unstructured, error) {
	kind, err := o.service.Client.GroupVersionKindFor(wanted)
	if err := errors.Join(err, controllerutil.SetControllerReference(owner, wanted, o.service.Client.Scheme())); err != nil {
		return nil, err
	}
	return fieldsOf(wanted, kind)
}

// readAfresh is needed as the cache may be behind our own write, and does not show what lacks our label.
func (o *Owned[T, P]) readAfresh(ctx context.Context, kind schema.GroupVersionKind, key Key, basis string) (P, error) {
	live := P(new(T))
	live.GetObjectKind().SetGroupVersionKind(kind)
	err := o.service.Client.Get(ctx, key, live)
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	if basis != "" && basis != live.GetResourceVersion() {
		return nil, apierrors.NewConflict(schema.GroupResource{}, key.Name, errors.New("the cache is behind"))
	}
	return live, nil
}

// write leaves the API server's reply in fields.
func (o *Owned[T, P]) write(ctx context.Context, stored P, fields *unstructured.Unstructured) error {
	c, manager := o.service.Client, o.service.Component()
	if stored == nil {
		// Unlike an apply, this cannot take over an object that someone else has just made.
		return c.Create(ctx, fields, client.FieldOwner(manager))
	}
	// An apply removes only the fields that an earlier apply has set, so those of the creation are handed over first.
	handOver, err := csaupgrade.UpgradeManagedFieldsPatch(stored, sets.New(manager), manager)
	if handOver != nil {
		err = c.Patch(ctx, stored, client.RawPatch(types.JSONPatchType, handOver))
	}
	if err != nil {
		return err
	}
	fields.SetUID(stored.GetUID())
	fields.SetResourceVersion(stored.GetResourceVersion())
	return c.Apply(ctx, client.ApplyConfigurationFromUnstructured(fields), client.FieldOwner(manager), client.ForceOwnership)
}
