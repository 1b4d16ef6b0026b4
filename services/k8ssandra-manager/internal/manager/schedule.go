package manager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	cassandra "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	api "bitflow.com/bitflow/libs/api/k8ssandra/v1alpha1"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/operator/conditions"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/services/k8ssandra-manager/internal/plan"
)

// schedule creates the backups that are due, and has the expired ones purged. It returns when to look again.
func (c clusterController) schedule(ctx context.Context, k *api.K8ssandraCluster, now time.Time) (time.Duration, error) {
	medusa, _ := plan.MedusaOf(k) // The warnings say why one that is wanted is off.
	if medusa == nil || medusa.Schedule == "" {
		k.Status.LastScheduleTime = nil
		return resync, nil
	}
	k.Status.LastScheduleTime = cmp.Or(k.Status.LastScheduleTime, new(metav1.NewTime(now.Truncate(time.Second))))
	due, next, err := plan.Due(medusa.Schedule, k.Status.LastScheduleTime.Time, now)
	if err != nil {
		k.Status.Warnings = append(k.Status.Warnings, err.Error()) // Ready shows only the first of several faults.
		return resync, conditions.Fault{Reason: reasonInvalid, Message: err.Error()}.Err()
	}
	for _, dc := range c.datacentersOf(service.KeyOf(k)) {
		backups := slices.DeleteFunc(c.backupsOf(service.KeyOf(dc)), func(b *api.CassandraBackup) bool {
			return b.Labels[names.LabelPart] != plan.PartScheduled || b.Labels[cassandra.LabelCluster] != string(plan.NamesOf(k))
		})
		if !due.IsZero() && !dc.Spec.Stopped && !dc.Spec.Decommission {
			err = errors.Join(err, c.startScheduled(ctx, k, plan.Scheduled(dc, due), backups))
		}
		for _, backup := range plan.Expired(backups, medusa.StorageProperties, now) {
			err = errors.Join(err, c.Client.Patch(ctx, backup.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"spec": {"purge": true}}`))))
		}
		// The names end with the time.
		if ended := slices.DeleteFunc(backups, func(b *api.CassandraBackup) bool { return !plan.Ended(b.Status.Phase) }); len(ended) > 0 && ended[len(ended)-1].Status.Phase == api.PhaseFailed {
			k.Status.Warnings = append(k.Status.Warnings, fmt.Sprintf("the last scheduled backup, %s, has failed", ended[len(ended)-1].Name))
		}
	}
	if !due.IsZero() && err == nil {
		k.Status.LastScheduleTime = new(metav1.NewTime(due))
	}
	return min(next.Sub(now), resync), err
}

func (c clusterController) startScheduled(ctx context.Context, k *api.K8ssandraCluster, wanted *api.CassandraBackup, earlier []*api.CassandraBackup) error {
	for _, backup := range earlier {
		if backup.Name != wanted.Name && !plan.Ended(backup.Status.Phase) {
			c.Events.Eventf(k, corev1.EventTypeWarning, "BackupSkipped", "No backup %s is made, as %s has not ended", wanted.Name, backup.Name)
			return nil
		}
	}
	return client.IgnoreAlreadyExists(c.Client.Create(ctx, wanted))
}
