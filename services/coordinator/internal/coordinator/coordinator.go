// Package coordinator keeps each region's status, and tells the agents what follows from it.
package coordinator

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"bitflow.com/bitflow/libs/analysis"
	"bitflow.com/bitflow/libs/analysis/assignments"
	"bitflow.com/bitflow/libs/analysis/podstate"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/multimap"
	"bitflow.com/bitflow/libs/operator/readback"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/operator/worklist"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// coordinator is what every replica keeps up to date, so that it can answer agents and is ready to lead.
type coordinator struct {
	pb.UnimplementedCoordinatorServiceServer
	service    *analysis.Service
	mirror     *assignments.Mirror
	pods       *readback.Store[*podstate.Pod]
	podWatch   *service.Deferred
	namespaces *service.Namespaces
	reports    *reports
	work       worklist.Relay

	mu sync.Mutex
	// These are by namespace, and then by name. Regions are never changed in place.
	regions map[string]map[string]*apiv1.BitflowRegion
	steps   multimap.Sets[string, string]
}

// Setup makes a service the coordinator.
func Setup(s *analysis.Service) (err error) {
	c := &coordinator{service: s, reports: newReports(), regions: map[string]map[string]*apiv1.BitflowRegion{}, steps: multimap.Sets[string, string]{}}
	if c.mirror, err = assignments.Follow(s, &pb.WatchAssignmentsRequest{OmitSourceLabels: true, OmitOutputLabels: true}, c.onStep); err != nil {
		return err
	}
	// Many installations have no region, and the API server would send them every pod once more.
	c.podWatch = s.Defer(func() { c.pods = s.WatchPods(fields.Everything(), c.onPods) })
	c.namespaces = s.Namespaces()
	c.namespaces.OnChange(c.recheckIn)
	pb.RegisterCoordinatorServiceServer(s.GRPC, c)
	s.Go(c.reports.expire)
	s.Lead(c.lead)
	s.OnRecheck(c.recheck)
	service.Watch(s.Service, &apiv1.BitflowRegion{}, cache.Options{}, c.onRegion)
	return nil
}

func (c *coordinator) onRegion(r *apiv1.BitflowRegion, deleted bool) {
	c.podWatch.Start()
	c.mu.Lock()
	switch held := c.regions[r.Namespace][r.Name]; {
	case deleted:
		delete(c.regions[r.Namespace], r.Name)
		if len(c.regions[r.Namespace]) == 0 {
			delete(c.regions, r.Namespace)
		}
	case c.regions[r.Namespace] == nil:
		c.regions[r.Namespace] = map[string]*apiv1.BitflowRegion{r.Name: r}
	case held == nil || isLater(r, held):
		c.regions[r.Namespace][r.Name] = r
	}
	c.mu.Unlock()
	c.work.Add(types.NamespacedName{Namespace: r.Namespace, Name: r.Name})
	c.recheckIn(r.Namespace) // Its neighbours may gain or lose members by it.
}

func (c *coordinator) onStep(step types.NamespacedName, pods ...string) {
	exists := c.mirror.Read(step).Step != nil
	c.mu.Lock()
	c.steps.Set(step.Namespace, step.Name, exists)
	c.mu.Unlock()
	for _, r := range c.regionsIn(step.Namespace) {
		changed := make([]string, len(pods))
		for i, pod := range pods {
			changed[i] = step.Name + "/" + pod
		}
		c.work.Add(types.NamespacedName{Namespace: r.Namespace, Name: r.Name}, changed...)
	}
}

func (c *coordinator) onPods(step types.NamespacedName, _ ...string) {
	if known := c.mirror.Read(step).Step; known == nil || known.Held() || known.Spec.Agent {
		c.recheckIn(step.Namespace)
	}
}

func (c *coordinator) recheckIn(namespace string) {
	for _, r := range c.regionsIn(namespace) {
		c.work.Add(types.NamespacedName{Namespace: namespace, Name: r.Name})
	}
}

func (c *coordinator) recheck() {
	for _, r := range c.allRegions() {
		c.work.Add(types.NamespacedName{Namespace: r.Namespace, Name: r.Name})
	}
}

func (c *coordinator) regionsIn(namespace string) []*apiv1.BitflowRegion {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.regions[namespace]))
}

func (c *coordinator) stepsIn(namespace string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.steps[namespace].UnsortedList()
}

func (c *coordinator) allRegions() (all []*apiv1.BitflowRegion) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, regions := range c.regions {
		all = slices.AppendSeq(all, maps.Values(regions))
	}
	return all
}
