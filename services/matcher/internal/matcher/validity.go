package matcher

import (
	"context"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/operator/worklist"
)

var invalidSources = service.Metrics.NewGauge(prometheus.GaugeOpts{Name: "bitflow_invalid_sources", Help: "Sources that are invalid, or were a moment ago."})

// validity writes the status of sources. A valid source has none, and so costs no write.
type validity struct {
	service *service.Service
	tenancy *tenancy
	work    worklist.Relay

	mu sync.Mutex
	// suspects are the sources that are invalid, or whose status says so.
	suspects map[types.NamespacedName]suspect
}

type suspect struct {
	source  *apiv1.BitflowSource
	problem string
}

func newValidity(s *service.Service, t *tenancy) *validity {
	return &validity{service: s, tenancy: t, suspects: map[types.NamespacedName]suspect{}}
}

func (v *validity) observe(source *apiv1.BitflowSource, problem string) {
	key := client.ObjectKeyFromObject(source)
	if problem == "" && source.Status.ValidationError == "" {
		v.forget(key)
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.suspects[key] = suspect{source, problem}
	invalidSources.Set(float64(len(v.suspects)))
	v.work.Add(key)
}

func (v *validity) forget(key types.NamespacedName) {
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.suspects, key)
	invalidSources.Set(float64(len(v.suspects)))
}

func (v *validity) recheck() {
	v.mu.Lock()
	defer v.mu.Unlock()
	for key := range v.suspects {
		v.work.Add(key)
	}
}

// report runs on the leader.
func (v *validity) report(ctx context.Context) error {
	list := v.work.Open(v.service, "source-status")
	v.recheck()
	return list.Run(ctx, v.reconcile)
}

func (v *validity) reconcile(ctx context.Context, key types.NamespacedName, _ []string) error {
	v.mu.Lock()
	found, ok := v.suspects[key]
	v.mu.Unlock()
	if !ok || found.source.Status.ValidationError == found.problem || v.tenancy.rival(key.Namespace) != "" {
		return nil
	}

	source := found.source.DeepCopy()
	source.Status = apiv1.SourceStatus{ValidationError: found.problem}
	if found.problem != "" {
		meta.SetStatusCondition(&source.Status.Conditions, metav1.Condition{
			Type: apiv1.ConditionValid, Status: metav1.ConditionFalse, ObservedGeneration: source.Generation,
			Reason: "Invalid", Message: found.problem,
		})
	}
	err := v.service.Client.Status().Update(ctx, source)
	if err == nil && found.problem != "" {
		v.service.Events.Event(source, corev1.EventTypeWarning, "Invalid", found.problem)
	}
	return service.UnlessBehind(err)
}
