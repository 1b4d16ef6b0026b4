package storage

import (
	"cmp"
	"encoding/json"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/analysis/lineage"
	"bitflow.com/bitflow/libs/analysis/names"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/naming"
	"bitflow.com/bitflow/libs/operator/readback"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// The keys of a folder's ConfigMap.
const (
	keyClaim  = "claim"
	keyAccess = "access"
)

// record is the state of one assignment, as the cluster remembers it: a claim of its own, or a
// ConfigMap that stands for its folder in a shared claim. It has no owner and no finalizer, since it
// has to outlast its step, and must not need the operator in order to be deleted.
type record struct {
	// ObjectMeta has the identity and version only.
	metav1.ObjectMeta
	// step is empty if the object is not ours, whatever its labels say.
	step        string
	pod, source string
	origin      *pb.Origin

	claim string
	// shared is set for a folder, and access is then what a pod needs to reach it, as JSON.
	shared bool
	access string

	retention time.Duration
	// unassigned is when it was found to be no longer used.
	unassigned time.Time
	// removing is set once a folder's removal has begun. No analysis pod may mount it until that has ended.
	removing bool
}

func readRecord(object client.Object) *record {
	annotations := object.GetAnnotations()
	r := &record{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(),
			ResourceVersion: object.GetResourceVersion(), DeletionTimestamp: object.GetDeletionTimestamp(),
		},
		pod: annotations[apiv1.AnnotationPod], source: annotations[apiv1.AnnotationSource], origin: lineage.OriginOf(object),
		claim: object.GetName(), removing: annotations[names.AnnotationRemoving] != "",
	}
	name := names.CheckpointClaim(r.pod)
	if configMap, ok := object.(*corev1.ConfigMap); ok {
		r.shared, r.claim, r.access = true, configMap.Data[keyClaim], configMap.Data[keyAccess]
		name = names.CheckpointRecord(r.pod, r.claim)
	}
	r.unassigned, _ = time.Parse(time.RFC3339Nano, annotations[names.AnnotationUnassigned])

	// A copy under another name is its maker's. The pod's name is also that of the folder to remove,
	// so whoever may write a ConfigMap could otherwise have any folder of any claim removed.
	var err error
	r.retention, err = time.ParseDuration(annotations[names.AnnotationRetention])
	if err == nil && name == r.Name && names.IsPod(r.pod) {
		r.step = annotations[apiv1.AnnotationStep]
	}
	return r
}

func (r *record) owner() readback.Owner {
	return readback.Owner{Subject: types.NamespacedName{Namespace: r.Namespace, Name: r.step}, Part: r.pod}
}

// handle returns an empty object that addresses the record.
func (r *record) handle() client.Object {
	meta := metav1.ObjectMeta{Namespace: r.Namespace, Name: r.Name}
	if r.shared {
		return &corev1.ConfigMap{ObjectMeta: meta}
	}
	return &corev1.PersistentVolumeClaim{ObjectMeta: meta}
}

// servesStep reports whether the step's new pods would use this storage.
func (r *record) servesStep(step *spec.Step) bool {
	if step == nil || step.Held() || step.Spec.Checkpoint == nil {
		return false
	}
	shared := step.Spec.Checkpoint.ClaimName
	return r.shared && shared == r.claim || !r.shared && shared == ""
}

// newRecord returns the claim or the ConfigMap for an assignment of a step with spec.checkpoint.
func newRecord(step *spec.Step, assignment *pb.Assignment, pod *corev1.Pod, labels map[string]string) client.Object {
	meta := metav1.ObjectMeta{Namespace: pod.Namespace, Labels: map[string]string{}, Annotations: map[string]string{}}
	template := step.Spec.Checkpoint.ClaimTemplate
	if template != nil {
		maps.Copy(meta.Labels, template.Metadata.Labels)
		maps.Copy(meta.Annotations, template.Metadata.Annotations)
	}
	maps.Copy(meta.Labels, labels)
	meta.Labels[apiv1.LabelStep], meta.Labels[apiv1.LabelPod] = naming.LabelValue(step.Name), pod.Name
	maps.Copy(meta.Annotations, lineage.Record(assignment))
	meta.Annotations[apiv1.AnnotationPod], meta.Annotations[names.AnnotationRetention] = pod.Name, step.Retention.String()
	for _, key := range []string{apiv1.AnnotationSource, apiv1.AnnotationGroup} {
		if value := pod.Annotations[key]; value != "" {
			meta.Annotations[key] = value
		}
	}

	if template != nil {
		meta.Name = names.CheckpointClaim(pod.Name)
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: meta, Spec: *template.Spec.DeepCopy()}
		if len(claim.Spec.AccessModes) == 0 {
			claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
		}
		return claim
	}
	meta.Name = names.CheckpointRecord(pod.Name, step.Spec.Checkpoint.ClaimName)
	needs, _ := json.Marshal(accessOf(&pod.Spec, &pod.Spec.Containers[step.MainContainer])) // it was decoded from JSON
	return &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{keyClaim: step.Spec.Checkpoint.ClaimName, keyAccess: string(needs)}}
}

// access is as much of an analysis pod as another needs in order to remove its files. The step may
// be long gone by then.
type access struct {
	User         *int64                        `json:"user,omitempty"`
	Group        *int64                        `json:"group,omitempty"`
	NonRoot      *bool                         `json:"nonRoot,omitempty"`
	FSGroup      *int64                        `json:"fsGroup,omitempty"`
	Groups       []int64                       `json:"groups,omitempty"`
	PullSecrets  []corev1.LocalObjectReference `json:"pullSecrets,omitempty"`
	NodeSelector map[string]string             `json:"nodeSelector,omitempty"`
	Tolerations  []corev1.Toleration           `json:"tolerations,omitempty"`
}

func accessOf(pod *corev1.PodSpec, main *corev1.Container) access {
	shared, own := cmp.Or(pod.SecurityContext, &corev1.PodSecurityContext{}), cmp.Or(main.SecurityContext, &corev1.SecurityContext{})
	return access{
		User: cmp.Or(own.RunAsUser, shared.RunAsUser), Group: cmp.Or(own.RunAsGroup, shared.RunAsGroup),
		NonRoot: cmp.Or(own.RunAsNonRoot, shared.RunAsNonRoot), FSGroup: shared.FSGroup, Groups: shared.SupplementalGroups,
		PullSecrets: pod.ImagePullSecrets, NodeSelector: pod.NodeSelector, Tolerations: pod.Tolerations,
	}
}
