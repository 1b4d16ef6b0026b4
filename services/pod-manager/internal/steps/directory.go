package steps

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/rollout"
	"bitflow.com/bitflow/libs/analysis/roster"
	"bitflow.com/bitflow/libs/operator/multimap"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// filingPause is how long changes may pile up while nobody reads the directory.
const filingPause = 2 * time.Second

// directory is what users' reads are answered from. A change only notes the pods that it concerns, so
// that it holds up no reconcile, and whoever reads next files them.
type directory struct {
	// noting is taken under the locks of the caches, so nothing else is taken under it.
	noting  sync.Mutex
	unfiled multimap.Sets[types.NamespacedName, string] // by step
	// unsettled is set when the settings have changed, which bear on why a pod is only due.
	unsettled atomic.Bool

	mu     sync.Mutex
	roster *roster.Roster
	nodes  *nodePods
	// crashed has the pods whose crash is shown, which time alone ends.
	crashed map[types.NamespacedName]*podstate.Pod
	expired time.Time
}

func newDirectory() *directory {
	return &directory{
		unfiled: multimap.Sets[types.NamespacedName, string]{},
		roster:  roster.New(), nodes: newNodePods(), crashed: map[types.NamespacedName]*podstate.Pod{},
	}
}

func (d *directory) note(step types.NamespacedName, pods ...string) {
	d.noting.Lock()
	defer d.noting.Unlock()
	for _, pod := range pods {
		d.unfiled.Set(step, pod, true)
	}
}

func (d *directory) takeNotes() (unfiled multimap.Sets[types.NamespacedName, string]) {
	d.noting.Lock()
	defer d.noting.Unlock()
	unfiled, d.unfiled = d.unfiled, multimap.Sets[types.NamespacedName, string]{}
	return unfiled
}

func (m *manager) keepDirectory(ctx context.Context) error {
	for ctx.Err() == nil {
		_ = m.readDirectory(func(*directory) {}) // it fails only until the service is ready
		service.Pause(ctx, filingPause)
	}
	return nil
}

// readDirectory calls look with the directory up to date and locked.
func (m *manager) readDirectory(look func(*directory)) error {
	if !m.service.Ready() {
		return service.ErrUnsynced
	}
	d := m.directory
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	d.expireCrashes(now)
	if d.unsettled.Swap(false) {
		for _, pod := range d.roster.ListPods("").GetDue() {
			d.note(types.NamespacedName{Namespace: pod.GetNamespace(), Name: pod.GetStep()}, pod.GetName())
		}
	}
	for step, pods := range d.takeNotes() {
		m.file(step, pods.UnsortedList(), now)
	}
	look(d)
	return nil
}

// expireCrashes does not look for each read, as all pods may be crashing.
func (d *directory) expireCrashes(now time.Time) {
	if now.Sub(d.expired) < filingPause {
		return
	}
	d.expired = now
	for _, pod := range d.crashed {
		if pod.RecentCrash(now).Reason == "" {
			d.note(pod.StepKey(), pod.Name)
		}
	}
}

func (m *manager) file(step types.NamespacedName, names []string, now time.Time) {
	d, view := m.directory, m.mirror.Read(step, names...)
	judge := rollout.NewStep(view.Step, &m.service.Installation, m.settings.Get())
	for _, name := range names {
		key, pod := types.NamespacedName{Namespace: step.Namespace, Name: name}, m.pods.Get(step.Namespace, name)
		d.roster.Set(key, judge, view.Assignments[name], pod, now)
		d.nodes.set(key, pod)
		delete(d.crashed, key)
		if pod != nil && pod.RecentCrash(now).Reason != "" {
			d.crashed[key] = pod
		}
	}
}

func (m *manager) ListPods(request *pb.ListPodsRequest, stream pb.PodManagerService_ListPodsServer) error {
	var whole *pb.ListPodsResponse
	if err := m.readDirectory(func(d *directory) { whole = d.roster.ListPods(request.GetNamespace()) }); err != nil {
		return err
	}
	return service.SendSplit(whole, stream.Send)
}

func (m *manager) PagePods(_ context.Context, request *pb.PagePodsRequest) (response *pb.PagePodsResponse, err error) {
	err = m.readDirectory(func(d *directory) { response = d.roster.PagePods(request) })
	return response, err
}

func (m *manager) FindPods(_ context.Context, request *pb.FindPodsRequest) (response *pb.FindPodsResponse, err error) {
	err = m.readDirectory(func(d *directory) { response = d.roster.FindPods(request) })
	return response, err
}

func (m *manager) CountPods(_ context.Context, request *pb.CountPodsRequest) (response *pb.CountPodsResponse, err error) {
	err = m.readDirectory(func(d *directory) { response = d.roster.CountPods(request) })
	return response, err
}

func (m *manager) SampleTroubles(_ context.Context, request *pb.SampleTroublesRequest) (response *pb.SampleTroublesResponse, err error) {
	err = m.readDirectory(func(d *directory) { response = d.roster.SampleTroubles(request) })
	return response, err
}
