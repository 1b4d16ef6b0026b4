package mysqld

import (
	"context"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"bitflow.com/bitflow/services/ndb-agent/internal/mysqld/sqltext"
)

var (
	readyDataNodesMetric = prometheus.NewDesc("ndb_sql_ready_data_nodes", "Started data nodes that this SQL node is connected to.", nil, nil)
	dataNodesMetric      = prometheus.NewDesc("ndb_sql_data_nodes", "Data nodes in this SQL node's configuration.", nil, nil)
	connectionsMetric    = prometheus.NewDesc("ndb_sql_connections", "Open client connections.", nil, nil)
	maxConnectionsMetric = prometheus.NewDesc("ndb_sql_max_connections", "The limit of client connections.", nil, nil)
	queriesMetric        = prometheus.NewDesc("ndb_sql_queries_total", "Statements that the server has run.", nil, nil)
	expiryMetric         = prometheus.NewDesc("ndb_sql_certificate_expiry_timestamp_seconds", "When the certificate in use expires.", nil, nil)
	runningMetric        = prometheus.NewDesc("ndb_replication_running", "Whether the channel receives and applies changes.", nil, nil)
	lagMetric            = prometheus.NewDesc("ndb_replication_lag_seconds", "How far the channel is behind its source.", nil, nil)
	memoryUsedMetric     = prometheus.NewDesc("ndb_memory_used_bytes", "Memory that a data node uses.", []string{"data_node", "memory_type"}, nil)
	memoryTotalMetric    = prometheus.NewDesc("ndb_memory_total_bytes", "Memory that a data node has.", []string{"data_node", "memory_type"}, nil)
)

// Metrics returns the server's collector. Server cannot be one itself, as its Describe is for the manager.
func (s *Server) Metrics() prometheus.Collector { return collector{s} }

type collector struct{ *Server }

func (collector) Describe(descriptions chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{
		readyDataNodesMetric, dataNodesMetric, connectionsMetric, maxConnectionsMetric, queriesMetric, expiryMetric,
		runningMetric, lagMetric, memoryUsedMetric, memoryTotalMetric,
	} {
		descriptions <- description
	}
}

// Collect leaves out what is not known, so that a silent server is not taken for an idle one.
func (c collector) Collect(metrics chan<- prometheus.Metric) {
	gauge := func(description *prometheus.Desc, value int64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, float64(value), labels...)
	}
	seen := c.observation()
	if channel := c.channel.Status(); channel != nil {
		var running int64
		if channel.GetRunning() && seen.answers() {
			running = 1
		}
		gauge(runningMetric, running)
		if channel.LagSeconds != nil && seen.answers() {
			gauge(lagMetric, channel.GetLagSeconds())
		}
	}
	if !seen.answers() {
		return
	}
	gauge(readyDataNodesMetric, seen.readyDataNodes)
	gauge(dataNodesMetric, seen.dataNodes)
	gauge(connectionsMetric, seen.connections)
	gauge(maxConnectionsMetric, seen.maxConnections)
	metrics <- prometheus.MustNewConstMetric(queriesMetric, prometheus.CounterValue, float64(seen.queries))
	if !seen.certificateExpiry.IsZero() {
		gauge(expiryMetric, seen.certificateExpiry.Unix())
	}
	if seen.readyDataNodes == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
	defer cancel()
	// If the data nodes do not answer, the other metrics are needed all the more.
	rows, _ := sqltext.Rows(ctx, c.db, "SELECT node_id, memory_type, used, total FROM ndbinfo.memoryusage")
	for _, row := range rows {
		for description, column := range map[*prometheus.Desc]string{memoryUsedMetric: "used", memoryTotalMetric: "total"} {
			if bytes, err := strconv.ParseInt(row[column], 10, 64); err == nil {
				gauge(description, bytes, row["node_id"], row["memory_type"])
			}
		}
	}
}
