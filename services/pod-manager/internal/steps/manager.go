// Package steps keeps each step's pods in line with its assignments, and writes its status.
package steps

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	core "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/analysis"
	"bitflow.com/bitflow/libs/analysis/assignments"
	"bitflow.com/bitflow/libs/analysis/installation"
	"bitflow.com/bitflow/libs/analysis/lineage"
	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/operator/readback"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/operator/worklist"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/services/pod-manager/internal/capacity"
	"bitflow.com/bitflow/services/pod-manager/internal/storage"
)

// manager is what every replica keeps up to date, so that it can answer reads and is ready to lead.
type manager struct {
	pb.UnimplementedPodManagerServiceServer
	service   *analysis.Service
	settings  *analysis.Settings
	mirror    *assignments.Mirror
	pods      *readback.Store[*podstate.Pod]
	scheduler pb.SchedulerServiceClient
	storage   *storage.Keeper
	// core reads logs, which the service's own clients cannot.
	core core.PodsGetter

	directory *directory
	nodeList  *capacity.NodeList
	reports   *semaphore.Weighted

	work   worklist.Relay
	leader atomic.Pointer[leader]
}

// Setup makes a service the pod manager. The image is its own.
func Setup(s *analysis.Service, image string) error {
	if s.GatewayURL == "" {
		return errors.New("analysis pods need the gateway's address: give -advertise-url or -gateway-service, or set POD_IP")
	}
	connection, err := s.Dial(s.Scheduler)
	if err != nil {
		return err
	}
	m := &manager{service: s, scheduler: pb.NewSchedulerServiceClient(connection), directory: newDirectory(), reports: semaphore.NewWeighted(maxReports)}
	if m.core, err = core.NewForConfig(s.RESTConfig()); err != nil {
		return err
	}
	m.nodeList = capacity.NewNodeList(m.scheduler)
	m.settings = s.WatchSettings(m.settingsChanged)
	m.storage = storage.Watch(s, image)
	if m.mirror, err = assignments.Follow(s, &pb.WatchAssignmentsRequest{OmitOutputLabels: true}, m.changed); err != nil {
		return err
	}
	m.pods = s.WatchPods(fields.Everything(), m.changed)
	pb.RegisterPodManagerServiceServer(s.GRPC, m)
	s.Go(m.keepDirectory)
	s.Lead(m.lead)
	s.OnRecheck(m.recheck)
	return nil
}

func (m *manager) changed(step types.NamespacedName, pods ...string) {
	m.directory.note(step, pods...)
	m.work.Add(step, pods...)
	m.storage.Changed(step, pods...)
}

func (m *manager) settingsChanged() {
	m.directory.unsettled.Store(true)
	if m.leader.Load() != nil {
		m.settings.Report()
		m.recheck()
	}
}

func (m *manager) recheck() {
	if l := m.leader.Load(); l != nil {
		l.epoch.Add(1)
		l.ledger.Recheck()
		m.mirror.Announce()
		m.pods.Announce()
		m.storage.Recheck()
	}
}

// leader is what a replica remembers while it leads. None of it is needed by the next one.
type leader struct {
	*manager
	installation *installation.Installation
	list         *worklist.List
	ledger       *capacity.Ledger
	// epoch changes when every step should read the settings again, and forget its backoff.
	epoch atomic.Int64

	mu    sync.Mutex
	steps map[types.NamespacedName]*step
}

func (m *manager) lead(ctx context.Context) error {
	l := &leader{manager: m, steps: map[types.NamespacedName]*step{}}
	var err error
	if l.installation, err = m.readInstallation(ctx); err != nil {
		return err
	}
	if err := m.catchUp(ctx); err != nil {
		return err
	}
	l.list = m.work.Open(m.service.Service, "steps")
	l.ledger = capacity.New(m.service.Service, m.settings, m.scheduler, l.list.Add)
	m.leader.Store(l)
	defer func() {
		m.leader.Store(nil)
		resetGauges()
	}()

	// The ledger must know every pod before it admits the first new one.
	podsOf := map[types.NamespacedName][]string{}
	for _, pod := range m.pods.All() {
		podsOf[pod.StepKey()] = append(podsOf[pod.StepKey()], pod.Name)
	}
	for key, pods := range podsOf {
		l.reconsider(ctx, l.step(key), pods)
	}
	m.settingsChanged()

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		l.ledger.Run(ctx)
		return nil
	})
	group.Go(func() error { return m.storage.Lead(ctx, m.mirror, m.pods) })
	group.Go(func() error { return l.list.Run(ctx, l.reconcile) })
	return group.Wait()
}

func (m *manager) readInstallation(ctx context.Context) (*installation.Installation, error) {
	s := m.service
	given := new(s.Installation)
	if s.OwnedByPod {
		own, err := s.GetPod(ctx, types.NamespacedName{Namespace: s.Namespace, Name: s.Replica})
		if err != nil {
			return nil, fmt.Errorf("-ownership=pod needs the pod that POD_NAME names: %w", err)
		}
		given.Owner, given.OwnerNamespace = new(lineage.PodOwner(own.Name, own.UID)), s.Namespace
	}
	return given, nil
}

// catchUp reads what the last leader created or resized and our watch may not have brought yet.
func (m *manager) catchUp(ctx context.Context) error {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PodList"))
	var behind []types.NamespacedName
	err := service.ListPages(ctx, m.service.Client, list, func() {
		for i := range list.Items {
			listed := &list.Items[i]
			if known := m.pods.Get(listed.Namespace, listed.Name); known == nil || known.ResourceVersion != listed.ResourceVersion {
				behind = append(behind, service.KeyOf(listed))
			}
		}
	}, client.InNamespace(m.service.WatchNamespace), client.MatchingLabelsSelector{Selector: m.service.PodSelector()})
	if err != nil {
		return fmt.Errorf("list pods: %w", err)
	}
	return worklist.Parallel(behind, func(key types.NamespacedName) error {
		pod, err := m.service.GetPod(ctx, key)
		if err != nil {
			return client.IgnoreNotFound(fmt.Errorf("read pod %s: %w", key, err))
		}
		m.pods.Saw(pod)
		return nil
	})
}

func (l *leader) step(key types.NamespacedName) *step {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.steps[key] == nil {
		l.steps[key] = newStep(key)
	}
	return l.steps[key]
}

func (l *leader) forget(st *step) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.steps, st.key)
}
