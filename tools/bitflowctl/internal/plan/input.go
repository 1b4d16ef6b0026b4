package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/analysis/installation"
	"bitflow.com/bitflow/libs/analysis/lineage"
	"bitflow.com/bitflow/libs/analysis/placement"
	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/render"
	"bitflow.com/bitflow/libs/analysis/settings"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tools/bitflowctl/internal/manifest"
)

// input is what a simulation starts from, and the errors of the manifests that are left out.
type input struct {
	sources []*spec.Source
	steps   []*spec.Step
	cluster placement.Cluster
	errors  []Error

	// placing is set if the nodes are known, even if there are none.
	placing bool

	// These come from a cluster. neighbours are the pods in other namespaces, which only take room.
	outputs          []*apiv1.BitflowSource
	pods, neighbours []*podstate.Pod
	reserved         spec.Reserved
	live             bool
	// resharded has the number of shards so far, for each step in which a manifest changes it.
	resharded map[types.NamespacedName]int

	configMap string
	// written has the manifest of each step that came from one.
	written map[*spec.Step]*manifest.Object
}

func newInput(reader *manifest.Reader, configMap string) *input {
	in := &input{
		cluster: placement.Cluster{Settings: settings.Default(), LimitRanges: map[string][]*corev1.LimitRange{}},
		errors:  []Error{}, configMap: configMap, written: map[*spec.Step]*manifest.Object{}, resharded: map[types.NamespacedName]int{},
	}
	for _, problem := range reader.Problems {
		in.errors = append(in.errors, Error{Object: problem.Place, Message: problem.Message})
	}
	return in
}

// distinct returns the objects, sorted. As with kubectl apply, the last of several with one name stands.
func distinct(reader *manifest.Reader, namespace string) (sorted []manifest.Object) {
	objects := map[string]manifest.Object{}
	for i, object := range reader.Objects {
		if object.GetNamespace() == "" && object.GetKind() != "Node" {
			object.SetNamespace(namespace)
		}
		key := keyOf(&object.Unstructured)
		if object.GetName() == "" {
			key += fmt.Sprint("#", i)
		}
		objects[key] = object
	}
	for _, key := range slices.Sorted(maps.Keys(objects)) {
		sorted = append(sorted, objects[key])
	}
	return sorted
}

func keyOf(object *unstructured.Unstructured) string {
	return object.GetKind() + "/" + object.GetNamespace() + "/" + object.GetName()
}

// isOurs is also true of an object that is only meant to be a source or a step. It is not of a region, which changes no pod.
func isOurs(object *manifest.Object) bool {
	kind := object.GetKind()
	return kind == apiv1.SourceKind || kind == apiv1.StepKind ||
		kind != apiv1.RegionKind && strings.HasPrefix(object.GetAPIVersion(), apiv1.GroupVersion.Group+"/")
}

func (in *input) isSettings(object *manifest.Object) bool {
	return object.GetKind() == "ConfigMap" && object.GetName() == in.configMap
}

// add reports whether the object has become a source or a step.
func (in *input) add(object *manifest.Object) bool {
	before := len(in.sources) + len(in.steps)
	in.report(object, in.read(object))
	return len(in.sources)+len(in.steps) > before
}

func (in *input) report(object *manifest.Object, problems spec.Problems) {
	for _, problem := range problems {
		in.errors = append(in.errors, Error{
			Object:  objectName(object.GetKind(), object.GetNamespace(), object.GetName()),
			Field:   problem.Field,
			Message: problem.Message + " (" + object.Place(problem.Field) + ")",
		})
	}
}

// checkTemplates needs the settings, and so every object, to have been read. A step that fails these checks does get its pods.
func (in *input) checkTemplates(given *installation.Installation) {
	for _, step := range in.steps {
		in.report(in.written[step], render.New(step, given, in.cluster.Settings).Unfilled())
		in.report(in.written[step], checkTransforms(&step.Spec.Template.Spec))
	}
}

func objectName(kind, namespace, name string) string {
	if namespace != "" && namespace != metav1.NamespaceDefault {
		name = namespace + "/" + name
	}
	return kind + "/" + name
}

