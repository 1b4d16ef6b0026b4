package manager

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	cassandra "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	api "bitflow.com/bitflow/libs/api/k8ssandra/v1alpha1"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/database/backups"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/services/k8ssandra-manager/internal/plan"
)

// schedule creates the backups that are due, and has the expired ones purged. It returns when to look again.
func (c clusterController) schedule(ctx context.Context, k *api.K8ssandraCluster, now time.Time) (time.Duration, error) {
	schedule := backups.Schedule{Field: "spec.medusa.schedule", Last: &k.Status.LastScheduleTime, Warnings: &k.Status.Warnings}
	if medusa, _ := plan.MedusaOf(k); medusa != nil { // The warnings say why one that is wanted is off.
		schedule.Cron, schedule.Storage = medusa.Schedule, medusa.StorageProperties
	}
	for _, dc := range c.datacentersOf(service.KeyOf(k)) {
		var series backups.Series
		for _, b := range c.backupsOf(service.KeyOf(dc)) {
			if b.Labels[names.LabelPart] == plan.PartScheduled && b.Labels[cassandra.LabelCluster] == string(plan.NamesOf(k)) {
				series.Backups = append(series.Backups, backupRun(b))
			}
		}
		if !dc.Spec.Stopped && !dc.Spec.Decommission {
			series.New = func(suffix string) client.Object { return plan.Scheduled(dc, suffix) }
		}
		schedule.Series = append(schedule.Series, series)
	}
	return c.runner.KeepSchedule(ctx, k, schedule, now)
}
