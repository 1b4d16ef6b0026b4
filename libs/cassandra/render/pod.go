// Package render makes the objects of a datacenter from its spec. Every default in it is part of the pods'
// fingerprint, so changing one would restart every node at the next upgrade. A golden test pins them.
package render

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	strictjson "sigs.k8s.io/json"

	api "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/cassandra/node"
)

const (
	// AnnotationFingerprint differs between two pods if one has to restart to become like the other.
	AnnotationFingerprint = "bitflow.com/fingerprint"
	// Container is the database's.
	Container = "cassandra"

	annotationConfig = "bitflow.com/config"
	// user is that of the official images of both Cassandra and Medusa.
	user = 999
)

// Pod returns the template of a rack's pods. Neither the agent's image nor the restore is part of its fingerprint.
func Pod(dc *api.CassandraDatacenter, rack api.Rack, agentImage, restore string) (corev1.PodTemplateSpec, error) {
	config, err := configOf(dc, rack.Name)
	if err != nil {
		return corev1.PodTemplateSpec{}, err
	}
	template, err := withUsersTemplate(ownTemplate(dc, rack), dc)
	if err != nil {
		return template, fmt.Errorf("podTemplateSpec: %w", err)
	}
	template.Labels = labels.Merge(template.Labels, RackSelector(dc, rack.Name))
	err = SetConfig(&template, config)
	text, marshalErr := json.Marshal(template)
	sum := sha256.Sum256(text)
	template.Annotations[AnnotationFingerprint], template.Annotations[names.AnnotationRestore] = hex.EncodeToString(sum[:12]), restore
	AddAgent(&template.Spec, agentImage)
	return template, errors.Join(err, marshalErr)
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
					ConfigVariable(), fromField(node.AddressVariable, "status.podIP"),
					fromField(node.RestoreVariable, "metadata.annotations['"+names.AnnotationRestore+"']"),
					// These two are for cqlsh, in `kubectl exec`.
					fromField("CQLSH_HOST", "status.podIP"), {Name: "HOME", Value: node.ScratchDir},
				},
				Ports: []corev1.ContainerPort{
					{Name: "native", ContainerPort: node.CQLPort}, {Name: "internode", ContainerPort: node.InternodePort},
					{Name: "jmx", ContainerPort: node.JMXPort}, {Name: "agent", ContainerPort: node.AgentPort}, {Name: "metrics", ContainerPort: node.MetricsPort},
				},
				// There is no liveness probe: a node that is slow is not mended by being killed.
				ReadinessProbe: &corev1.Probe{
					ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/readyz", Port: intstr.FromString("metrics")}},
					PeriodSeconds: 2, TimeoutSeconds: 5, FailureThreshold: 3,
				},
				VolumeMounts:    []corev1.VolumeMount{{Name: names.DataVolume, MountPath: node.DataDir}},
				SecurityContext: Confined(), TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
			}},
			SecurityContext: RunAs(user), Affinity: affinityOf(dc, rack), Tolerations: dc.Spec.Tolerations,
			AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false), TerminationGracePeriodSeconds: new(int64(120)),
		},
	}
	AddScratch(&template.Spec)
	AddSecret(&template.Spec, "identity", node.IdentityDir, cluster.OperatorSecret(), node.KeyAuthority, node.KeyCertificate, node.KeyPrivate)
	AddSecret(&template.Spec, "jmx", node.JMXDir, cluster.JMXSecret()).Optional = new(true)
	if dc.Spec.TLS.Nodes || dc.Spec.TLS.Clients {
		AddSecret(&template.Spec, "tls", node.TLSDir, TLSSecret(dc), node.KeyAuthority, node.KeyCertificate, node.KeyPrivate)
	}
	return template
}

// TLSSecret names the Secret with the certificate that a datacenter's nodes show.
func TLSSecret(dc *api.CassandraDatacenter) string {
	return cmp.Or(dc.Spec.TLS.SecretName, names.ClusterOf(dc).OperatorSecret())
}

func affinityOf(dc *api.CassandraDatacenter, rack api.Rack) *corev1.Affinity {
	apart := corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{
		MatchLabels: map[string]string{names.LabelPart: names.PartDatabase, api.LabelCluster: string(names.ClusterOf(dc))},
	}}
	affinity := &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{apart}}}
	if dc.Spec.AllowMultipleNodesPerWorker {
		affinity.PodAntiAffinity = &corev1.PodAntiAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 100, PodAffinityTerm: apart}},
		}
	}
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