func (in *input) read(object *manifest.Object) spec.Problems {
	switch kind, version := object.GetKind(), object.GetAPIVersion(); {
	case (kind == apiv1.SourceKind || kind == apiv1.StepKind) && version != apiv1.GroupVersion.String():
		return spec.Problems{{Field: "apiVersion", Message: fmt.Sprintf("%q is not %s", version, apiv1.GroupVersion)}}
	case kind == apiv1.SourceKind:
		return in.addSource(object)
	case kind == apiv1.StepKind:
		return in.addStep(object)
	case isOurs(object):
		return spec.Problems{{Field: "kind", Message: fmt.Sprintf("%q is none of %s, %s and %s", kind, apiv1.SourceKind, apiv1.StepKind, apiv1.RegionKind)}}
	case in.isSettings(object):
		return in.addSettings(object)
	case kind == "Node":
		return in.addNode(object)
	case kind == "LimitRange":
		limitRange := &corev1.LimitRange{}
		in.cluster.LimitRanges[object.GetNamespace()] = append(in.cluster.LimitRanges[object.GetNamespace()], limitRange)
		return spec.Decode("spec", object.Object["spec"], &limitRange.Spec)
	default:
		return nil
	}
}

func (in *input) addSource(object *manifest.Object) spec.Problems {
	delete(object.Object, "status")
	typed := &apiv1.BitflowSource{}
	if problems := spec.Decode("", object.Object, typed); len(problems) > 0 {
		return problems
	}
	// What `kubectl get` saves includes the outputs, which the plan works out afresh.
	if owner := metav1.GetControllerOf(typed); lineage.IsOutput(typed) || owner != nil && owner.Kind == apiv1.StepKind {
		return nil
	}
	source := spec.ReadSource(typed)
	refusals := spec.CheckMetadata(&typed.ObjectMeta)
	// A cluster stores an invalid source too, unless the schema refuses it, and goes by its new labels.
	stored := in.live && source.URL != "" && len(source.URL) <= spec.MaxURLLength
	if len(refusals) == 0 && (stored || len(source.Problems) == 0) {
		in.sources = append(in.sources, source)
	}
	return append(refusals, source.Problems...)
}

func (in *input) addStep(object *manifest.Object) spec.Problems {
	delete(object.Object, "status") // it keeps surplus shards for a while, and a plan shows the end
	step, problems := in.reserved.ReadStep(&object.Unstructured)
	delete(object.Object, "spec")
	var envelope metav1.PartialObjectMetadata
	around := spec.Decode("", object.Object, &envelope)
	if len(around) == 0 {
		around = spec.CheckMetadata(&envelope.ObjectMeta)
	}
	problems = append(around, problems...)
	if len(problems) == 0 {
		in.steps, in.written[step] = append(in.steps, step), object
	}
	return problems
}

func (in *input) addSettings(object *manifest.Object) spec.Problems {
	var data map[string]string
	problems := spec.Decode("data", object.Object["data"], &data)
	var bad []settings.Problem
	in.cluster.Settings, bad = settings.Read(data, in.cluster.Settings)
	for _, problem := range bad {
		problems = append(problems, spec.Problem{Field: "data[" + problem.Key + "]", Message: problem.Message})
	}
	return problems
}

// addNode reads only what placement looks at, since a newer cluster's nodes have fields that we do not know.
func (in *input) addNode(object *manifest.Object) spec.Problems {
	node := &corev1.Node{}
	var problems spec.Problems
	for _, field := range []struct {
		path string
		into any
	}{
		{"metadata.name", &node.Name}, {"metadata.labels", &node.Labels}, {"metadata.annotations", &node.Annotations},
		{"spec.unschedulable", &node.Spec.Unschedulable}, {"spec.taints", &node.Spec.Taints},
		{"status.allocatable", &node.Status.Allocatable}, {"status.conditions", &node.Status.Conditions},
	} {
		value, _, _ := unstructured.NestedFieldNoCopy(object.Object, strings.Split(field.path, ".")...)
		problems = append(problems, spec.Decode(field.path, value, field.into)...)
	}
	if len(problems) > 0 {
		return problems
	}
	// A Node written by hand has no status. It counts as Ready, and as having no budget.
	if len(node.Status.Conditions) == 0 {
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	}
	if len(node.Status.Allocatable) == 0 {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, in.cluster.Settings.LimitAnnotation, "-1")
	}
	in.cluster.Nodes, in.placing = append(in.cluster.Nodes, node), true
	return nil
}
