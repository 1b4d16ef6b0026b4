// Package render makes the objects of a datacenter from its spec. Every default in it is part of the pods'
// fingerprint, so changing one would restart every node at the next upgrade. A golden test pins them.
package render

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	api "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/cassandra/node"
	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/libs/database/pods"
)

const (
	// Container is the database's.
	Container = "cassandra"
	// user is that of the official images of both Cassandra and Medusa.
	user = 999
)

// Pod returns the template of a rack's pods. Neither the agent's image nor the restore is part of its fingerprint.
func Pod(dc *api.CassandraDatacenter, rack api.Rack, agentImage, restore string) (corev1.PodTemplateSpec, error) {
	config, err := configOf(dc, rack.Name)
	if err != nil {
		return corev1.PodTemplateSpec{}, err
	}
	template, err := pods.Merge(ownTemplate(dc, rack), dc.Spec.PodTemplateSpec)
	if err != nil {
		return template, fmt.Errorf("podTemplateSpec: %w", err)
	}
	template.Labels = labels.Merge(template.Labels, RackSelector(dc, rack.Name))
	err = errors.Join(pods.SetConfig(&template, config), pods.SetFingerprint(&template))
	balanceTokens(dc, config.Settings) // It counts only when a node joins, so a new rack restarts no other.
	err = errors.Join(err, pods.SetConfig(&template, config))
	template.Annotations[names.AnnotationRestore] = restore
	pods.AddAgent(&template.Spec, agentImage)
	return template, err
}

// RackSelector picks a rack's pods.
func RackSelector(dc *api.CassandraDatacenter, rack string) map[string]string {
	return labels.Merge(names.Of(dc).Selector(), labels.Set{api.LabelRack: names.Clean(rack)})
}

func ownTemplate(dc *api.CassandraDatacenter, rack api.Rack) corev1.PodTemplateSpec {
	cluster := names.ClusterOf(dc)
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app.kubernetes.io/name": "cassandra"}},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{
				Name: Container, Image: cmp.Or(dc.Spec.ServerImage, "cassandra:"+string(dc.Spec.ServerVersion)),
				Command: []string{node.Agent, "run"}, Resources: resourcesOf(dc),
				Env: []corev1.EnvVar{
					pods.ConfigVariable(), pods.FromField(agent.AddressVariable, "status.podIP"),
					pods.FromAnnotation(node.RestoreVariable, names.AnnotationRestore),
					// These two are for cqlsh, in `kubectl exec`.
					pods.FromField("CQLSH_HOST", "status.podIP"), {Name: "HOME", Value: agent.ScratchDir},
				},
				Ports: []corev1.ContainerPort{
					{Name: "native", ContainerPort: node.CQLPort}, {Name: "internode", ContainerPort: node.InternodePort},
					{Name: "jmx", ContainerPort: node.JMXPort}, {Name: "agent", ContainerPort: agent.Port}, {Name: "metrics", ContainerPort: agent.MetricsPort},
				},
				// There is no liveness probe: a node that is slow is not mended by being killed.
				ReadinessProbe: &corev1.Probe{
					ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/readyz", Port: intstr.FromString("metrics")}},
					PeriodSeconds: 2, TimeoutSeconds: 5, FailureThreshold: 3,
				},
				VolumeMounts:    []corev1.VolumeMount{{Name: names.DataVolume, MountPath: node.DataDir}},
				SecurityContext: pods.Confined(), TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
			}},
			SecurityContext: pods.RunAs(user), Affinity: affinityOf(dc, rack), Tolerations: dc.Spec.Tolerations,
			AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false), TerminationGracePeriodSeconds: new(int64(120)),
		},
	}
	pods.AddScratch(&template.Spec)
	pods.AddIdentity(&template.Spec, cluster.OperatorSecret())
	pods.AddSecret(&template.Spec, "jmx", node.JMXDir, cluster.JMXSecret()).Optional = new(true)
	if dc.Spec.TLS.Nodes || dc.Spec.TLS.Clients {
		pods.AddSecret(&template.Spec, "tls", agent.TLSDir, TLSSecret(dc), agent.KeyAuthority, agent.KeyCertificate, agent.KeyPrivate)
	}
	return template
}

// TLSSecret names the Secret with the certificate that a datacenter's nodes show.
func TLSSecret(dc *api.CassandraDatacenter) string {
	return cmp.Or(dc.Spec.TLS.SecretName, names.ClusterOf(dc).OperatorSecret())
}

func affinityOf(dc *api.CassandraDatacenter, rack api.Rack) *corev1.Affinity {
	cluster := map[string]string{names.LabelPart: names.PartDatabase, api.LabelCluster: string(names.ClusterOf(dc))}
	affinity := &corev1.Affinity{PodAntiAffinity: pods.Apart(cluster, !dc.Spec.AllowMultipleNodesPerWorker)}
	var term corev1.NodeSelectorTerm
	required := labels.Merge(dc.Spec.NodeAffinityLabels, rack.NodeAffinityLabels)
	for _, key := range slices.Sorted(maps.Keys(required)) {
		term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{required[key]}})
	}
	if len(required) > 0 {
		affinity.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}}
	}
	return affinity
}

// Beside returns what a pod needs to run where and as a datacenter's nodes do, unless its image has another user.
func Beside(dc *api.CassandraDatacenter, imageUser int64) corev1.PodSpec {
	return pods.Beside(dc.Spec.PodTemplateSpec, dc.Spec.Tolerations, cmp.Or(imageUser, user))
}
