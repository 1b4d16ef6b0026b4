package pod

import (
	"context"
	"fmt"
	"syscall"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"bitflow.com/bitflow/libs/ndb/mgm"
	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
)

var (
	upMetric         = prometheus.NewDesc("ndb_up", "1 if the node has started, and runs.", nil, nil)
	restartsMetric   = prometheus.NewDesc("ndb_process_restarts_total", "Times that the agent has started the node's process again.", nil, nil)
	generationMetric = prometheus.NewDesc("ndb_config_generation", "The generation of config.ini that the node runs, or 0 if that is not known.", nil, nil)
	sizeMetric       = prometheus.NewDesc("ndb_volume_size_bytes", "Size of the node's volume.", nil, nil)
	availableMetric  = prometheus.NewDesc("ndb_volume_available_bytes", "Room on the node's volume.", nil, nil)
	startedMetric    = prometheus.NewDesc("ndb_data_node_started", "1 if this management node sees the data node as started.", []string{"data_node"}, nil)
)

func (s *server) metrics() prometheus.Gatherer {
	registry := prometheus.NewRegistry()
	labelled := prometheus.WrapRegistererWith(prometheus.Labels{"ndb_cluster": s.config.Cluster, "node_type": string(s.config.Type), "node_id": fmt.Sprint(s.id)}, registry)
	labelled.MustRegister(collector{s}, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{Namespace: "ndb_agent"}))
	if s.sql != nil {
		labelled.MustRegister(s.sql.Metrics())
	}
	return registry
}

type collector struct{ *server }

func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, metric := range []*prometheus.Desc{upMetric, restartsMetric, generationMetric, sizeMetric, availableMetric, startedMetric} {
		out <- metric
	}
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
	defer cancel()
	gauge := func(metric *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, value, labels...)
	}
	n := c.supervisor.describe()
	up := n.GetState() == pb.State_STATE_UP
	if up && c.sql != nil {
		c.sql.Describe(ctx, n)
	}
	gauge(upMetric, oneIf(up))
	gauge(generationMetric, float64(n.GetGeneration()))
	out <- prometheus.MustNewConstMetric(restartsMetric, prometheus.CounterValue, float64(c.supervisor.restarts()))

	var disk syscall.Statfs_t
	if c.management == nil && syscall.Statfs(c.volume, &disk) == nil {
		gauge(sizeMetric, float64(disk.Blocks)*float64(disk.Bsize))
		gauge(availableMetric, float64(disk.Bavail)*float64(disk.Bsize))
	}
	if c.management != nil && up {
		nodes, _ := c.management.client.Status(ctx) // without an answer, nothing is known of them
		for _, member := range nodes {
			if member.Type == mgm.TypeData {
				gauge(startedMetric, oneIf(member.Status == mgm.Started), fmt.Sprint(member.ID))
			}
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
