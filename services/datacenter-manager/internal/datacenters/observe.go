package datacenters

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	"bitflow.com/bitflow/libs/cassandra/access"
	"bitflow.com/bitflow/libs/cassandra/lifecycle"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/cassandra/render"
	"bitflow.com/bitflow/libs/database/control"
	"bitflow.com/bitflow/libs/database/pods"
	"bitflow.com/bitflow/libs/operator/conditions"
	"bitflow.com/bitflow/libs/operator/controller"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/operator/worklist"
)

const (
	askTimeout = 5 * time.Second
	// reasonForeign is written to no status, as that is the other operator's.
	reasonForeign = "OtherOperator"
)

// cluster is what lifecycle decides on, and the objects that it was read from.
type cluster struct {
	lifecycle.Cluster
	key         controller.Key
	datacenters []*datacenter
	// pods and claims are by their names.
	pods   map[string]*corev1.Pod
	claims map[string]*corev1.PersistentVolumeClaim
	agents *access.Cluster
	logins logins
}

type datacenter struct {
	*lifecycle.Datacenter
	object *api.CassandraDatacenter
	racks  []rack
	// fault is why its objects are not as its spec says.
	fault conditions.Fault
	// storage is the largest size that one of its claims has been given, and resizing says that some are not that large yet.
	storage  string
	resizing bool
}

type rack struct {
	api.Rack
	// stored is nil if there is none yet.
	stored   *appsv1.StatefulSet
	template corev1.PodTemplateSpec
}

func (m *manager) observe(ctx context.Context, key controller.Key, declared []*api.CassandraDatacenter) (c *cluster, err error) {
	c = &cluster{key: key, pods: control.ByName(m.podsOf(key)), claims: control.ByName(m.claimsOf(key))}
	for _, object := range declared {
		dc, err := m.observeDatacenter(ctx, c, object)
		if err != nil {
			return nil, err
		}
		c.datacenters, c.Datacenters = append(c.datacenters, dc), append(c.Datacenters, dc.Datacenter)
	}
	err = m.readSecrets(ctx, c)
	if err != nil {
		return nil, err
	}

	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	var nodes []*lifecycle.Node
	for _, dc := range c.Datacenters {
		nodes = append(nodes, dc.Nodes...)
	}
	return c, worklist.Parallel(nodes, func(n *lifecycle.Node) error { c.ask(ctx, n); return nil })
}

func (c *cluster) ask(ctx context.Context, n *lifecycle.Node) {
	pod := c.pods[n.Name]
	if pod == nil {
		return
	}
	var err error
	n.Agent, err = c.agents.Node(ctx, pod)
	n.Silence = control.Silence(pod, n.Pod.Running, err)
}

func (m *manager) observeDatacenter(ctx context.Context, c *cluster, object *api.CassandraDatacenter) (*datacenter, error) {
	spec, name := object.Spec, names.Of(object)
	dc := &datacenter{object: object, storage: object.Status.Storage, Datacenter: &lifecycle.Datacenter{
		Name: name.Name, Stopped: spec.Stopped, Decommission: spec.Decommission,
		ExternalSeeds: spec.AdditionalSeeds, RebuildKeyspaces: spec.RebuildKeyspaces, ManagedKeyspaces: spec.ManagedKeyspaces,
		Initialized: meta.IsStatusConditionTrue(object.Status.Conditions, api.ConditionInitialized),
	}}
	if last := object.Status.Waiting; last != nil && last.Reason == lifecycle.ReasonUpdating {
		dc.Restarted = last.Pod
	}
	restore := object.Annotations[names.AnnotationRestore]
	for _, pod := range c.pods {
		mine := pod.Labels[api.LabelDatacenter] == names.Clean(name.Name)
		dc.Restoring = dc.Restoring || mine && restore != "" && pod.Annotations[names.AnnotationRestore] != restore
	}
	for _, declared := range names.Racks(object) {
		stored, err := m.storedSet(ctx, service.Beside(object, name.StatefulSet(declared.Name)))
		if err != nil {
			return nil, err
		}
		// The cache may be behind on the pods, so the StatefulSet has to have seen them all go.
		if stored != nil && restore != "" && stored.Spec.Template.Annotations[names.AnnotationRestore] != restore {
			dc.Restoring = dc.Restoring || *stored.Spec.Replicas > 0 || stored.Status.Replicas > 0 || stored.Status.ObservedGeneration < stored.Generation
		}
		dc.racks = append(dc.racks, rack{Rack: declared, stored: stored})
	}
	for i := range dc.racks {
		m.renderRack(dc, &dc.racks[i], restore)
		dc.Nodes = append(dc.Nodes, c.nodesOf(object, dc.racks[i])...)
	}
	slices.SortFunc(dc.Nodes, func(a, b *lifecycle.Node) int { return cmp.Or(a.Ordinal-b.Ordinal, cmp.Compare(a.Rack, b.Rack)) })
	return dc, nil
}

