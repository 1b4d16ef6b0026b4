package plan

import (
	_ "embed"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/yaml"

	cassandra "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	api "bitflow.com/bitflow/libs/api/k8ssandra/v1alpha1"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/cassandra/render"
	"bitflow.com/bitflow/libs/operator/naming"
)

// PrometheusOperator is the API of ServiceMonitors and PrometheusRules.
var PrometheusOperator = schema.GroupVersion{Group: "monitoring.coreos.com", Version: "v1"}

var (
	//go:embed monitoring/alerts.yaml
	alerts string
	//go:embed monitoring/dashboard.json
	dashboard string
)

// Optional is an object that is to exist only if it is wanted, and the cluster knows its kind.
type Optional struct {
	*unstructured.Unstructured
	Wanted bool
}

func optional(kind schema.GroupVersionKind, meta metav1.ObjectMeta, wanted *bool, content map[string]any) Optional {
	object := &unstructured.Unstructured{Object: content}
	object.SetGroupVersionKind(kind)
	object.SetNamespace(meta.Namespace)
	object.SetName(meta.Name)
	object.SetLabels(meta.Labels)
	return Optional{object, wanted != nil && *wanted}
}

func serviceMonitor(meta metav1.ObjectMeta, wanted *bool, selector map[string]string, port string) Optional {
	matching, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&metav1.LabelSelector{MatchLabels: selector})
	utilruntime.Must(err) // it has only strings
	return optional(PrometheusOperator.WithKind("ServiceMonitor"), meta, wanted, map[string]any{
		"spec": map[string]any{"selector": matching, "endpoints": []any{map[string]any{"port": port}}},
	})
}

// Monitoring returns a cluster's ServiceMonitor, alerts and dashboard.
func Monitoring(k *api.K8ssandraCluster) []Optional {
	cluster, prometheus, grafana := NamesOf(k), k.Spec.Monitoring.Prometheus, k.Spec.Monitoring.Grafana
	meta := func(given ...map[string]string) metav1.ObjectMeta {
		all := labelsOf(cluster, "monitoring")
		for _, more := range given {
			all = labels.Merge(all, more)
		}
		return metav1.ObjectMeta{Namespace: k.Namespace, Name: names.Join(string(cluster), "cassandra"), Labels: all}
	}

	// Narrowed to this cluster, or each would raise the alerts of all. Its name goes in last, so that it stays text.
	var rules struct{ Groups []map[string]any }
	utilruntime.Must(yaml.Unmarshal([]byte(alerts), &rules)) // a test reads it
	var groups []any
	for _, group := range rules.Groups {
		for _, rule := range group["rules"].([]any) {
			fields := rule.(map[string]any)
			fields["expr"] = strings.ReplaceAll(fields["expr"].(string), `cassandra_cluster!=""`, fmt.Sprintf("namespace=%q, cassandra_cluster=%q", k.Namespace, ClusterName(k)))
		}
		groups = append(groups, group)
	}
	// Grafana wants each dashboard's uid and title once.
	own := k.Namespace + "/" + string(cluster)
	board := strings.NewReplacer("OWN_UID", naming.Hash(own), "OWN_TITLE", own, "OWN_NAMESPACE", k.Namespace, "OWN_CLUSTER", string(cluster)).Replace(dashboard)

	return []Optional{
		serviceMonitor(meta(prometheus.CommonLabels), prometheus.Enabled, map[string]string{cassandra.LabelCluster: string(cluster), render.LabelMetrics: "true"}, "metrics"),
		optional(PrometheusOperator.WithKind("PrometheusRule"), meta(prometheus.CommonLabels), prometheus.Enabled, map[string]any{"spec": map[string]any{"groups": groups}}),
		optional(corev1.SchemeGroupVersion.WithKind("ConfigMap"), meta(map[string]string{"grafana_dashboard": "1"}, grafana.CommonLabels), grafana.Enabled,
			map[string]any{"data": map[string]any{k.Namespace + "." + string(cluster) + ".json": board}}),
	}
}

// StargateMonitor returns a Stargate's ServiceMonitor. It takes on the Stargate's labels, by which a Prometheus may select it.
func StargateMonitor(s *api.Stargate) Optional {
	meta := objectOf(s, PartStargate, "")
	meta.Labels = labels.Merge(s.Labels, meta.Labels)
	return serviceMonitor(meta, new(true), Selector(s, PartStargate), "health")
}