// UsersTemplate returns what a datacenter's podTemplateSpec says.
func UsersTemplate(dc *api.CassandraDatacenter) (given corev1.PodTemplateSpec, _ error) {
	if dc.Spec.PodTemplateSpec == nil {
		return given, nil
	}
	unknown, err := strictjson.UnmarshalStrict(dc.Spec.PodTemplateSpec.Raw, &given)
	return given, errors.Join(append(unknown, err)...)
}

func withUsersTemplate(own corev1.PodTemplateSpec, dc *api.CassandraDatacenter) (merged corev1.PodTemplateSpec, _ error) {
	given, err := UsersTemplate(dc)
	if err != nil || dc.Spec.PodTemplateSpec == nil {
		return own, err
	}
	// On OpenShift the user's has to stand alone, as a pod there may not choose its user.
	if given.Spec.SecurityContext != nil {
		own.Spec.SecurityContext = nil
	}
	text, err := json.Marshal(own)
	if err == nil {
		text, err = strategicpatch.StrategicMergePatch(text, dc.Spec.PodTemplateSpec.Raw, own)
	}
	if err == nil {
		err = json.Unmarshal(text, &merged)
	}
	if err == nil && !slices.ContainsFunc(merged.Spec.Containers, func(c corev1.Container) bool { return c.Name == Container }) {
		err = errors.New("it removes the container " + Container)
	}
	return merged, err
}

// The functions below also serve the pods that run beside the nodes.

// RunAs returns a context that meets the Pod Security profile "restricted".
func RunAs(id int64) *corev1.PodSecurityContext {
	return &corev1.PodSecurityContext{
		RunAsNonRoot: new(true), RunAsUser: &id, RunAsGroup: &id, FSGroup: &id, FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}

// Beside returns what a pod needs to run where and as a datacenter's nodes do, unless its image has another user.
func Beside(dc *api.CassandraDatacenter, imageUser int64) corev1.PodSpec {
	given, _ := UsersTemplate(dc) // The datacenter's status reports it.
	return corev1.PodSpec{
		SecurityContext: cmp.Or(given.Spec.SecurityContext, RunAs(cmp.Or(imageUser, user))), ImagePullSecrets: given.Spec.ImagePullSecrets,
		ServiceAccountName: given.Spec.ServiceAccountName, Tolerations: slices.Concat(dc.Spec.Tolerations, given.Spec.Tolerations),
		AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
	}
}

// Confined is a container's part of that profile, with a read-only image.
func Confined() *corev1.SecurityContext {
	return &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
}

// SetConfig puts the agent's orders into an annotation. In a variable's value, the kubelet would expand the $(NAME) in users' text.
func SetConfig(template *corev1.PodTemplateSpec, config any) error {
	text, err := json.Marshal(config)
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, annotationConfig, string(text))
	return err
}

// ConfigVariable gives a container that annotation.
func ConfigVariable() corev1.EnvVar {
	return fromField(node.ConfigVariable, "metadata.annotations['"+annotationConfig+"']")
}

func fromField(name, path string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}}
}

func addVolume(spec *corev1.PodSpec, name, path string, source corev1.VolumeSource) {
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	spec.Containers[0].VolumeMounts = append(spec.Containers[0].VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path})
}

// AddScratch gives the first container a folder to write in, and the one that AddAgent fills.
func AddScratch(spec *corev1.PodSpec) {
	addVolume(spec, "scratch", node.ScratchDir, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	addVolume(spec, "agent", node.AgentDir, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
}

// AddSecret mounts these keys of a Secret, or all, in the first container.
func AddSecret(spec *corev1.PodSpec, volume, path, secret string, keys ...string) *corev1.SecretVolumeSource {
	source := &corev1.SecretVolumeSource{SecretName: secret}
	for _, key := range keys {
		source.Items = append(source.Items, corev1.KeyToPath{Key: key, Path: key})
	}
	addVolume(spec, volume, path, corev1.VolumeSource{Secret: source})
	return source
}

// AddAgent has an init container copy the agent into the pod.
func AddAgent(spec *corev1.PodSpec, image string) {
	// Equal requests and limits, so that the pod can be Guaranteed.
	small := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("128Mi")}
	spec.InitContainers = append(spec.InitContainers, corev1.Container{
		Name: "agent", Image: image, Args: []string{"install"}, Resources: corev1.ResourceRequirements{Requests: small, Limits: small},
		VolumeMounts:    []corev1.VolumeMount{{Name: "agent", MountPath: node.AgentDir}},
		SecurityContext: Confined(), TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	})
}

// AddClaim mounts a node's volume in the first container of another pod.
func AddClaim(spec *corev1.PodSpec, pod string) {
	addVolume(spec, names.DataVolume, node.DataDir, corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: names.Claim(pod)}})
}
