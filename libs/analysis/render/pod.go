// Package render turns a step's template and an assignment into a pod.
package render

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/libs/analysis/installation"
	"bitflow.com/bitflow/libs/analysis/lineage"
	"bitflow.com/bitflow/libs/analysis/names"
	"bitflow.com/bitflow/libs/analysis/settings"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/naming"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// Renderer makes the pods of one version of a valid step, under one version of the settings.
type Renderer struct {
	step         *spec.Step
	installation *installation.Installation
	listBase     string
	extraEnv     map[string]string
	// shared is the part of the fingerprint that is the same for all the step's pods.
	shared         Fingerprint
	envKnown       bool
	mentionsLabels bool
	// mayRefuse is set if the template has a place where some value would not be safe.
	mayRefuse bool
}

// New prepares to render a step's pods.
func New(step *spec.Step, given *installation.Installation, current settings.Settings) *Renderer {
	r := &Renderer{
		step:         step,
		installation: given,
		listBase:     strings.TrimSuffix(given.GatewayURL, "/") + "/dataSources/",
		extraEnv:     map[string]string{},
		envKnown:     current.ExtraEnvKnown,
	}
	if rest, ok := strings.CutPrefix(r.listBase, "http://"); ok {
		r.listBase = current.ListScheme + "://" + rest
	}
	maps.Copy(r.extraEnv, given.ExtraEnv)
	maps.Copy(r.extraEnv, current.ExtraEnv)
	template := canonicalTemplate(step)
	r.shared = Fingerprint{Template: digest(template), Env: digest(pairs(r.extraEnv)...)}
	r.mentionsLabels = strings.Contains(template, apiv1.EnvSourceLabels)
	r.mayRefuse = strings.Contains(template, "$")
	for _, container := range containersOf(&step.Spec.Template.Spec) {
		script, _ := scriptIndex(container.Command, container.Args)
		r.mayRefuse = r.mayRefuse || script >= 0
	}
	return r
}

// Check returns why Pod would fail, if it would. For most templates that takes no work.
func (r *Renderer) Check(assignment *pb.Assignment) (problem *spec.Problem) {
	if r.mayRefuse {
		_, problem = r.Pod(assignment)
	}
	return problem
}

// Pod returns the pod for an assignment, before it has a node or limits. It fails only if a value
// cannot be put safely where the template wants it.
func (r *Renderer) Pod(assignment *pb.Assignment) (*corev1.Pod, *spec.Problem) {
	pod := &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: r.metadata(assignment),
		Spec:       *r.step.Spec.Template.Spec.DeepCopy(),
	}
	shared, main := r.variables(assignment), &pod.Spec.Containers[r.step.MainContainer]
	for path, container := range containersOf(&pod.Spec) {
		own := shared
		if container == main {
			own = r.mainVariables(shared, assignment)
		}
		// The kubelet then puts the end of the log into the status of a container that has crashed.
		container.TerminationMessagePolicy = cmp.Or(container.TerminationMessagePolicy, corev1.TerminationMessageFallbackToLogsOnError)
		if problem := inject(container, own, r.extraEnv); problem != nil {
			problem.Field = path + "." + problem.Field
			return nil, problem
		}
	}
	if r.step.Spec.Agent {
		addAgent(pod, main)
	}
	if checkpoint := r.step.Spec.Checkpoint; checkpoint != nil {
		addCheckpoint(pod, main, checkpoint)
	}
	return pod, nil
}

// containersOf yields every container, with its path in a step.
func containersOf(pod *corev1.PodSpec) iter.Seq2[string, *corev1.Container] {
	return func(yield func(string, *corev1.Container) bool) {
		each := func(field string, containers []corev1.Container) bool {
			for i := range containers {
				if !yield(fmt.Sprintf("spec.template.spec.%s[%d]", field, i), &containers[i]) {
					return false
				}
			}
			return true
		}
		_ = each("initContainers", pod.InitContainers) && each("containers", pod.Containers)
	}
}

// Owner returns what owns the step's pods.
func (r *Renderer) Owner() metav1.OwnerReference {
	if r.installation.Owner != nil && r.installation.OwnerNamespace == r.step.Namespace {
		return *r.installation.Owner
	}
	return lineage.StepOwner(r.step.Name, r.step.UID)
}

func (r *Renderer) metadata(assignment *pb.Assignment) metav1.ObjectMeta {
	template := &r.step.Spec.Template.Metadata
	meta := metav1.ObjectMeta{
		Namespace:       assignment.GetNamespace(),
		Name:            assignment.GetPod(),
		Labels:          map[string]string{},
		Annotations:     map[string]string{},
		OwnerReferences: []metav1.OwnerReference{r.Owner()},
	}

	maps.Copy(meta.Labels, template.Labels)
	maps.Copy(meta.Labels, r.installation.Labels)
	meta.Labels[apiv1.LabelStep] = naming.LabelValue(r.step.Name)
	meta.Labels[apiv1.LabelType] = string(r.step.Spec.Type)
	delete(meta.Labels, apiv1.LabelShard)
	if shard := assignment.GetShard(); shard > 0 {
		meta.Labels[apiv1.LabelShard] = strconv.Itoa(int(shard))
	}

	maps.Copy(meta.Annotations, template.Annotations)
	// A template copied from one of our pods must not bring that pod's records along.
	for _, key := range []string{apiv1.AnnotationSource, apiv1.AnnotationGroup, names.AnnotationRoot, names.AnnotationResources, names.AnnotationUnassigned} {
		delete(meta.Annotations, key)
	}
	for i, value := range r.AutoscalerAnnotations() {
		if value != "" {
			meta.Annotations[names.AutoscalerAnnotations[i]] = value
		}
	}
	maps.Copy(meta.Annotations, lineage.Record(assignment))
	meta.Annotations[names.AnnotationFingerprint] = r.Fingerprint(assignment).String()

	if source := assignment.GetSource(); source != nil {
		meta.Labels[apiv1.LabelSource] = naming.LabelValue(source.GetName())
		meta.Annotations[apiv1.AnnotationSource] = source.GetName()
	}
	if group := assignment.GetGroup(); group != "" {
		meta.Annotations[apiv1.AnnotationGroup] = group
	}
	return meta
}

func (r *Renderer) variables(assignment *pb.Assignment) map[string]string {
	variables := map[string]string{apiv1.EnvStep: r.step.Name, apiv1.EnvType: string(r.step.Spec.Type)}
	if r.step.Spec.Type != apiv1.Singleton {
		variables[apiv1.EnvSource] = r.listBase + assignment.GetPod()
	}
	if group := assignment.GetGroup(); group != "" {
		variables[apiv1.EnvSourceLabels] = strings.ReplaceAll(group, ",", ", ")
	}
	if source := assignment.GetSource(); source != nil {
		variables[apiv1.EnvSourceName] = source.GetName()
		variables[apiv1.EnvSourceLabels] = strings.Join(pairs(source.GetLabels()), ", ")
		if !r.step.Spec.FollowSource {
			variables[apiv1.EnvSource] = source.GetUrl()
		}
	}
	return variables
}

// pairs returns "key=value" for each entry, sorted by key.
func pairs(entries map[string]string) []string {
	list := slices.Sorted(maps.Keys(entries))
	for i, key := range list {
		list[i] = key + "=" + entries[key]
	}
	return list
}
