package render

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/cassandra/node"
	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/libs/database/pods"
)

// LabelMetrics is on the one Service of a datacenter that Prometheus is to scrape.
const LabelMetrics = "cassandra.datastax.com/prom-metrics"

// Storage returns the size that a datacenter's claims should have.
func Storage(dc *api.CassandraDatacenter) resource.Quantity {
	size, _ := resource.ParseQuantity(string(dc.Spec.StorageConfig.CassandraDataVolumeClaimSpec.Resources.Requests.Storage)) // the schema has checked it
	return size
}

// StatefulSet returns that of a rack.
func StatefulSet(dc *api.CassandraDatacenter, rack string, template corev1.PodTemplateSpec, replicas int, storage resource.Quantity) *appsv1.StatefulSet {
	given := dc.Spec.StorageConfig.CassandraDataVolumeClaimSpec
	meta := metav1.ObjectMeta{Namespace: dc.Namespace, Name: names.Of(dc).StatefulSet(rack), Labels: RackSelector(dc, rack)}
	return pods.StatefulSet(meta, names.Of(dc).AllPodsService(), template, replicas, dc.Spec.StorageConfig.DeleteClaims,
		pods.Claim(names.DataVolume, given.StorageClassName, given.AccessModes, storage))
}

func headless(dc *api.CassandraDatacenter, name string, selector map[string]string, ports ...corev1.ServicePort) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: dc.Namespace, Name: name, Labels: names.Of(dc).Selector()},
		Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, Selector: selector, Ports: ports},
	}
}

// Services returns the one for clients, and the one that names every pod.
func Services(dc *api.CassandraDatacenter) []*corev1.Service {
	name, native := names.Of(dc), pods.Port("native", node.CQLPort, "tcp")
	all := headless(dc, name.AllPodsService(), name.Selector(), native,
		pods.Port("internode", node.InternodePort, "tcp"), pods.Port("agent", agent.Port, "tls"), pods.Port("metrics", agent.MetricsPort, "http"))
	all.Spec.PublishNotReadyAddresses, all.Labels[LabelMetrics] = true, "true"
	return []*corev1.Service{headless(dc, name.Service(), name.Selector(), native), all}
}

// SeedService returns that of a datacenter's cluster.
func SeedService(dc *api.CassandraDatacenter) *corev1.Service {
	cluster := names.ClusterOf(dc)
	seeds := headless(dc, cluster.SeedService(), map[string]string{api.LabelCluster: string(cluster), api.LabelSeed: "true"}, pods.Port("internode", node.InternodePort, "tcp"))
	seeds.Spec.PublishNotReadyAddresses = true
	delete(seeds.Labels, api.LabelDatacenter)
	return seeds
}

// DisruptionBudget lets a drain of Kubernetes nodes take one of a datacenter's at a time.
func DisruptionBudget(dc *api.CassandraDatacenter) *policyv1.PodDisruptionBudget {
	return pods.DisruptionBudget(metav1.ObjectMeta{Namespace: dc.Namespace, Name: names.Join(dc.Name, "pdb"), Labels: names.Of(dc).Selector()})
}
