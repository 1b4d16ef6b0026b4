package manager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	cassandra "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	"bitflow.com/bitflow/libs/api/database"
	api "bitflow.com/bitflow/libs/api/k8ssandra/v1alpha1"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/database/control"
	"bitflow.com/bitflow/libs/database/monitoring"
	"bitflow.com/bitflow/libs/operator/conditions"
	"bitflow.com/bitflow/libs/operator/controller"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/services/k8ssandra-manager/internal/plan"
)

type clusterController struct {
	*manager
	datacentersOf service.Index[*cassandra.CassandraDatacenter]
	// namesakes is by the name from which those of a cluster's objects come.
	namesakes service.Index[*api.K8ssandraCluster]
}

func (m *manager) watchClusters() {
	c := clusterController{m, m.datacenters.Index(controller.Owner), m.clusters.Index(func(k *api.K8ssandraCluster) []string { return []string{string(plan.NamesOf(k))} })}
	control.Add(m.Service, "k8ssandra-clusters", m.clusters, func(k *api.K8ssandraCluster) *[]metav1.Condition { return &k.Status.Conditions }, c.reconcile,
		controller.Owns(m.datacenters.Cache), controller.Owns(m.reapers.Cache), controller.Owns(m.stargates.Cache),
		controller.Follows(m.backups, func(b *api.CassandraBackup) []string {
			if dc := m.datacenters.Get(service.Beside(b, b.Spec.CassandraDatacenter)); dc != nil {
				return controller.Owner(dc)
			}
			return nil
		}))
}

// rollUp gathers the faults of a cluster's parts, and keeps going past them.
type rollUp struct {
	faults   []conditions.Fault
	failures []error
}

func (r *rollUp) add(part string, err error) {
	fault, err := conditions.FaultOf(err)
	if !fault.None() {
		r.faults = append(r.faults, conditions.Faultf(fault.Reason, "%s: %s", part, fault.Message))
	}
	r.failures = append(r.failures, err)
}

func (r *rollUp) err() error {
	if len(r.faults) > 1 {
		r.faults[0].Message += fmt.Sprintf(" (and %d more)", len(r.faults)-1)
	}
	return cmp.Or(errors.Join(r.failures...), cmp.Or(r.faults...).Err())
}

func (c clusterController) reconcile(ctx context.Context, k *api.K8ssandraCluster) (time.Duration, error) {
	for _, other := range c.namesakes(service.Beside(k, string(plan.NamesOf(k)))) {
		if cmp.Or(other.CreationTimestamp.Compare(k.CreationTimestamp.Time), cmp.Compare(other.Name, k.Name)) < 0 {
			return control.AfterFault, conditions.Faultf(conditions.ReasonNameTaken, "its nodes would join those of K8ssandraCluster %s: choose another clusterName", other.Name).Err()
		}
	}
	owned := slices.DeleteFunc(c.datacentersOf(service.KeyOf(k)), func(dc *cassandra.CassandraDatacenter) bool { return !metav1.IsControlledBy(dc, k) })
	running := k.Status.Version
	if len(owned) > 0 {
		running = cmp.Or(running, string(owned[0].Spec.ServerVersion))
	}
	wanted, err := plan.Expand(k, running)
	if err != nil {
		return 0, control.Invalid(err)
	}

	var all rollUp
	warned := k.Status.Warnings
	k.Status.Version, k.Status.Warnings, k.Status.Datacenters = wanted.Version, wanted.Warnings, nil
	for _, parts := range wanted.Parts {
		var stored *cassandra.CassandraDatacenter
		if at := slices.IndexFunc(owned, func(dc *cassandra.CassandraDatacenter) bool {
			return dc.Spec.DatacenterName == parts.Datacenter.Spec.DatacenterName
		}); at >= 0 {
			stored = owned[at]
			owned = slices.Delete(owned, at, at+1)
		}
		k.Status.Datacenters = append(k.Status.Datacenters, c.keepParts(ctx, k, parts, stored, &all))
	}
	for _, dc := range owned {
		k.Status.Datacenters = append(k.Status.Datacenters, c.retire(ctx, k, dc, &all))
	}
	warnings, err := monitoring.Keep(ctx, c.Service, k, plan.Monitoring(k)...)
	k.Status.Warnings = append(k.Status.Warnings, warnings...)
	all.add("monitoring", err)
	again, err := c.schedule(ctx, k, time.Now())
	all.add("backups", err)
	control.Warn(c.Service, k, warned, k.Status.Warnings)
	if slices.ContainsFunc(all.faults, func(f conditions.Fault) bool { return !slices.Contains(watchedReasons, f.Reason) }) {
		again = min(again, control.AfterFault)
	}
	return again, all.err()
}

// watchedReasons are those of the faults that commonly last, and whose end a watch tells.
var watchedReasons = []string{control.ReasonWaiting, cassandra.ConditionStopped}

func statusOf(dc *cassandra.CassandraDatacenter) api.DatacenterStatus {
	return api.DatacenterStatus{
		Name: names.Of(dc).Name, Object: dc.Name, NodesUp: dc.Status.NodesUp, ServerVersion: dc.Status.ServerVersion, Storage: dc.Status.Storage,
		Cassandra: &api.PartStatus{Conditions: dc.Status.Conditions},
	}
}

