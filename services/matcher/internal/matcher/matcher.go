// Package matcher keeps the index of assignments in step with the cluster, and serves it.
package matcher

import (
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/analysis"
	"bitflow.com/bitflow/libs/analysis/match"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

var subscribersGauge = service.Metrics.NewGauge(prometheus.GaugeOpts{
	Name: "bitflow_matcher_subscribers", Help: "Services that follow this replica's assignments.",
})

type matcher struct {
	pb.UnimplementedMatcherServiceServer
	service  *analysis.Service
	reserved spec.Reserved
	tenancy  *tenancy
	validity *validity
	feeds    []*service.Feed

	mu          sync.Mutex
	index       *match.Index
	catalog     *match.Catalog
	owed        owedOutputs
	subscribers sets.Set[*subscriber]
}

// subscriber collects what has changed since it was last sent anything. So a slow one costs no
// more memory than a snapshot, and never holds up the others.
type subscriber struct {
	pending match.Changes
	// since is when the oldest edit was made that it has not been told of.
	since time.Time
	wake  chan struct{}
}

// Setup makes a service the matcher.
func Setup(s *analysis.Service) error {
	m := &matcher{
		service: s, reserved: spec.Reserved{Namespace: s.Namespace, ServiceAccounts: s.ServiceAccounts, Secret: s.TLSSecret},
		index: match.NewIndex(s.PodPrefix), subscribers: sets.New[*subscriber](),
		owed: owedOutputs{},
	}
	m.catalog = match.NewCatalog(m.index)
	m.tenancy = watchTenancy(s.Service, m.resend)
	m.validity = newValidity(s.Service, m.tenancy)
	sources, err := service.NewFeed(s.Service, &apiv1.BitflowSource{}, &apiv1.BitflowSourceList{}, m.setSource, m.deleteSource)
	if err != nil {
		return err
	}
	steps, err := service.NewFeed(s.Service, newStep(), newStepList(), m.setStep, m.deleteStep)
	if err != nil {
		return err
	}
	m.feeds = []*service.Feed{sources, steps}
	pb.RegisterMatcherServiceServer(s.GRPC, m)
	s.Go(m.keepCatalog)
	s.Lead(m.tenancy.acquire)
	s.Lead(m.validity.report)
	s.OnRecheck(m.recheck)
	return nil
}

func newStep() *unstructured.Unstructured {
	step := &unstructured.Unstructured{}
	step.SetGroupVersionKind(apiv1.GroupVersion.WithKind(apiv1.StepKind))
	return step
}

func newStepList() *unstructured.UnstructuredList {
	steps := &unstructured.UnstructuredList{}
	steps.SetGroupVersionKind(apiv1.GroupVersion.WithKind(apiv1.StepKind + "List"))
	return steps
}

func (m *matcher) setSource(object *apiv1.BitflowSource) {
	source := spec.ReadSource(object)
	m.validity.observe(object, source.Problems.String())
	m.edit(func() { m.index.SetSource(source) })
}

func (m *matcher) deleteSource(key types.NamespacedName) {
	m.validity.forget(key)
	m.edit(func() { m.index.DeleteSource(key) })
}

func (m *matcher) deleteStep(key types.NamespacedName) {
	m.tenancy.onStep(key, true)
	m.edit(func() {
		m.index.DeleteStep(key)
		m.catalog.FileStep(key, nil)
		delete(m.owed, key)
	})
}

func (m *matcher) setStep(object *unstructured.Unstructured) {
	key := client.ObjectKeyFromObject(object)
	m.tenancy.onStep(key, false)
	step, _ := m.reserved.ReadStep(object)
	progress := progressOf(object)
	m.edit(func() {
		m.owed.note(step, object)
		// Most events are only the pod manager's status writes, of which just status.shards matters here.
		if known, _ := m.index.Step(key); !spec.SameVersion(known, step) {
			m.index.SetStep(step)
		}
		m.catalog.FileStep(key, progress)
	})
}

// edit changes the index. It is settled by whoever reads it next, once for a whole burst of edits.
func (m *matcher) edit(change func()) {
	began := time.Now()
	defer m.service.Checked(began, nil)
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
	for sub := range m.subscribers {
		if sub.since.IsZero() {
			sub.since = began
		}
		service.Nudge(sub.wake)
	}
}

// read calls look with the index settled and locked.
func (m *matcher) read(look func()) error {
	if !m.service.Ready() {
		return service.ErrUnsynced
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.publish(m.index.Settle())
	look()
	return nil
}

func (m *matcher) publish(changes match.Changes) {
	for sub := range m.subscribers {
		maps.Copy(sub.pending.Steps, changes.Steps)
		maps.Copy(sub.pending.Pods, changes.Pods)
	}
}

// resend has the subscribers told of a whole namespace again.
func (m *matcher) resend(namespace string) {
	m.validity.recheck()
	m.edit(func() { m.publish(m.index.Within(namespace)) })
}

func (m *matcher) recheck() {
	m.validity.recheck()
	m.edit(func() { m.publish(m.index.Everything()) })
}
