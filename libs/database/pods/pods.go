// Package pods has the parts that every database's pods are made of. Each is part of their
// fingerprints, so a change here would restart every node at the next upgrade.
package pods

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/libs/database/agent"
)

const annotationConfig = "bitflow.com/config"

// RunAs returns a context that meets the Pod Security profile "restricted".
func RunAs(id int64) *corev1.PodSecurityContext {
	return &corev1.PodSecurityContext{
		RunAsNonRoot: new(true), RunAsUser: &id, RunAsGroup: &id, FSGroup: &id, FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}

// Confined is a container's part of that profile, with a read-only image.
func Confined() *corev1.SecurityContext {
	return &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
}

// Apart prefers Kubernetes nodes that have none of the pods with these labels, or requires them.
func Apart(labels map[string]string, required bool) *corev1.PodAntiAffinity {
	term := corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: labels}}
	if required {
		return &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term}}
	}
	return &corev1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 100, PodAffinityTerm: term}}}
}

// SetConfig puts the agent's orders into an annotation. In a variable's value, the kubelet would expand the $(NAME) in users' text.
func SetConfig(template *corev1.PodTemplateSpec, config any) error {
	text, err := json.Marshal(config)
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, annotationConfig, string(text))
	return err
}

// ConfigVariable gives a container that annotation.
func ConfigVariable() corev1.EnvVar { return FromAnnotation(agent.ConfigVariable, annotationConfig) }

// FromAnnotation returns a variable with one of the pod's annotations.
func FromAnnotation(name, annotation string) corev1.EnvVar {
	return FromField(name, fmt.Sprintf("metadata.annotations['%s']", annotation))
}

// FromField returns a variable with one of the pod's fields.
func FromField(name, path string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}}
}

// AddVolume mounts one in the first container.
func AddVolume(spec *corev1.PodSpec, name, path string, source corev1.VolumeSource) {
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	spec.Containers[0].VolumeMounts = append(spec.Containers[0].VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path})
}

// AddScratch gives the first container a folder to write in, and the one that AddAgent fills.
func AddScratch(spec *corev1.PodSpec) {
	AddVolume(spec, "scratch", agent.ScratchDir, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	AddVolume(spec, "agent", agent.Dir, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
}

// AddSecret mounts these keys of a Secret, or all, in the first container.
func AddSecret(spec *corev1.PodSpec, volume, path, secret string, keys ...string) *corev1.SecretVolumeSource {
	source := &corev1.SecretVolumeSource{SecretName: secret}
	for _, key := range keys {
		source.Items = append(source.Items, corev1.KeyToPath{Key: key, Path: key})
	}
	AddVolume(spec, volume, path, corev1.VolumeSource{Secret: source})
	return source
}

// AddIdentity mounts the agent's part of the operator Secret.
func AddIdentity(spec *corev1.PodSpec, secret string) {
	AddSecret(spec, "identity", agent.IdentityDir, secret, agent.KeyAuthority, agent.KeyCertificate, agent.KeyPrivate)
}

// AddAgent has an init container copy the agent into the pod.
func AddAgent(spec *corev1.PodSpec, image string) {
	// Equal requests and limits, so that the pod can be Guaranteed.
	small := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("128Mi")}
	spec.InitContainers = append(spec.InitContainers, corev1.Container{
		Name: "agent", Image: image, Args: []string{"install"}, Resources: corev1.ResourceRequirements{Requests: small, Limits: small},
		VolumeMounts:    []corev1.VolumeMount{{Name: "agent", MountPath: agent.Dir}},
		SecurityContext: Confined(), TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	})
}

// WithoutSidecar keeps a mesh's proxy out of a Job's pods, where it would never end.
func WithoutSidecar(labels map[string]string) map[string]string {
	labels["sidecar.istio.io/inject"] = "false"
	return labels
}
