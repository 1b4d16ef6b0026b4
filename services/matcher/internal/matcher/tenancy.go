package matcher

import (
	"context"
	"fmt"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/operator/multimap"
	"bitflow.com/bitflow/libs/operator/naming"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/operator/worklist"
)

var conflictsGauge = service.Metrics.NewGauge(prometheus.GaugeOpts{
	Name: "bitflow_namespace_conflicts", Help: "Namespaces that this installation should serve, but another one does.",
})

// tenancy keeps two installations from working in one namespace.
type tenancy struct {
	service    *service.Service
	namespaces *service.Namespaces
	self       string
	// changed is called when a namespace has come to be served, or has ceased to.
	changed func(namespace string)
	work    worklist.Relay

	mu sync.Mutex
	// These are by namespace. One stays served while its Lease is missing, so that deleting the
	// Lease interrupts nothing.
	leases    map[string]*coordinationv1.Lease
	steps     multimap.Sets[string, string]
	served    sets.Set[string]
	conflicts sets.Set[string]
}

func watchTenancy(s *service.Service, changed func(namespace string)) *tenancy {
	t := &tenancy{
		service: s, namespaces: s.Namespaces(), self: s.Identity(), changed: changed,
		leases: map[string]*coordinationv1.Lease{}, steps: multimap.Sets[string, string]{}, served: sets.New[string](), conflicts: sets.New[string](),
	}
	t.namespaces.Leases.OnChange(t.onLease)
	return t
}

func (t *tenancy) serves(namespace string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.served.Has(namespace)
}

// rival returns the other installation that serves the namespace, or "".
func (t *tenancy) rival(namespace string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if lease := t.leases[namespace]; lease != nil && !t.served.Has(namespace) {
		return service.HolderOf(lease)
	}
	return ""
}

func (t *tenancy) onLease(lease *coordinationv1.Lease, deleted bool) {
	namespace, ours := lease.Namespace, service.HolderOf(lease) == t.self
	t.mu.Lock()
	t.leases[namespace] = lease
	if deleted {
		delete(t.leases, namespace)
	}
	flipped := t.served.Has(namespace) != ours
	setMember(t.served, namespace, ours)
	t.review(namespace)
	t.mu.Unlock()
	if flipped {
		t.changed(namespace)
	}
}

func (t *tenancy) onStep(key types.NamespacedName, deleted bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	had := t.steps[key.Namespace] != nil
	t.steps.Set(key.Namespace, key.Name, !deleted)
	if !had || t.steps[key.Namespace] == nil {
		t.review(key.Namespace)
	}
}

func setMember(set sets.Set[string], item string, member bool) {
	if member {
		set.Insert(item)
	} else {
		set.Delete(item)
	}
}

// wants reports whether the installation has business in the namespace.
func (t *tenancy) wants(namespace string) bool {
	return namespace == t.service.WatchNamespace || t.steps[namespace] != nil
}

func (t *tenancy) review(namespace string) {
	setMember(t.conflicts, namespace, t.wants(namespace) && t.leases[namespace] != nil && !t.served.Has(namespace))
	conflictsGauge.Set(float64(len(t.conflicts)))
	t.work.Add(types.NamespacedName{Namespace: namespace, Name: naming.InstallationLease})
}

// acquire runs on the leader, and asks for the namespaces in which the installation has business.
func (t *tenancy) acquire(ctx context.Context) error {
	list := t.work.Open(t.service, "namespaces")
	t.mu.Lock()
	for namespace := range sets.KeySet(t.steps).Insert(t.service.WatchNamespace).Delete("") {
		t.review(namespace)
	}
	t.mu.Unlock()
	return list.Run(ctx, t.reconcile)
}

func (t *tenancy) reconcile(ctx context.Context, key types.NamespacedName, _ []string) error {
	t.mu.Lock()
	lease, wanted, conflict := t.leases[key.Namespace], t.wants(key.Namespace), t.conflicts.Has(key.Namespace)
	t.mu.Unlock()
	switch {
	case conflict:
		message := fmt.Sprintf("installation %s does nothing in namespace %s, which %s serves; if that one is gone, delete its pods and the Lease %s",
			t.self, key.Namespace, service.HolderOf(lease), key.Name)
		t.service.Log.Warn("A namespace is taken", zap.String("detail", message))
		t.service.Events.Event(lease, corev1.EventTypeWarning, "NamespaceTaken", message)
	case wanted && lease == nil:
		return t.namespaces.Acquire(ctx, key.Namespace)
	}
	return nil
}
