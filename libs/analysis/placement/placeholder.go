package placement

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"bitflow.com/bitflow/libs/analysis/lineage"
	"bitflow.com/bitflow/libs/analysis/names"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/naming"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// AnnotationPlaceholder is the version of the step that a placeholder stands for.
const AnnotationPlaceholder = "bitflow.com/placeholder"

// PlaceholderName names a step's placeholder.
func PlaceholderName(step string) string {
	return naming.Fit("placeholder-"+step, validation.DNS1123LabelMaxLength)
}

// Placeholder returns a pod that fits only on a node that could run the step's pods, and has no analysis yet. Node
// autoscalers act on Pending pods alone, and Karpenter passes over those that are pinned. It names a scheduler that does
// not exist: on a node, its anti-affinity would keep away the very pods that it has asked for.
func Placeholder(step *spec.Step, demand *pb.Demand, analysisLabels map[string]string) (*corev1.Pod, error) {
	c, err := readConstraints(demand)
	if err != nil {
		return nil, err
	}
	size := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("50m"), corev1.ResourceMemory: resource.MustParse("64Mi")}
	for name, amount := range c.Extended {
		size[corev1.ResourceName(name)] = *resource.NewQuantity(amount, resource.DecimalSI)
	}
	affinity := cmp.Or(c.Affinity, &corev1.Affinity{})
	affinity.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
		TopologyKey: corev1.LabelHostname, NamespaceSelector: &metav1.LabelSelector{},
		LabelSelector: &metav1.LabelSelector{
			MatchLabels: analysisLabels, MatchExpressions: []metav1.LabelSelectorRequirement{{Key: apiv1.LabelStep, Operator: metav1.LabelSelectorOpExists}},
		},
	}}}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: step.Namespace, Name: PlaceholderName(step.Name),
			Labels:          map[string]string{names.LabelIstioInject: "false"},
			Annotations:     map[string]string{AnnotationPlaceholder: step.Version()},
			OwnerReferences: []metav1.OwnerReference{lineage.StepOwner(step.Name, step.UID)},
		},
		Spec: corev1.PodSpec{
			SchedulerName: "bitflow-placeholder", AutomountServiceAccountToken: new(false), PriorityClassName: step.Spec.Template.Spec.PriorityClassName,
			NodeSelector: c.NodeSelector, Tolerations: c.Tolerations, Affinity: affinity,
			SecurityContext: &corev1.PodSecurityContext{RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}},
			Containers: []corev1.Container{{
				Name: "placeholder", Image: step.Spec.Template.Spec.Containers[step.MainContainer].Image, // which any policy for images allows
				Resources: corev1.ResourceRequirements{Requests: size, Limits: size},
				SecurityContext: &corev1.SecurityContext{
					AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				},
			}},
		},
	}, nil
}
