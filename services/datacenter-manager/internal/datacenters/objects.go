package datacenters

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/cassandra/render"
	"bitflow.com/bitflow/libs/database/control"
	"bitflow.com/bitflow/libs/operator/conditions"
)

// adoptionTime lets the garbage collector's own cache learn who owns the pods.
const adoptionTime = 30 * time.Second

// keepObjects writes what a datacenter owns, where that differs from what it should be.
func (m *manager) keepObjects(ctx context.Context, c *cluster, dc *datacenter) error {
	var faults []error
	keep := func(err error) error {
		fault, err := conditions.FaultOf(err)
		faults = append(faults, fault.Err())
		return err
	}
	services := render.Services(dc.object)
	if dc == c.datacenters[0] {
		services = append(services, render.SeedService(dc.object))
	}
	var failures []error
	for _, wanted := range services {
		failures = append(failures, keep(m.services.Ensure(ctx, dc.object, wanted)))
	}
	failures = append(failures, keep(m.budgets.Ensure(ctx, dc.object, render.DisruptionBudget(dc.object))), m.labelSeeds(ctx, c, dc))
	refused := m.growClaims(ctx, c, dc)
	failures = append(failures, keep(refused))
	for _, r := range dc.racks {
		err := m.keepSet(ctx, c, dc, r, refused == nil)
		dc.Invalid = dc.Invalid || err != nil // A pod that was deleted would come back as it is.
		failures = append(failures, keep(err))
	}
	if err := errors.Join(failures...); err != nil {
		return err
	}
	return errors.Join(faults...)
}

func (m *manager) keepSet(ctx context.Context, c *cluster, dc *datacenter, r rack, claimsGrown bool) error {
	if dc.Invalid && r.stored == nil {
		return nil
	}
	storage := render.Storage(dc.object)
	if r.stored != nil {
		stored := *r.stored.Spec.VolumeClaimTemplates[0].Spec.Resources.Requests.Storage()
		if r.stored.DeletionTimestamp != nil {
			return conditions.Faultf(conditions.ReasonStarting, "StatefulSet %s is being deleted", r.stored.Name).Err()
		} else if stored.Cmp(storage) != 0 && claimsGrown && !dc.Invalid {
			// Its claims' template cannot be changed. The next one adopts the pods.
			dc.resizing = true
			if c.canOrphan(r.stored, time.Now()) {
				dc.Invalid = true
				return m.Client.Delete(ctx, r.stored, client.PropagationPolicy(metav1.DeletePropagationOrphan), client.Preconditions{UID: &r.stored.UID})
			}
		}
		storage = stored
	}
	wanted := render.StatefulSet(dc.object, r.Name, r.template, c.Replicas(dc.Datacenter, r.Name), storage)
	if r.stored != nil {
		wanted.ResourceVersion = r.stored.ResourceVersion // The template may rest on the stored one.
	}
	return m.sets.Ensure(ctx, dc.object, wanted)
}

// canOrphan reports whether a StatefulSet has finished adopting. Kubernetes deletes a pod that one adopts while it is being deleted.
func (c *cluster) canOrphan(set *appsv1.StatefulSet, now time.Time) bool {
	for name, pod := range c.pods {
		if strings.HasPrefix(name, set.Name+"-") && !metav1.IsControlledBy(pod, set) {
			return false
		}
	}
	return now.Sub(set.CreationTimestamp.Time) > adoptionTime
}

func (m *manager) growClaims(ctx context.Context, c *cluster, dc *datacenter) error {
	wanted := render.Storage(dc.object)
	for _, n := range dc.Nodes {
		claim := c.claims[names.Claim(n.Name)]
		if claim == nil || claim.Status.Phase != corev1.ClaimBound || claim.DeletionTimestamp != nil {
			continue
		}
		size, err := control.GrowClaim(ctx, m.Client, claim, wanted)
		if err != nil {
			return err
		}
		if largest, err := resource.ParseQuantity(dc.storage); err != nil || largest.Cmp(size) < 0 {
			dc.storage = size.String()
		}
		dc.resizing = dc.resizing || n.Pod != nil && claim.Status.Capacity.Storage().Cmp(size) < 0
	}
	return nil
}

func (m *manager) labelSeeds(ctx context.Context, c *cluster, dc *datacenter) (err error) {
	seeds := dc.Seeds()
	for _, n := range dc.Nodes {
		pod, label := c.pods[n.Name], "null"
		if slices.Contains(seeds, n) {
			label = `"true"`
		}
		if pod != nil && metav1.HasLabel(pod.ObjectMeta, api.LabelSeed) != slices.Contains(seeds, n) {
			err = errors.Join(err, client.IgnoreNotFound(control.Patch(ctx, m.Client, pod, `{"metadata": {"labels": {%q: %s}}}`, api.LabelSeed, label)))
		}
	}
	return err
}