// storedSet looks past the cache, which shows only our own. cass-operator gives its StatefulSets the same names and owner.
func (m *manager) storedSet(ctx context.Context, key controller.Key) (*appsv1.StatefulSet, error) {
	if cached := m.sets.Get(key); cached != nil {
		return cached, nil
	}
	live := &appsv1.StatefulSet{}
	if err := m.Client.Get(ctx, key, live); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	if live.Spec.Selector.MatchLabels[names.LabelPart] == "" {
		return nil, conditions.Faultf(reasonForeign, "StatefulSet %s is another operator's, so Bitflow leaves this cluster alone", key.Name).Err()
	}
	return live, nil
}

// renderRack keeps the stored template if the spec gives none, so that scaling down and stopping still work.
func (m *manager) renderRack(dc *datacenter, r *rack, restore string) {
	if r.stored != nil && (dc.Restoring || restore == "") {
		restore = r.stored.Spec.Template.Annotations[names.AnnotationRestore]
	}
	var err error
	r.template, err = render.Pod(dc.object, r.Rack, m.options.Image, restore)
	if err != nil {
		dc.Invalid, dc.fault = true, conditions.Fault{Reason: control.ReasonInvalid, Message: err.Error()}
		if r.stored != nil {
			r.template = *r.stored.Spec.Template.DeepCopy()
			r.template.Annotations[names.AnnotationRestore] = restore
		}
	}
}

func (c *cluster) nodesOf(dc *api.CassandraDatacenter, r rack) (nodes []*lifecycle.Node) {
	size, prefix := names.RackSize(dc, r.Name), names.Of(dc).StatefulSet(r.Name)+"-"
	count := size
	for _, known := range slices.Concat(sets.List(sets.KeySet(c.pods)), sets.List(sets.KeySet(c.claims)), sets.List(sets.KeySet(dc.Status.NodeStatuses))) {
		suffix, found := strings.CutPrefix(strings.TrimPrefix(known, names.Claim("")), prefix)
		if ordinal, err := strconv.Atoi(suffix); found && err == nil {
			count = max(count, ordinal+1)
		}
	}
	for ordinal := range count {
		name := prefix + strconv.Itoa(ordinal)
		n := &lifecycle.Node{Name: name, Rack: r.Name, Ordinal: ordinal, Wanted: ordinal < size, Record: dc.Status.NodeStatuses[name]}
		if claim := c.claims[names.Claim(name)]; claim != nil {
			n.Claimed = claim.Spec.VolumeName != "" && claim.DeletionTimestamp == nil
		}
		if pod := c.pods[name]; pod != nil {
			n.Pod = &lifecycle.Pod{
				Address: pod.Status.PodIP, Terminating: pod.DeletionTimestamp != nil,
				Outdated: pod.Annotations[pods.AnnotationFingerprint] != r.template.Annotations[pods.AnnotationFingerprint],
				Running:  pods.Running(pod, render.Container),
			}
		}
		nodes = append(nodes, n)
	}
	return nodes
}
