package coordinator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/region"
	"bitflow.com/bitflow/libs/service"
	"bitflow.com/bitflow/libs/worklist"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const (
	// heartbeat is how often a region is looked at without an event: a member's silence makes none.
	heartbeat     = 5 * time.Second
	matcherAnswer = 3 * time.Second
)

// term is what a leader remembers. None of it is needed by the next one.
type term struct {
	*coordinator
	list *worklist.List
	// notified is a *notice by the region's key.
	notified sync.Map
}

func (c *coordinator) lead(ctx context.Context) error {
	t := &term{coordinator: c, list: worklist.New("regions")}
	c.work.Store(t.list)
	defer c.work.Store(nil)
	defer stateGauge.Reset()
	c.recheck()
	return t.list.Run(ctx, c.service, t.reconcile)
}

func (t *term) reconcile(ctx context.Context, key types.NamespacedName, _ []string) error {
	namespace := t.observe(ctx, key.Namespace)
	at := slices.IndexFunc(namespace.Regions, func(r *apiv1.BitflowRegion) bool { return r.Name == key.Name })
	if at < 0 || t.rivals.Have(key.Namespace) {
		t.forget(key)
		return nil
	}
	r := namespace.Regions[at]
	membership, unknown := namespace.MembersOf(r)
	status, due := region.Next(r, membership, func(name string) region.Pod { return t.podOf(key.Namespace, name) }, time.Now())

	r, err := t.store(ctx, r, status)
	if r != nil {
		t.notify(key, r, membership, due)
	}
	return errors.Join(unknown, err)
}

func (c *coordinator) observe(ctx context.Context, namespace string) *region.Namespace {
	key := func(step string) types.NamespacedName { return types.NamespacedName{Namespace: namespace, Name: step} }
	n := &region.Namespace{
		Regions: c.regionsIn(namespace), Steps: map[string]region.Step{},
		Assignment: func(step, pod string) *pb.Assignment { return c.mirror.Read(key(step), pod).Assignments[pod] },
		Inputs: func(pod string) ([]*pb.Source, error) {
			ctx, cancel := context.WithTimeout(ctx, matcherAnswer)
			defer cancel()
			inputs, err := service.Collect(c.mirror.Matcher.ListInputs(ctx, &pb.ListInputsRequest{Pod: pod}))
			return inputs.GetSources(), err
		},
	}
	if len(n.Regions) == 0 {
		return n
	}
	c.mu.Lock()
	names := c.steps[namespace].UnsortedList()
	c.mu.Unlock()
	for _, name := range names {
		if step := c.mirror.Read(key(name)).Step; step != nil {
			n.Steps[name] = region.Step{
				Agent: step.Spec.Agent, Held: step.Held(),
				Assignments: func() map[string]*pb.Assignment { return c.mirror.ReadAll(key(name)).Assignments },
			}
		}
	}
	return n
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
	if err := c.service.Client.Status().Update(ctx, next); err != nil {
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
