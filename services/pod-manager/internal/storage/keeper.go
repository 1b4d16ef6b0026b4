// Package storage provides the claims and folders that hold checkpoints, and removes them once their
// assignment has been gone for the step's retention.
//
// Providing and removing run side by side, and perhaps in two leaders in turn. They are ordered by the
// record's resourceVersion: no pod is created before the record's time has been taken back, and nothing
// is removed by a version of the record that still had it.
package storage

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/analysis"
	"bitflow.com/bitflow/libs/analysis/assignments"
	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/readback"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/operator/worklist"
)

// Keeper knows the installation's checkpoint storage.
type Keeper struct {
	service *analysis.Service
	// image is the pod manager's own, in which removers run.
	image           string
	claims, folders *readback.Store[*record]

	work   worklist.Relay
	leader atomic.Pointer[leader]
}

// Watch keeps a Keeper up to date for as long as the service runs.
func Watch(s *analysis.Service, image string) *Keeper {
	k := &Keeper{service: s, image: image}
	k.claims, k.folders = k.watch(&corev1.PersistentVolumeClaim{}), k.watch(&corev1.ConfigMap{})
	return k
}

func (k *Keeper) watch(kind client.Object) *readback.Store[*record] {
	records := readback.New((*record).owner, func(ctx context.Context, key types.NamespacedName) (*record, error) {
		object := kind.DeepCopyObject().(client.Object)
		if err := k.service.Client.Get(ctx, key, object); err != nil {
			return nil, err
		}
		return k.read(object), nil
	}, k.work.Add)
	ours := cache.Options{DefaultLabelSelector: k.selector(), DefaultTransform: service.Reduce(readRecord)}
	service.Watch(k.service.Service, kind, ours, records.Watched)
	return records
}

func (k *Keeper) selector() labels.Selector {
	return service.WithLabel(k.service.PodSelector(), apiv1.LabelPod)
}

// Changed takes a change of a step, or of some of its assignments or pods.
func (k *Keeper) Changed(step types.NamespacedName, pods ...string) {
	if l := k.leader.Load(); l != nil {
		if _, hasStorage := l.steps.Load(step); hasStorage {
			l.list.Add(step, pods...)
		}
	}
}

// Recheck has every record looked at again.
func (k *Keeper) Recheck() {
	k.claims.Announce()
	k.folders.Announce()
}

// leader is what a replica remembers while it leads. None of it is needed by the next one.
type leader struct {
	*Keeper
	mirror *assignments.Mirror
	pods   *readback.Store[*podstate.Pod]
	list   *worklist.List
	// steps holds a *step for each step that has records.
	steps sync.Map
}

// step is what is remembered about one step's records. Only that step's reconcile touches it.
type step struct {
	key  types.NamespacedName
	spec *spec.Step
	// pods are those that have records, each with its alarm, if it has one.
	pods map[string]*worklist.Alarm
	// removing have a folder that is being removed, and queued one that waits for its turn.
	removing, queued sets.Set[string]
}

// Lead removes what has expired, until the context ends.
func (k *Keeper) Lead(ctx context.Context, mirror *assignments.Mirror, pods *readback.Store[*podstate.Pod]) error {
	l := &leader{Keeper: k, mirror: mirror, pods: pods, list: k.work.Open(k.service.Service, "checkpoints")}
	k.leader.Store(l)
	defer k.leader.Store(nil)
	k.Recheck()
	return l.list.Run(ctx, l.reconcile)
}

func (l *leader) step(key types.NamespacedName) *step {
	st, _ := l.steps.LoadOrStore(key, &step{key: key, pods: map[string]*worklist.Alarm{}, removing: sets.New[string](), queued: sets.New[string]()})
	return st.(*step)
}

// wake has a pod's records looked at again by that time.
func (l *leader) wake(st *step, pod string, at time.Time) {
	if st.pods[pod] == nil {
		st.pods[pod] = &worklist.Alarm{}
	}
	st.pods[pod].Set(l.list, at, st.key, pod)
}
