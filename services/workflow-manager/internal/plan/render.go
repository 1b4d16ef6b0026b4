package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"path"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/libs/operator/naming"
	"bitflow.com/bitflow/libs/workflow"
	"bitflow.com/bitflow/libs/workflow/codestore"
	"bitflow.com/bitflow/libs/workflow/names"
	"bitflow.com/bitflow/libs/workflow/trigger"
)

const (
	// The bundle travels in the pod itself, so every revision has its own, and none has to be cleared away.
	annotationBundle = "bitflow.com/bundle"

	bundleDir, scratchDir, tokenDir = "/workflow", "/tmp", "/token"
	// drainTime is what a pod gets to stop in, beyond the deadline of its last request.
	drainTime = 20 * time.Second
)

// runtimeMemory is requested for the runtime itself.
var runtimeMemory = resource.MustParse("64Mi")

func selector(name string) labels.Set {
	return labels.Set{names.LabelWorkflow: naming.LabelValue(name)}
}

// Runtime returns the runtime that a workflow should have. Its spec is the user's.
func Runtime(of *serverless.Workflow) *serverless.WorkflowRuntime {
	return &serverless.WorkflowRuntime{ObjectMeta: metav1.ObjectMeta{Namespace: of.Namespace, Name: of.Name}}
}

func metaOf(runtime *serverless.WorkflowRuntime) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: runtime.Namespace, Name: names.Workflow(runtime.Name), Labels: selector(runtime.Name)}
}

// Service returns the Service that a runtime should have. Its type is the user's.
func Service(runtime *serverless.WorkflowRuntime) *corev1.Service {
	return &corev1.Service{ObjectMeta: metaOf(runtime), Spec: corev1.ServiceSpec{
		Selector: selector(runtime.Name),
		Ports:    []corev1.ServicePort{{Name: "http", Protocol: corev1.ProtocolTCP, Port: trigger.Port, TargetPort: intstr.FromString("http")}},
	}}
}

// Deployment returns the Deployment that a runtime should have.
func (o *PodOptions) Deployment(runtime *serverless.WorkflowRuntime, bundle *workflow.Bundle) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metaOf(runtime), Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: selector(runtime.Name)},
		Replicas: new(Replicas(runtime)),
		Template: o.template(runtime, bundle),
		// An earlier revision's code is gone, so there is nothing to roll back to.
		RevisionHistoryLimit: new(int32(0)),
		// All new pods start at once, which keeps the time short in which old and new code both answer.
		Strategy: appsv1.DeploymentStrategy{
			Type:          appsv1.RollingUpdateDeploymentStrategyType,
			RollingUpdate: &appsv1.RollingUpdateDeployment{MaxUnavailable: new(intstr.FromInt32(0)), MaxSurge: new(intstr.FromString("100%"))},
		},
	}}
}

// Replicas returns how many pods a runtime should have.
func Replicas(runtime *serverless.WorkflowRuntime) int32 {
	return ptr.Deref(runtime.Spec.Replicas, serverless.DefaultReplicas)
}

func (o *PodOptions) template(runtime *serverless.WorkflowRuntime, bundle *workflow.Bundle) corev1.PodTemplateSpec {
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{
			Labels:      selector(runtime.Name),
			Annotations: map[string]string{names.LabelWorkflow: runtime.Name, annotationBundle: string(encode(bundle))},
		},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{o.container(runtime, bundle)},
			Volumes: []corev1.Volume{
				{Name: "workflow", VolumeSource: corev1.VolumeSource{Projected: files(bundle)}},
				{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
			},
			AutomountServiceAccountToken:  new(false),
			EnableServiceLinks:            new(false),
			ShareProcessNamespace:         new(true), // so that what functions leave behind is reaped
			TerminationGracePeriodSeconds: new(int64((bundle.Spec.Timeout() + drainTime).Seconds())),
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			TopologySpreadConstraints: []corev1.TopologySpreadConstraint{{
				TopologyKey: corev1.LabelHostname, MaxSkew: 1, WhenUnsatisfiable: corev1.ScheduleAnyway,
				LabelSelector: &metav1.LabelSelector{MatchLabels: selector(runtime.Name)}, MatchLabelKeys: []string{appsv1.DefaultDeploymentUniqueLabelKey},
			}},
			ImagePullSecrets:  o.ImagePullSecrets,
			RuntimeClassName:  o.RuntimeClassName,
			PriorityClassName: o.PriorityClassName,
			NodeSelector:      o.NodeSelector,
			Tolerations:       o.Tolerations,
			Affinity:          o.Affinity,
		},
	}
	if o.TokenSecret != "" {
		requireToken(&template.Spec, o.TokenSecret)
	}
	sum := sha256.Sum256(encode(template))
	template.Annotations[names.AnnotationFingerprint] = hex.EncodeToString(sum[:8])
	return template
}

