package coordinator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/operator/worklist"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/services/coordinator/internal/region"
)

const (
	// heartbeat is how often a region is looked at without an event: a member's silence makes none.
	heartbeat     = 5 * time.Second
	matcherAnswer = 3 * time.Second
	syncPoll      = 50 * time.Millisecond
)

// leader is what a replica remembers while it leads. None of it is needed by the next one.
type leader struct {
	*coordinator
	list *worklist.List
	// notified is a *notice by the region's key.
	notified sync.Map
	// reaches is a *reach by the region's key.
	reaches sync.Map
}

// reach is what is known of the pods downstream of one region's start.
type reach struct {
	region.Reach
	uid types.UID
}

func (c *coordinator) lead(ctx context.Context) error {
	l := &leader{coordinator: c, list: c.work.Open(c.service.Service, "regions")}
	defer stateGauge.Reset()
	c.recheck()
	return l.list.Run(ctx, l.reconcile)
}

func (l *leader) reconcile(ctx context.Context, key types.NamespacedName, changed []string) error {
	if !l.podWatch.Synced() { // Every member would seem to be gone.
		l.list.AddAfter(syncPoll, key)
		return nil
	}
	namespace := l.observe(ctx, key.Namespace)
	at := slices.IndexFunc(namespace.Regions, func(r *apiv1.BitflowRegion) bool { return r.Name == key.Name })
	if at < 0 || l.namespaces.Taken(key.Namespace) {
		l.forget(key)
		l.reaches.Delete(key)
		return nil
	}
	r := namespace.Regions[at]
	membership, unknown := namespace.MembersOf(r, l.reachOf(key, r.UID, changed))
	status, due := region.Next(r, membership, func(name string) region.Pod { return l.podOf(key.Namespace, name) }, time.Now())

	r, err := l.store(ctx, r, status)
	if r != nil {
		l.notify(key, r, membership, due)
	}
	return errors.Join(unknown, err)
}

// reachOf returns a region's reach, which has heard of the assignments that have changed, given as STEP/POD.
func (l *leader) reachOf(key types.NamespacedName, uid types.UID, changed []string) *region.Reach {
	stored, _ := l.reaches.LoadOrStore(key, &reach{})
	known := stored.(*reach)
	if known.uid != uid {
		*known = reach{uid: uid}
	}
	for _, assignment := range changed {
		step, pod, _ := strings.Cut(assignment, "/")
		known.Changed(step, pod)
	}
	return &known.Reach
}

func (c *coordinator) observe(ctx context.Context, namespace string) *region.Namespace {
	key := func(step string) types.NamespacedName { return types.NamespacedName{Namespace: namespace, Name: step} }
	steps := map[string]region.Step{}
	return &region.Namespace{
		Now:     time.Now(),
		Regions: c.regionsIn(namespace),
		Step: func(name string) region.Step {
			if _, read := steps[name]; !read {
				step := c.mirror.Read(key(name)).Step
				steps[name] = region.Step{
					Exists: step != nil, Agent: step != nil && step.Spec.Agent, Held: step != nil && step.Held(), Sharded: step != nil && step.KeptShards > 1,
				}
			}
			return steps[name]
		},
		Pods: func(yield func(step, pod string) bool) {
			for _, step := range c.stepsIn(namespace) {
				for pod := range c.mirror.ReadAll(key(step)).Assignments {
					if !yield(step, pod) {
						return
					}
				}
			}
		},
		Assignment: func(step, pod string) *pb.Assignment { return c.mirror.Read(key(step), pod).Assignments[pod] },
		Inputs: func(pod string) ([]*pb.Source, error) {
			ctx, cancel := context.WithTimeout(ctx, matcherAnswer)
			defer cancel()
			inputs, err := service.Collect(c.mirror.Matcher.ListInputs(ctx, &pb.ListInputsRequest{Pod: pod}))
			return inputs.GetSources(), err
		},
	}
}

func (c *coordinator) podOf(namespace, name string) region.Pod {
	pod := c.pods.Get(namespace, name)
	if pod == nil || pod.Phase != corev1.PodRunning {
		return region.Pod{}
	}
	known := region.Pod{Address: pod.Address, Ready: pod.Ready(), Terminating: pod.Terminating(), Restarted: pod.Restarted}
	known.Report, known.Silent = c.reports.of(pod.UID)
	return known
}

// store writes a status that differs, and returns the region as it is then. The write carries the
// version that was decided on, so a leader that is behind or deposed cannot overwrite a later decision.
func (c *coordinator) store(ctx context.Context, r *apiv1.BitflowRegion, status apiv1.RegionStatus) (*apiv1.BitflowRegion, error) {
	if equality.Semantic.DeepEqual(r.Status, status) {
		return r, nil
	}
	next := r.DeepCopy()
	next.Status = status
	err := c.service.Client.Status().Update(ctx, next)
	if err != nil {
		return nil, service.UnlessBehind(fmt.Errorf("write the region's status: %w", err))
	}

	// The members will ask before the watch has brought this.
	c.mu.Lock()
	if held := c.regions[r.Namespace][r.Name]; held != nil && isLater(next, held) {
		c.regions[r.Namespace][r.Name] = next
	}
	c.mu.Unlock()
	if status.State != r.Status.State {
		c.record(next, r.Status.State)
	}
	return next, nil
}

func isLater(r, than *apiv1.BitflowRegion) bool {
	order, err := resourceversion.CompareResourceVersion(r.ResourceVersion, than.ResourceVersion)
	return err != nil || order > 0 || r.UID != than.UID
}
