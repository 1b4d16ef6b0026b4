package service

import (
	"cmp"
	"context"
	"fmt"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Namespaces keeps two installations from working in one namespace. A Lease in each says which one serves it.
type Namespaces struct {
	Leases  *Cache[*coordinationv1.Lease]
	service *Service
}

// Namespaces starts to watch those Leases, unless the service does already.
func (s *Service) Namespaces() *Namespaces {
	if s.namespaces == nil {
		s.namespaces = &Namespaces{NewCache[*coordinationv1.Lease](s, &coordinationv1.Lease{}, Named(s.WatchNamespace, s.namespaceLease)), s}
	}
	return s.namespaces
}

// HolderOf returns the installation that a Lease names, or "" if there is no Lease.
func HolderOf(lease *coordinationv1.Lease) string {
	if lease == nil {
		return ""
	}
	return cmp.Or(ptr.Deref(lease.Spec.HolderIdentity, ""), "unknown")
}

// Holder returns the installation that serves a namespace, or "".
func (n *Namespaces) Holder(namespace string) string {
	return HolderOf(n.Leases.Get(types.NamespacedName{Namespace: namespace, Name: n.service.namespaceLease}))
}

// Ours reports whether this installation serves a namespace.
func (n *Namespaces) Ours(namespace string) bool { return n.Holder(namespace) == n.service.Identity() }

// Taken reports whether another one does.
func (n *Namespaces) Taken(namespace string) bool {
	holder := n.Holder(namespace)
	return holder != "" && holder != n.service.Identity()
}

// OnChange calls changed when a namespace's holder may have changed.
func (n *Namespaces) OnChange(changed func(namespace string)) {
	n.Leases.OnChange(func(lease *coordinationv1.Lease, _ bool) { changed(lease.Namespace) })
}

// Acquire asks for a namespace that seems to be free. The watch tells who got it.
func (n *Namespaces) Acquire(ctx context.Context, namespace string) error {
	err := n.service.Client.Create(ctx, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: n.service.namespaceLease},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new(n.service.Identity())},
	})
	if client.IgnoreAlreadyExists(err) != nil && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return fmt.Errorf("acquire namespace %q: %w", namespace, err)
	}
	return nil
}