func requireToken(pod *corev1.PodSpec, secret string) {
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: "token", VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
		Sources: []corev1.VolumeProjection{{Secret: &corev1.SecretProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Items: []corev1.KeyToPath{{Key: "token", Path: "token"}},
		}}},
	}}})
	runtime := &pod.Containers[0]
	runtime.VolumeMounts = append(runtime.VolumeMounts, corev1.VolumeMount{Name: "token", MountPath: tokenDir, ReadOnly: true})
	runtime.Args = append(runtime.Args, "--token-file", path.Join(tokenDir, "token"))
}

func (o *PodOptions) container(runtime *serverless.WorkflowRuntime, bundle *workflow.Bundle) corev1.Container {
	return corev1.Container{
		Name:            "runtime",
		Image:           o.Image,
		ImagePullPolicy: o.ImagePullPolicy,
		Args:            []string{"--dir", bundleDir},
		Env:             []corev1.EnvVar{{Name: "HOME", Value: scratchDir}, {Name: "TMPDIR", Value: scratchDir}},
		Ports:           []corev1.ContainerPort{{Name: "http", ContainerPort: trigger.Port}},
		VolumeMounts:    []corev1.VolumeMount{{Name: "workflow", MountPath: bundleDir, ReadOnly: true}, {Name: "scratch", MountPath: scratchDir}},
		Resources:       resources(runtime.Spec.Resources, bundle),
		ReadinessProbe:  probe("/readyz", 2, 3),
		LivenessProbe:   probe("/livez", 10, 6),
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
}

func probe(path string, period, failures int32) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromString("http")}},
		PeriodSeconds: period, TimeoutSeconds: 5, FailureThreshold: failures, SuccessThreshold: 1,
	}
}

func files(bundle *workflow.Bundle) *corev1.ProjectedVolumeSource {
	sources := []corev1.VolumeProjection{{DownwardAPI: &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{{
		Path: workflow.BundleFile, FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + annotationBundle + "']"},
	}}}}}
	digests := sets.New[string]()
	for function := range maps.Values(bundle.Functions) {
		digests.Insert(function.Digest)
	}
	for _, digest := range sets.List(digests) {
		sources = append(sources, corev1.VolumeProjection{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: codestore.Name(digest)},
			Items:                []corev1.KeyToPath{{Key: codestore.Key, Path: path.Join(workflow.CodeDir, digest)}},
		}})
	}
	return &corev1.ProjectedVolumeSource{Sources: sources}
}

// resources requests what one process of each function needs, unless the runtime says otherwise.
func resources(given serverless.PodResources, bundle *workflow.Bundle) corev1.ResourceRequirements {
	cpu, memory := resource.Quantity{}, runtimeMemory.DeepCopy()
	for _, name := range slices.Sorted(maps.Keys(bundle.Functions)) {
		cpu.Add(bundle.Functions[name].Resource.CPUOrDefault())
		memory.Add(bundle.Functions[name].Resource.MemoryOrDefault())
	}
	all := corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}
	set := func(name corev1.ResourceName, request, limit *resource.Quantity, needed resource.Quantity) {
		if limit != nil {
			all.Limits[name] = *limit
			if needed.Cmp(*limit) > 0 {
				needed = *limit
			}
		}
		all.Requests[name] = ptr.Deref(request, needed)
	}
	set(corev1.ResourceCPU, given.Requests.CPU, given.Limits.CPU, cpu)
	set(corev1.ResourceMemory, given.Requests.Memory, given.Limits.Memory, memory)
	return all
}
