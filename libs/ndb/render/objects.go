package render

import (
	_ "embed"
	"path"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	api "bitflow.com/bitflow/libs/api/ndb/v1alpha1"
	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/libs/database/monitoring"
	"bitflow.com/bitflow/libs/database/pods"
	"bitflow.com/bitflow/libs/ndb/names"
	"bitflow.com/bitflow/libs/ndb/node"
)

var (
	//go:embed monitoring/alerts.yaml
	alerts string
	//go:embed monitoring/dashboard.json
	dashboard string
)

// Storage returns the size that a set's claims should have.
func Storage(set names.Set) resource.Quantity {
	size, _ := resource.ParseQuantity(set.Claim.Spec.Resources.Requests.Storage) // the schema has checked it
	return size
}

// StatefulSet returns that of a set.
func StatefulSet(n *api.Ndb, set names.Set, template corev1.PodTemplateSpec, replicas int) *appsv1.StatefulSet {
	var claims []corev1.PersistentVolumeClaim
	if set.Claim != nil {
		claims = append(claims, pods.Claim(set.Volume(), set.Claim.Spec.StorageClassName, set.Claim.Spec.AccessModes, Storage(set)))
	}
	return pods.StatefulSet(set.Meta(), names.NodesService(n), template, replicas, n.Spec.DeleteClaims, claims...)
}

// ConfigMap holds config.ini.
func ConfigMap(n *api.Ndb, text string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: names.Meta(n, names.ConfigMap(n)), Data: map[string]string{path.Base(node.ConfigFile): text}}
}

// Services returns the one that names every pod, and one for the clients of each server group.
func Services(n *api.Ndb) []*corev1.Service {
	services := []*corev1.Service{{ObjectMeta: names.Meta(n, names.NodesService(n)), Spec: corev1.ServiceSpec{
		ClusterIP: corev1.ClusterIPNone, PublishNotReadyAddresses: true, Selector: names.Labels(n.Name, names.PartDatabase),
		Ports: []corev1.ServicePort{
			pods.Port("mgm", node.MGMPort, "tcp"), pods.Port("data", node.DataPort, "tcp"), pods.Port("mysql", node.SQLPort, "tcp"),
			pods.Port("agent", agent.Port, "tls"), pods.Port("metrics", agent.MetricsPort, "http"),
		},
	}}}
	for _, set := range names.Servers(n) {
		services = append(services, &corev1.Service{ObjectMeta: set.Meta(), Spec: corev1.ServiceSpec{
			Type: corev1.ServiceType(set.ServiceType), Selector: set.Meta().Labels, Ports: []corev1.ServicePort{pods.Port("mysql", node.SQLPort, "tcp")},
		}})
	}
	return services
}

// NetworkPolicy keeps the ports of management and data nodes, which ask for no login, to the pods that have the cluster's label.
func NetworkPolicy(n *api.Ndb) *networkingv1.NetworkPolicy {
	var open []networkingv1.NetworkPolicyPort
	for _, port := range []int32{node.SQLPort, agent.Port, agent.MetricsPort} {
		open = append(open, networkingv1.NetworkPolicyPort{Protocol: new(corev1.ProtocolTCP), Port: new(intstr.FromInt32(port))})
	}
	members := &metav1.LabelSelector{MatchLabels: map[string]string{api.LabelCluster: n.Name}}
	return &networkingv1.NetworkPolicy{ObjectMeta: names.Meta(n, names.NodesService(n)), Spec: networkingv1.NetworkPolicySpec{
		PodSelector: metav1.LabelSelector{MatchLabels: names.Labels(n.Name, names.PartDatabase)}, PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
		Ingress: []networkingv1.NetworkPolicyIngressRule{{Ports: open}, {From: []networkingv1.NetworkPolicyPeer{{PodSelector: members}}}},
	}}
}

// Monitoring returns a cluster's ServiceMonitor, alerts and dashboard.
func Monitoring(n *api.Ndb) []monitoring.Optional {
	return monitoring.Cluster{
		Meta: metav1.ObjectMeta{Namespace: n.Namespace, Name: n.Name + "-ndb", Labels: names.Labels(n.Name, "monitoring")},
		Name: n.Name, Services: names.Labels(n.Name, names.PartDatabase), Label: "ndb_cluster", Value: n.Name, Alerts: alerts, Dashboard: dashboard,
	}.Objects(n.Spec.Monitoring)
}
