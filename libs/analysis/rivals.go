package analysis

import (
	"sync"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"

	"bitflow.com/bitflow/libs/operator/naming"
	"bitflow.com/bitflow/libs/operator/service"
)

// Rivals is the namespaces that another installation has claimed.
type Rivals struct{ namespaces sync.Map }

// WatchRivals follows the claims, and calls freed when a rival has given one up.
func (s *Service) WatchRivals(freed func()) (*Rivals, error) {
	r := &Rivals{}
	return r, service.Watch(s.Service, &coordinationv1.Lease{}, service.Named(s.WatchNamespace, naming.InstallationLease), func(lease *coordinationv1.Lease, deleted bool) {
		if !deleted && ptr.Deref(lease.Spec.HolderIdentity, "") != s.Identity() {
			r.namespaces.Store(lease.Namespace, true)
		} else if _, was := r.namespaces.LoadAndDelete(lease.Namespace); was {
			freed()
		}
	})
}

// Have reports whether a rival has the namespace.
func (r *Rivals) Have(namespace string) bool {
	_, claimed := r.namespaces.Load(namespace)
	return claimed
}