func (c clusterController) keepParts(ctx context.Context, k *api.K8ssandraCluster, parts plan.Parts, stored *cassandra.CassandraDatacenter, all *rollUp) api.DatacenterStatus {
	name := names.Of(parts.Datacenter)
	dc, err := c.keepDatacenter(ctx, k, parts.Datacenter, stored)
	all.add("datacenter "+name.Name, err)
	if dc == nil {
		return api.DatacenterStatus{Name: name.Name}
	}
	all.add("datacenter "+name.Name, control.NotReady(dc, dc.Status.Conditions).Err())
	status, reference := statusOf(dc), database.Reference{Name: dc.Name}
	metaOf := func(part string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: k.Namespace, Name: name.With(part), Labels: k.Spec.Monitoring.Prometheus.CommonLabels}
	}

	if parts.Reaper == nil {
		all.add("Reaper", control.RemoveOwned(ctx, c.Client, k, c.reapers.Cache, name.With(plan.PartReaper)))
	} else {
		parts.Reaper.ServerConfig.CassandraBackend.CassandraDatacenter = &reference
		reaper, fault, err := c.reapers.Keep(ctx, k, &api.Reaper{ObjectMeta: metaOf(plan.PartReaper), Spec: *parts.Reaper})
		if reaper != nil {
			status.Reaper, fault = &reaper.Status, cmp.Or(fault, control.NotReady(reaper, reaper.Status.Conditions))
		}
		all.add("Reaper in "+name.Name, cmp.Or(err, fault.Err()))
	}
	if parts.Stargate == nil {
		all.add("Stargate", control.RemoveOwned(ctx, c.Client, k, c.stargates.Cache, name.With(plan.PartStargate)))
	} else {
		spec := api.StargateSpec{CassandraDatacenter: reference, StargateOptions: *parts.Stargate}
		stargate, fault, err := c.stargates.Keep(ctx, k, &api.Stargate{ObjectMeta: metaOf(plan.PartStargate), Spec: spec})
		if stargate != nil {
			status.Stargate, fault = &stargate.Status, cmp.Or(fault, control.NotReady(stargate, stargate.Status.Conditions))
		}
		all.add("Stargate in "+name.Name, cmp.Or(err, fault.Err()))
	}
	return status
}

// keepDatacenter gives a new one the datacenter's own name, or with the cluster's before it if another has that.
func (c clusterController) keepDatacenter(ctx context.Context, k *api.K8ssandraCluster, wanted, stored *cassandra.CassandraDatacenter) (*cassandra.CassandraDatacenter, error) {
	name := names.Of(wanted)
	candidates := []string{names.Clean(name.Name), names.Join(string(name.Cluster), names.Clean(name.Name))}
	if stored != nil {
		candidates = []string{stored.Name}
		err := c.undoAdditions(ctx, stored, wanted)
		if err != nil {
			return stored, err
		}
	}
	var fault conditions.Fault
	for _, wanted.Name = range candidates {
		var err error
		stored, fault, err = c.datacenters.Keep(ctx, k, wanted.DeepCopy())
		if fault.Reason != conditions.ReasonNameTaken {
			return stored, cmp.Or(err, fault.Err())
		}
	}
	return nil, fault.Err()
}

// undoAdditions replaces the spec if it has more than is wanted. An apply leaves the fields that others have set,
// and among them would be a direct edit, or the decommission of a datacenter that has been put back.
func (c clusterController) undoAdditions(ctx context.Context, stored, wanted *cassandra.CassandraDatacenter) error {
	updated := stored.DeepCopy()
	updated.Spec = wanted.Spec
	patch := client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{})
	if changes, err := client.MergeFrom(stored).Data(updated); err != nil || string(changes) == "{}" {
		return err
	}
	err := c.Client.Patch(ctx, updated, patch, client.FieldOwner(c.Component()))
	if service.IsRefusal(err) {
		return conditions.Fault{Reason: conditions.ReasonRefused, Message: err.Error()}.Err()
	}
	return err
}

// retire has a datacenter leave the ring, and only then deletes it.
func (c clusterController) retire(ctx context.Context, k *api.K8ssandraCluster, dc *cassandra.CassandraDatacenter, all *rollUp) api.DatacenterStatus {
	name := names.Of(dc)
	part := "removing datacenter " + name.Name
	all.add(part, control.RemoveOwned(ctx, c.Client, k, c.reapers.Cache, name.With(plan.PartReaper)))
	all.add(part, control.RemoveOwned(ctx, c.Client, k, c.stargates.Cache, name.With(plan.PartStargate)))
	left := meta.FindStatusCondition(dc.Status.Conditions, cassandra.ConditionDecommissioned)
	switch {
	case !dc.Spec.Decommission:
		all.add(part, c.Client.Patch(ctx, dc.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"spec": {"decommission": true, "stopped": null}}`))))
	case left != nil && left.Status == metav1.ConditionTrue && left.ObservedGeneration == dc.Generation:
		all.add(part, control.Remove(ctx, c.Client, dc))
	}
	all.add(part, cmp.Or(control.NotReady(dc, dc.Status.Conditions).Err(), control.Waiting("it is about to leave")))
	return statusOf(dc)
}
