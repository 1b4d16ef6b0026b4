// Package scheduler serves placement, from its view of the nodes, and carries out resizes.
package scheduler

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/analysis"
	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/analysis/placement"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

type scheduler struct {
	pb.UnimplementedSchedulerServiceServer
	service  *analysis.Service
	settings *analysis.Settings

	mu          sync.Mutex
	nodes       map[string]*corev1.Node
	limitRanges map[types.NamespacedName]*corev1.LimitRange
	// snapshot is nil when it has to be made again.
	snapshot *placement.Cluster
	sessions sets.Set[*session]
}

// Setup makes a service the scheduler.
func Setup(s *analysis.Service) error {
	c := &scheduler{
		service:     s,
		nodes:       map[string]*corev1.Node{},
		limitRanges: map[types.NamespacedName]*corev1.LimitRange{},
		sessions:    sets.New[*session](),
	}
	c.settings = s.WatchSettings(c.recheck)
	service.Watch(s.Service, &corev1.Node{}, cache.Options{DefaultTransform: service.Reduce(trimNode)}, c.onNode)
	service.Watch(s.Service, &corev1.LimitRange{}, cache.Options{}, c.onLimitRange)
	pb.RegisterSchedulerServiceServer(s.GRPC, c)
	s.OnRecheck(c.recheck)
	return nil
}

// trimNode keeps what placement looks at. That leaves out heartbeats, so they wake no one.
func trimNode(node *corev1.Node) *corev1.Node {
	trimmed := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: node.Name, UID: node.UID, ResourceVersion: node.ResourceVersion,
			Labels: node.Labels, Annotations: node.Annotations,
		},
		Spec:   corev1.NodeSpec{Unschedulable: node.Spec.Unschedulable, Taints: node.Spec.Taints},
		Status: corev1.NodeStatus{Allocatable: node.Status.Allocatable},
	}
	if placement.IsReady(node) {
		trimmed.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	}
	return trimmed
}

func (c *scheduler) onNode(node *corev1.Node, deleted bool) {
	node = node.DeepCopy()
	node.ResourceVersion = ""
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case deleted:
		delete(c.nodes, node.Name)
	case equality.Semantic.DeepEqual(node, c.nodes[node.Name]):
		return
	default:
		c.nodes[node.Name] = node
		c.checkAnnotation(node)
	}
	c.changed(node.Name)
}

func (c *scheduler) checkAnnotation(node *corev1.Node) {
	current := c.settings.Get()
	if _, _, err := budget.OfNode(node, current); err != nil && c.service.Leading() {
		c.service.Events.Eventf(node, corev1.EventTypeWarning, "InvalidSetting",
			"annotation %s: %v; resource.limit applies instead", current.LimitAnnotation, err)
	}
}

func (c *scheduler) onLimitRange(limitRange *corev1.LimitRange, deleted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if key := client.ObjectKeyFromObject(limitRange); deleted {
		delete(c.limitRanges, key)
	} else {
		c.limitRanges[key] = limitRange
	}
	c.changed("")
}

func (c *scheduler) recheck() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.changed("")
}

// changed tells every session that its answers about a node, or (given "") about all, may no longer hold.
func (c *scheduler) changed(node string) {
	c.snapshot = nil
	for session := range c.sessions {
		session.stale.Insert(node)
		service.Nudge(session.wake)
	}
}

func (c *scheduler) cluster() placement.Cluster {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.snapshot == nil {
		c.snapshot = &placement.Cluster{
			Nodes:       slices.SortedFunc(maps.Values(c.nodes), func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) }),
			LimitRanges: map[string][]*corev1.LimitRange{},
			Settings:    c.settings.Get(),
		}
		for key, limitRange := range c.limitRanges {
			c.snapshot.LimitRanges[key.Namespace] = append(c.snapshot.LimitRanges[key.Namespace], limitRange)
		}
	}
	return *c.snapshot
}
