package pods

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	strictjson "sigs.k8s.io/json"
)

// AnnotationFingerprint differs between two pods if one has to restart to become like the other.
const AnnotationFingerprint = "bitflow.com/fingerprint"

// SetFingerprint sums up a template. What is added to it afterwards restarts no pod.
func SetFingerprint(template *corev1.PodTemplateSpec) error {
	text, err := json.Marshal(template)
	sum := sha256.Sum256(text)
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, AnnotationFingerprint, hex.EncodeToString(sum[:12]))
	return err
}

func parse(users *runtime.RawExtension) (given corev1.PodTemplateSpec, _ error) {
	if users == nil {
		return given, nil
	}
	unknown, err := strictjson.UnmarshalStrict(users.Raw, &given)
	return given, errors.Join(append(unknown, err)...)
}

// Merge lays a user's podTemplateSpec over our own, whose first container has to stay.
func Merge(own corev1.PodTemplateSpec, users *runtime.RawExtension) (merged corev1.PodTemplateSpec, _ error) {
	given, err := parse(users)
	if err != nil || users == nil {
		return own, err
	}
	// On OpenShift the user's has to stand alone, as a pod there may not choose its user.
	if given.Spec.SecurityContext != nil {
		own.Spec.SecurityContext = nil
	}
	text, err := json.Marshal(own)
	if err == nil {
		text, err = strategicpatch.StrategicMergePatch(text, users.Raw, own)
	}
	if err == nil {
		err = json.Unmarshal(text, &merged)
	}
	if name := own.Spec.Containers[0].Name; err == nil && !slices.ContainsFunc(merged.Spec.Containers, func(c corev1.Container) bool { return c.Name == name }) {
		err = errors.New("it removes the container " + name)
	}
	return merged, err
}

// Beside returns what a pod needs to run where and as the nodes with that podTemplateSpec do.
func Beside(users *runtime.RawExtension, tolerations []corev1.Toleration, user int64) corev1.PodSpec {
	given, _ := parse(users) // The cluster's status reports it.
	return corev1.PodSpec{
		SecurityContext: cmp.Or(given.Spec.SecurityContext, RunAs(user)), ImagePullSecrets: given.Spec.ImagePullSecrets,
		ServiceAccountName: given.Spec.ServiceAccountName, Tolerations: slices.Concat(tolerations, given.Spec.Tolerations),
		AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
	}
}

// Slim drops from a pod that is to be cached its spec, which is most of it, and all but its fingerprint and these annotations.
func Slim(annotations ...string) func(*corev1.Pod) *corev1.Pod {
	return func(pod *corev1.Pod) *corev1.Pod {
		kept := map[string]string{AnnotationFingerprint: pod.Annotations[AnnotationFingerprint]}
		for _, key := range annotations {
			kept[key] = pod.Annotations[key]
		}
		pod.ManagedFields, pod.Annotations, pod.Spec = nil, kept, corev1.PodSpec{NodeName: pod.Spec.NodeName}
		return pod
	}
}

// Running reports whether one of a pod's containers is.
func Running(pod *corev1.Pod, container string) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.Name == container && s.State.Running != nil })
}
