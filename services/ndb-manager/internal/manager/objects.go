package manager

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "bitflow.com/bitflow/libs/api/ndb/v1alpha1"
	"bitflow.com/bitflow/libs/database/control"
	"bitflow.com/bitflow/libs/database/pods"
	"bitflow.com/bitflow/libs/ndb/config"
	"bitflow.com/bitflow/libs/ndb/lifecycle"
	"bitflow.com/bitflow/libs/ndb/node"
	"bitflow.com/bitflow/libs/ndb/render"
	"bitflow.com/bitflow/libs/operator/service"
)

// keepObjects writes what a cluster owns, where that differs from what it should be.
func (m *manager) keepObjects(ctx context.Context, c *cluster, step lifecycle.Step) error {
	n := c.object
	text, err := config.Text(n, n.Status.Config)
	if err != nil {
		return err
	}
	results := []error{m.annotate(ctx, c), m.configMaps.Ensure(ctx, n, render.ConfigMap(n, text)), m.policies.Ensure(ctx, n, render.NetworkPolicy(n))}
	for _, wanted := range render.Services(n) {
		results = append(results, m.services.Ensure(ctx, n, wanted))
	}
	for _, s := range c.sets {
		wanted := render.StatefulSet(n, s.Set, s.template, c.replicasFor(s, step))
		if s.stored != nil {
			// The claims' template cannot be changed. Its replicas rest on the stored ones.
			wanted.Spec.VolumeClaimTemplates, wanted.ResourceVersion = s.stored.Spec.VolumeClaimTemplates, s.stored.ResourceVersion
		}
		results = append(results, m.sets.Ensure(ctx, n, wanted), m.budgets.Ensure(ctx, n, pods.DisruptionBudget(s.Meta())))
	}
	return firstFault(append(results, m.removeGroups(ctx, c))...)
}

func (c *cluster) replicasFor(s *set, step lifecycle.Step) int {
	switch {
	case s.Type == node.SQL:
		return c.ServerReplicas(s.group)
	case s.Type == node.Data && step.Action != lifecycle.AddDataNodes:
		return len(c.Data)
	}
	return s.Size()
}

// annotate leaves the object's version in our copy, so that its status can still be written.
func (m *manager) annotate(ctx context.Context, c *cluster) error {
	n := c.object
	if n.Annotations[api.AnnotationFingerprint] == c.fingerprint {
		return nil
	}
	annotated := n.DeepCopy()
	metav1.SetMetaDataAnnotation(&annotated.ObjectMeta, api.AnnotationFingerprint, c.fingerprint)
	err := m.Client.Patch(ctx, annotated, client.MergeFromWithOptions(n, client.MergeFromWithOptimisticLock{}))
	n.ObjectMeta = annotated.ObjectMeta
	return err
}

// removeGroups deletes the objects of the server groups that the spec no longer has. The StatefulSet goes last, as it leads to the others.
func (m *manager) removeGroups(ctx context.Context, c *cluster) error {
	for _, stored := range m.setsOf(service.KeyOf(c.object)) {
		if stored.Labels[api.LabelNodeType] != string(node.SQL) || slices.ContainsFunc(c.sets, func(s *set) bool { return s.Name == stored.Name }) {
			continue
		}
		err := firstFault(control.RemoveOwned(ctx, m.Client, c.object, m.services.Cache, stored.Name), control.RemoveOwned(ctx, m.Client, c.object, m.budgets.Cache, stored.Name))
		if err == nil {
			err = control.RemoveOwned(ctx, m.Client, c.object, m.sets.Cache, stored.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *manager) growClaims(ctx context.Context, c *cluster) error {
	for _, s := range c.sets[1:] { // Management nodes have none.
		for _, member := range s.nodes {
			claim := m.claims.Get(service.Beside(c.object, s.ClaimOf(member.Name)))
			if claim == nil || claim.Status.Phase != corev1.ClaimBound || claim.DeletionTimestamp != nil {
				continue
			}
			_, err := control.GrowClaim(ctx, m.Client, claim, render.Storage(s.Set))
			if err != nil {
				return err
			}
		}
	}
	return nil
}
