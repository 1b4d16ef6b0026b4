package lineage

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/analysis/names"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// Record returns the annotations in which a pod or an output remembers its assignment.
func Record(assignment *pb.Assignment) map[string]string {
	annotations := map[string]string{
		apiv1.AnnotationStep:    assignment.GetStep(),
		apiv1.AnnotationLineage: strings.Join(assignment.GetOrigin().GetLineage(), ","),
	}
	if root := assignment.GetOrigin().GetRoot(); root != "" {
		annotations[names.AnnotationRoot] = root
	}
	return annotations
}

// OriginOf reads what Record wrote.
func OriginOf(object metav1.Object) *pb.Origin {
	annotations := object.GetAnnotations()
	if annotations[apiv1.AnnotationLineage] == "" {
		return nil
	}
	return &pb.Origin{
		Lineage: strings.Split(annotations[apiv1.AnnotationLineage], ","),
		Root:    annotations[names.AnnotationRoot],
	}
}

// Managed reports whether the operator made this pod or source. The annotation alone would also
// be on a copy that a user made, and on what a deleted step has orphaned.
func Managed(object metav1.Object) bool {
	owner := metav1.GetControllerOfNoCopy(object)
	return owner != nil && (owner.Kind == apiv1.StepKind || owner.Kind == "Pod") &&
		object.GetAnnotations()[apiv1.AnnotationStep] != ""
}

// IsOutput reports whether the operator made this source.
func IsOutput(source *apiv1.BitflowSource) bool {
	return Managed(source) && source.Annotations[apiv1.AnnotationPod] != ""
}

// IsOrphanedPod reports whether the operator made this pod for a step that was deleted with --cascade=orphan.
func IsOrphanedPod(pod metav1.Object) bool {
	annotations := pod.GetAnnotations()
	return metav1.GetControllerOfNoCopy(pod) == nil && names.IsPod(pod.GetName()) &&
		annotations[apiv1.AnnotationStep] != "" && annotations[names.AnnotationFingerprint] != ""
}

// IsOrphanedOutput is the same for a source.
func IsOrphanedOutput(source *apiv1.BitflowSource) bool {
	return metav1.GetControllerOfNoCopy(source) == nil && names.IsOutputOf(source.Name, source.Annotations[apiv1.AnnotationPod]) &&
		source.Annotations[apiv1.AnnotationStep] != "" && source.Annotations[names.AnnotationPodUID] != ""
}

// StepOwner is the reference by which a step owns a pod or an output.
func StepOwner(name string, uid types.UID) metav1.OwnerReference {
	return owner(apiv1.GroupVersion.String(), apiv1.StepKind, name, uid)
}

// PodOwner is the reference by which a pod does.
func PodOwner(name string, uid types.UID) metav1.OwnerReference {
	return owner("v1", "Pod", name, uid)
}

func owner(apiVersion, kind, name string, uid types.UID) metav1.OwnerReference {
	return metav1.OwnerReference{
		APIVersion: apiVersion, Kind: kind, Name: name, UID: uid,
		Controller: new(true), BlockOwnerDeletion: new(true),
	}
}
