package manager

import (
	"cmp"
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "bitflow.com/bitflow/libs/api/ndb/v1alpha1"
	"bitflow.com/bitflow/libs/database/control"
	"bitflow.com/bitflow/libs/database/pods"
	"bitflow.com/bitflow/libs/ndb/config"
	"bitflow.com/bitflow/libs/ndb/lifecycle"
	"bitflow.com/bitflow/libs/ndb/names"
	"bitflow.com/bitflow/libs/ndb/node"
	"bitflow.com/bitflow/libs/ndb/render"
	"bitflow.com/bitflow/libs/operator/naming"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/operator/worklist"
	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
)

const (
	askTimeout          = 5 * time.Second
	defaultStartTimeout = 15 * time.Minute
)

// cluster is what lifecycle decides on, and the objects that it was read from.
type cluster struct {
	lifecycle.Cluster
	object *api.Ndb
	sets   []*set
	pods   map[string]*corev1.Pod
	call   caller
	// fingerprint is that of the spec, and invalid why no pod can be made from it.
	fingerprint string
	invalid     error
}

type set struct {
	names.Set
	nodes []*lifecycle.Node
	// stored is nil if there is none yet, and group for all but SQL nodes.
	stored   *appsv1.StatefulSet
	group    *lifecycle.ServerGroup
	template corev1.PodTemplateSpec
}

func (s *set) replicas() int {
	if s.stored == nil {
		return 0
	}
	return int(*s.stored.Spec.Replicas)
}

func (m *manager) observe(ctx context.Context, n *api.Ndb, now time.Time) (*cluster, error) {
	err := m.generateSecrets(ctx, n, now)
	if err != nil {
		return nil, err
	}
	spec := n.Spec.Ndbd
	c := &cluster{object: n, pods: map[string]*corev1.Pod{}, Cluster: lifecycle.Cluster{
		Redundancy: int(spec.Redundancy), AllowFullRestart: spec.AllowFullRestart, StartTimeout: cmp.Or(time.Duration(spec.StartTimeoutSeconds)*time.Second, defaultStartTimeout),
		Current: config.Current(n.Status.Config), ReorganizedFor: int(n.Status.ReorganizedFor), Busy: m.busy(n),
	}}
	if wait := n.Status.Waiting; wait != nil && wait.Reason == lifecycle.ReasonReorganizeFailed {
		c.FailedFor = now.Sub(wait.Since.Time)
	}
	fingerprints := n.Status.Config.Hash
	for _, declared := range names.Sets(n) {
		s := m.observeSet(c, declared)
		c.sets, fingerprints = append(c.sets, s), fmt.Sprint(fingerprints, s.Name, s.Size(), s.template.Annotations[pods.AnnotationFingerprint])
	}
	c.fingerprint = naming.Hash(fingerprints)
	c.Occasion = cmp.Or(c.change(), lifecycle.ReasonNodeDown)

	c.call, err = m.callerOf(ctx, n)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	return c, worklist.Parallel(c.Nodes(), func(n *lifecycle.Node) error { c.ask(ctx, n); return nil })
}

// change returns the reason for which the cluster is not as its spec says, if that is a change of the spec.
func (c *cluster) change() string {
	switch status := c.object.Status; {
	case status.Fingerprint == "":
		return lifecycle.ReasonStarting
	case status.Fingerprint == c.fingerprint:
		return ""
	case len(c.Added) == 0 && c.ReorganizedFor < len(c.Data):
		return lifecycle.ReasonScalingUp
	}
	return lifecycle.ReasonUpdating
}

func (m *manager) busy(n *api.Ndb) string {
	for _, b := range m.backupsOf(service.KeyOf(n)) {
		if backupRun(b).Started() {
			return api.BackupKind + " " + b.Name
		}
	}
	for _, r := range m.restoresOf(service.KeyOf(n)) {
		if restoreRun(r).Started() {
			return api.RestoreKind + " " + r.Name
		}
	}
	return ""
}

func (m *manager) observeSet(c *cluster, declared names.Set) *set {
	n, s := c.object, &set{Set: declared}
	if stored := m.sets.Get(service.Beside(n, s.Name)); stored != nil && metav1.IsControlledBy(stored, n) {
		s.stored = stored
	}
	var err error
	s.template, err = render.Pod(n, declared, m.options.Image)
	c.invalid = cmp.Or(c.invalid, err)
	for ordinal := range s.Size() {
		member := &lifecycle.Node{Name: s.Pod(ordinal)}
		if ids := s.IDs(); ordinal < len(ids) {
			member.ID = ids[ordinal]
		}
		if pod := m.pods.Get(service.Beside(n, member.Name)); pod != nil && pod.Labels[api.LabelCluster] == n.Name {
			c.pods[pod.Name], member.Pod = pod, &lifecycle.Pod{
				Running: pods.Running(pod, string(s.Type)), Terminating: pod.DeletionTimestamp != nil,
				Outdated: pod.Annotations[pods.AnnotationFingerprint] != s.template.Annotations[pods.AnnotationFingerprint],
			}
		}
		s.nodes = append(s.nodes, member)
	}

	switch s.Type {
	case node.Management:
		c.Managers = s.nodes
	case node.Data:
		// Not by the StatefulSet alone, as someone may have scaled that down, or deleted it.
		added := min(max(s.replicas()/c.Redundancy*c.Redundancy, int(n.Status.Config.GroupedNodes), m.claimedDataNodes(n)), s.Size())
		c.Data, c.Added = s.nodes[:added], s.nodes[added:]
	case node.SQL:
		s.group = &lifecycle.ServerGroup{Nodes: s.nodes, Replicas: s.replicas()}
		c.Groups = append(c.Groups, s.group)
	}
	return s
}

// claimedDataNodes counts up to the end of the last node group of which a node has a claim.
func (m *manager) claimedDataNodes(n *api.Ndb) (count int) {
	data, group := names.Data(n), int(n.Spec.Ndbd.Redundancy)
	for ordinal := range node.RestoreID - node.FirstDataID {
		if claim := m.claims.Get(service.Beside(n, data.ClaimOf(data.Pod(ordinal)))); claim != nil && claim.DeletionTimestamp == nil {
			count = (ordinal/group + 1) * group
		}
	}
	return count
}

func (c *cluster) ask(ctx context.Context, n *lifecycle.Node) {
	// A pod that is being deleted may keep an address at which nothing answers.
	if n.Pod == nil || n.Pod.Terminating {
		return
	}
	err := c.call(n.Name, func(agent pb.AgentServiceClient) error {
		reply, err := agent.GetNode(ctx, &pb.GetNodeRequest{})
		n.Agent = reply.GetNode()
		return err
	})
	n.Silence = control.Silence(c.pods[n.Name], n.Pod.Running, err)
}
