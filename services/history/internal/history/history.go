// Package history makes a service of the store.
package history

import (
	"context"
	"fmt"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/prometheus/client_golang/prometheus"

	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/services/history/internal/managed"
	"bitflow.com/bitflow/services/history/internal/store"
)

// Setup opens the store. The service is ready while a database is away too, so that its callers are told the cause.
func (o *Options) Setup(s *service.Service) error {
	// Compactions leave much garbage. Without a cgroup's limit there is nothing to stay within.
	_, _ = memlimit.SetGoMemLimitWithOpts(memlimit.WithRatio(0.7))

	config := store.Config{
		Dir: o.dir, Retention: time.Duration(o.retention), IncidentRetention: time.Duration(o.incidentRetention), MaxBytes: o.maxSize.Value(), Log: s.Log,
	}
	if o.dir == "" {
		managed.Use(s)
		config.Database = func(ctx context.Context) (store.Database, error) { return o.database.Find(ctx, s.Client) }
	}
	kept, err := store.Open(config)
	if err != nil {
		return fmt.Errorf("open the store: %w", err)
	}
	pb.RegisterHistoryServiceServer(s.GRPC, announcing{kept, s.Changed})
	export(kept)
	s.Go(kept.Run)
	return nil
}

// announcing tells open dashboards of new records.
type announcing struct {
	pb.HistoryServiceServer
	changed func()
}

func (a announcing) Store(ctx context.Context, request *pb.StoreRequest) (*pb.StoreResponse, error) {
	response, err := a.HistoryServiceServer.Store(ctx, request)
	if err == nil {
		a.changed()
	}
	return response, err
}

func export(kept *store.Store) {
	gauge := func(name, help string, value func(store.Stats) float64) {
		service.Metrics.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return value(kept.Stats()) })
	}
	counter := func(name, help string, value func(store.Stats) uint64) {
		service.Metrics.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, func() float64 { return float64(value(kept.Stats())) })
	}
	one := map[bool]float64{true: 1}
	gauge("bitflow_history_up", "1 while the store's volume or database works.", func(s store.Stats) float64 { return one[s.Up] })
	gauge("bitflow_history_disk_full", "1 while a full disk costs the oldest data.", func(s store.Stats) float64 { return one[s.DiskFull] })
	gauge("bitflow_history_bytes", "What the store holds.", func(s store.Stats) float64 { return float64(s.Bytes) })
	counter("bitflow_history_values_total", "Values of samples that were stored.", func(s store.Stats) uint64 { return s.Values })
	counter("bitflow_history_incident_records_total", "Records of incidents that were stored. An incident has several.", func(s store.Stats) uint64 { return s.Incidents })
	counter("bitflow_history_evicted_bytes_total", "What was deleted before its time, for the size limit or a full disk.", func(s store.Stats) uint64 { return s.EvictedBytes })
}
