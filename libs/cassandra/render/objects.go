package render

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	api "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/cassandra/node"
)

// LabelMetrics is on the one Service of a datacenter that Prometheus is to scrape.
const LabelMetrics = "cassandra.datastax.com/prom-metrics"

// Storage returns the size that a datacenter's claims should have.
func Storage(dc *api.CassandraDatacenter) resource.Quantity {
	size, _ := resource.ParseQuantity(string(dc.Spec.StorageConfig.CassandraDataVolumeClaimSpec.Resources.Requests.Storage)) // the schema has checked it
	return size
}

// StatefulSet returns that of a rack. It only keeps pods in being: the manager decides when one restarts, and the agent when it joins.
func StatefulSet(dc *api.CassandraDatacenter, rack string, template corev1.PodTemplateSpec, replicas int, storage resource.Quantity) *appsv1.StatefulSet {
	given, selector := dc.Spec.StorageConfig.CassandraDataVolumeClaimSpec, RackSelector(dc, rack)
	claim := corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: names.DataVolume}, Spec: corev1.PersistentVolumeClaimSpec{
		StorageClassName: given.StorageClassName, AccessModes: given.AccessModes, VolumeMode: new(corev1.PersistentVolumeFilesystem),
		Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: storage}},
	}, Status: corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimPending}}
	if len(given.AccessModes) == 0 {
		claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	}
	claims := appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{
		WhenDeleted: appsv1.RetainPersistentVolumeClaimRetentionPolicyType, WhenScaled: appsv1.RetainPersistentVolumeClaimRetentionPolicyType,
	}
	if dc.Spec.StorageConfig.DeleteClaims {
		claims.WhenDeleted = appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	}
	return &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: dc.Namespace, Name: names.Of(dc).StatefulSet(rack), Labels: selector},
		Spec: appsv1.StatefulSetSpec{
			Replicas: new(int32(replicas)), ServiceName: names.Of(dc).AllPodsService(), Selector: &metav1.LabelSelector{MatchLabels: selector}, Template: template,
			PodManagementPolicy: appsv1.ParallelPodManagement, UpdateStrategy: appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
			VolumeClaimTemplates: []corev1.PersistentVolumeClaim{claim}, PersistentVolumeClaimRetentionPolicy: &claims,
		},
	}
}

// Port returns a Service's port that leads to the same port of its pods.
func Port(name string, number int32, protocol string) corev1.ServicePort {
	return corev1.ServicePort{Name: name, Port: number, TargetPort: intstr.FromInt32(number), Protocol: corev1.ProtocolTCP, AppProtocol: &protocol}
}

func headless(dc *api.CassandraDatacenter, name string, selector map[string]string, ports ...corev1.ServicePort) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: dc.Namespace, Name: name, Labels: names.Of(dc).Selector()},
		Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, Selector: selector, Ports: ports},
	}
}

// Services returns the one for clients, and the one that names every pod.
func Services(dc *api.CassandraDatacenter) []*corev1.Service {
	name, native := names.Of(dc), Port("native", node.CQLPort, "tcp")
	all := headless(dc, name.AllPodsService(), name.Selector(), native,
		Port("internode", node.InternodePort, "tcp"), Port("agent", node.AgentPort, "tls"), Port("metrics", node.MetricsPort, "http"))
	all.Spec.PublishNotReadyAddresses, all.Labels[LabelMetrics] = true, "true"
	return []*corev1.Service{headless(dc, name.Service(), name.Selector(), native), all}
}

// SeedService returns that of a datacenter's cluster.
func SeedService(dc *api.CassandraDatacenter) *corev1.Service {
	cluster := names.ClusterOf(dc)
	seeds := headless(dc, cluster.SeedService(), map[string]string{api.LabelCluster: string(cluster), api.LabelSeed: "true"}, Port("internode", node.InternodePort, "tcp"))
	seeds.Spec.PublishNotReadyAddresses = true
	delete(seeds.Labels, api.LabelDatacenter)
	return seeds
}

// DisruptionBudget lets a drain of Kubernetes nodes take one of a datacenter's at a time.
func DisruptionBudget(dc *api.CassandraDatacenter) *policyv1.PodDisruptionBudget {
	selector := names.Of(dc).Selector()
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: dc.Namespace, Name: names.Join(dc.Name, "pdb"), Labels: selector},
		Spec:       policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: selector}},
	}
}
