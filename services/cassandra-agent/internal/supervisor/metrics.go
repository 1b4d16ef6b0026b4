package supervisor

import (
	"context"
	"math"
	"strings"
	"syscall"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"bitflow.com/bitflow/libs/cassandra/node"
	"bitflow.com/bitflow/libs/database/agent"
	pb "bitflow.com/bitflow/proto/bitflow/cassandra/v1"
	"bitflow.com/bitflow/services/cassandra-agent/internal/jolokia"
)

func (a *supervisor) serveMetrics(ctx context.Context) error {
	registry := prometheus.NewRegistry()
	prometheus.WrapRegistererWith(prometheus.Labels{"cassandra_cluster": a.config.Cluster, "datacenter": a.config.Datacenter, "rack": a.config.Rack}, registry).
		MustRegister(collector{a}, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{Namespace: "cassandra_agent"}))
	return agent.ServeMetrics(ctx, registry, a.ready)
}

func (a *supervisor) ready() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.state == pb.State_STATE_UP && a.serving && !a.start.Rescue() && a.record.Marks[node.MarkRebuilding] == ""
}

// A metric is one attribute of one of Cassandra's MBeans.
type metric struct {
	name, help, mbean, attribute string
	// unit is the attribute's, in the metric's.
	unit   float64
	labels prometheus.Labels
}

var metrics = func() []metric {
	all := []metric{
		{"cassandra_load_bytes", "Size of the node's data files.", "type=Storage,name=Load", "Count", 1, nil},
		{"cassandra_hints_total", "Writes that were kept for a node that did not take them.", "type=Storage,name=TotalHints", "Count", 1, nil},
		{"cassandra_pending_compactions", "Compactions that are due.", "type=Compaction,name=PendingTasks", "Value", 1, nil},
		{"cassandra_clients", "Open CQL connections.", "type=Client,name=connectedNativeClients", "Value", 1, nil},
		{"cassandra_dropped_mutations_total", "Writes that the node dropped as it was too slow.", "type=DroppedMessage,scope=MUTATION_REQ,name=Dropped", "Count", 1, nil},
	}
	for _, scope := range []string{"Read", "Write"} {
		mbean, operation := "type=ClientRequest,scope="+scope+",name=", strings.ToLower(scope)
		all = append(all,
			metric{"cassandra_requests_total", "Requests that the node has coordinated.", mbean + "Latency", "Count", 1, prometheus.Labels{"operation": operation}},
			metric{"cassandra_request_latency_p99_seconds", "The 99th percentile of recent requests.", mbean + "Latency", "99thPercentile", 1e-6, prometheus.Labels{"operation": operation}})
		for cause, name := range map[string]string{"timeout": "Timeouts", "unavailable": "Unavailables", "failure": "Failures"} {
			all = append(all, metric{"cassandra_request_errors_total", "Requests that failed.", mbean + name, "Count", 1, prometheus.Labels{"operation": operation, "cause": cause}})
		}
	}
	return all
}()

type collector struct{ *supervisor }

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	send := func(name, help string, labels prometheus.Labels, value float64) {
		kind := prometheus.GaugeValue
		if strings.HasSuffix(name, "_total") {
			kind = prometheus.CounterValue
		}
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), kind, value)
	}
	var disk syscall.Statfs_t
	if syscall.Statfs(string(c.volume), &disk) == nil {
		send("cassandra_volume_size_bytes", "Size of the node's volume.", nil, float64(disk.Blocks)*float64(disk.Bsize))
		send("cassandra_volume_available_bytes", "Room on the node's volume.", nil, float64(disk.Bavail)*float64(disk.Bsize))
	}

	ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
	defer cancel()
	var heap struct{ Used, Max float64 }
	var collectors map[string]struct{ CollectionTime float64 }
	var unreachable []string
	up := c.currentState() == pb.State_STATE_UP && jolokia.Do(ctx,
		jolokia.Read(&heap, "java.lang:type=Memory", "HeapMemoryUsage"),
		jolokia.Read(&collectors, "java.lang:type=GarbageCollector,name=*", "CollectionTime"),
		jolokia.Read(&unreachable, storageService, "UnreachableNodes"),
	) == nil
	send("cassandra_up", "1 if the node is in the ring, and answers.", nil, map[bool]float64{true: 1}[up])
	if !up {
		return
	}
	var collecting float64
	for _, collector := range collectors {
		collecting += collector.CollectionTime / 1000
	}
	send("cassandra_gc_seconds_total", "Time spent on collecting garbage.", nil, collecting)
	send("cassandra_heap_used_bytes", "The heap that is in use.", nil, heap.Used)
	send("cassandra_heap_max_bytes", "The heap's limit.", nil, heap.Max)
	send("cassandra_unreachable_nodes", "Nodes that this one takes to be down.", nil, float64(len(unreachable)))

	values, reads := make([]float64, len(metrics)), make([]jolokia.Request, len(metrics))
	for i, m := range metrics {
		values[i], reads[i] = math.NaN(), jolokia.Read(&values[i], "org.apache.cassandra.metrics:"+m.mbean, m.attribute)
	}
	_ = jolokia.Do(ctx, reads...) // Cassandra makes some MBeans only when it first needs them.
	for i, m := range metrics {
		if !math.IsNaN(values[i]) {
			send(m.name, m.help, m.labels, values[i]*m.unit)
		}
	}
}
