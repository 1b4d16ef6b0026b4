package plan

import (
	_ "embed"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	cassandra "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	"bitflow.com/bitflow/libs/api/database"
	api "bitflow.com/bitflow/libs/api/k8ssandra/v1alpha1"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/cassandra/render"
	"bitflow.com/bitflow/libs/database/monitoring"
)

var (
	//go:embed monitoring/alerts.yaml
	alerts string
	//go:embed monitoring/dashboard.json
	dashboard string
)

// Monitoring returns a cluster's ServiceMonitor, alerts and dashboard.
func Monitoring(k *api.K8ssandraCluster) []monitoring.Optional {
	cluster := NamesOf(k)
	return monitoring.Cluster{
		Meta: metav1.ObjectMeta{Namespace: k.Namespace, Name: names.Join(string(cluster), "cassandra"), Labels: labelsOf(cluster, "monitoring")},
		Name: string(cluster), Services: map[string]string{cassandra.LabelCluster: string(cluster), render.LabelMetrics: "true"},
		Label: "cassandra_cluster", Value: string(ClusterName(k)), Alerts: alerts, Dashboard: dashboard,
	}.Objects(k.Spec.Monitoring)
}

// StargateMonitor returns a Stargate's ServiceMonitor. It takes on the Stargate's labels, by which a Prometheus may select it.
func StargateMonitor(s *api.Stargate) monitoring.Optional {
	meta := objectOf(s, PartStargate, "")
	meta.Labels = labels.Merge(s.Labels, meta.Labels)
	return monitoring.ServiceMonitor(meta, database.MonitoringPart{Enabled: new(true)}, Selector(s, PartStargate), "health")
}
