package plan

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"

	"bitflow.com/bitflow/libs/analysis/installation"
	"bitflow.com/bitflow/libs/analysis/lineage"
	"bitflow.com/bitflow/libs/analysis/names"
	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/settings"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tools/bitflowctl/internal/connect"
	"bitflow.com/bitflow/tools/bitflowctl/internal/manifest"
	"bitflow.com/bitflow/tools/bitflowctl/internal/show"
)

// snapshot reads a cluster with the user's own rights. So a plan that explodes costs the services nothing.
type snapshot struct {
	*input
	session *connect.Session
	about   *pb.Installation
	// stored is the sources and steps that no manifest has replaced.
	stored map[string]*unstructured.Unstructured
}

// readLive returns the cluster as it would be after the manifests were applied or deleted.
func readLive(ctx context.Context, session *connect.Session, reader *manifest.Reader, deleting bool, notes io.Writer) (*input, *installation.Installation, error) {
	objects, namespaces := distinct(reader, session.KubectlNamespace), sets.New[string]()
	for _, object := range objects {
		if isOurs(&object) || offersSource(&object) {
			namespaces.Insert(object.GetNamespace())
		}
	}
	if len(namespaces) == 0 {
		namespaces.Insert(cmp.Or(session.Served, session.Namespace))
	}
	l := &snapshot{session: session, stored: map[string]*unstructured.Unstructured{}}
	for _, namespace := range sets.List(namespaces) {
		response, err := session.GetInstallation(ctx, &pb.GetInstallationRequest{Namespace: namespace})
		if err != nil {
			return nil, nil, err
		}
		l.about = response.GetInstallation()
	}
	l.input = newInput(reader, l.about.GetConfigMap())
	l.reserved = spec.Reserved{Namespace: l.about.GetNamespace(), ServiceAccounts: l.about.GetServiceAccounts(), Secret: l.about.GetTlsSecret()}
	l.live = true
	if l.about.GetHasConfigMap() {
		l.cluster.Settings, _ = settings.Read(l.about.GetSettings(), settings.Default()) // the services have reported what is bad
	}

	// Settings bear on every namespace. Deleting them changes nothing: they stay in force.
	if i := slices.IndexFunc(objects, func(object manifest.Object) bool {
		return l.isSettings(&object) && object.GetNamespace() == l.about.GetNamespace()
	}); i >= 0 && !deleting {
		l.add(&objects[i])
		namespaces = sets.New(l.about.GetWatchNamespace())
	}
	for namespace := range namespaces {
		if err := l.readNamespace(ctx, namespace); err != nil {
			return nil, nil, err
		}
	}
	err := l.readNodes(ctx, namespaces)
	l.placing = err == nil
	if apierrors.IsForbidden(err) {
		fmt.Fprintln(notes, "bitflowctl: it is not checked whether the pods have room:", err)
	} else if err != nil {
		return nil, nil, err
	}

	given := &installation.Installation{Labels: l.about.GetPodLabels(), PodPrefix: l.about.GetPodPrefix(), ExtraEnv: l.about.GetExtraEnv(), GatewayURL: l.about.GetGatewayUrl()}
	for _, object := range objects {
		discovered := apiv1.SourceKind + "/" + object.GetNamespace() + "/" + names.Discovered(strings.ToLower(object.GetKind()), object.GetName())
		switch owns := l.stored[discovered] != nil && l.stored[discovered].GetLabels()[apiv1.LabelDiscovered] != ""; {
		case isOurs(&object) && deleting:
			delete(l.stored, keyOf(&object.Unstructured))
		case isOurs(&object):
			l.apply(object)
		case owns && deleting:
			delete(l.stored, discovered)
		case owns || offersSource(&object) && !deleting:
			fmt.Fprintf(notes, "bitflowctl: what discovery makes of %s %s is not previewed\n", object.GetKind(), show.Inert(object.GetName()))
		}
	}
	l.checkTemplates(given)
	return l.input, given, l.addStored()
}

func offersSource(object *manifest.Object) bool {
	return object.GetAnnotations()[apiv1.AnnotationSourceURL] != ""
}

func (l *snapshot) readNamespace(ctx context.Context, namespace string) error {
	client, err := dynamic.NewForConfig(l.session.Config)
	if err != nil {
		return err
	}
	for _, resource := range []string{"bitflow-steps", "bitflow-sources"} {
		list, err := client.Resource(apiv1.GroupVersion.WithResource(resource)).Namespace(namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for i := range list.Items {
			l.stored[keyOf(&list.Items[i])] = &list.Items[i]
		}
	}
	pods, err := l.listPods(ctx, namespace)
	l.pods = append(l.pods, pods...)
	return err
}

func (l *snapshot) listPods(ctx context.Context, namespace string) (pods []*podstate.Pod, err error) {
	list, err := l.session.Kubernetes.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: labels.FormatLabels(l.about.GetPodLabels()) + "," + apiv1.LabelStep})
	if err != nil {
		return nil, err
	}
	for i := range list.Items {
		if pod := podstate.Read(&list.Items[i]); pod.Step != "" {
			pods = append(pods, pod)
		}
	}
	return pods, nil
}

// readNodes reads all that decides whether there is room.
func (l *snapshot) readNodes(ctx context.Context, planned sets.Set[string]) error {
	core, served := l.session.Kubernetes.CoreV1(), l.about.GetWatchNamespace()
	nodes, err := core.Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for i := range nodes.Items {
		l.cluster.Nodes = append(l.cluster.Nodes, &nodes.Items[i])
	}
	slices.SortFunc(l.cluster.Nodes, func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	ranges, err := core.LimitRanges(served).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, limitRange := range ranges.Items {
		l.cluster.LimitRanges[limitRange.Namespace] = append(l.cluster.LimitRanges[limitRange.Namespace], &limitRange)
	}
	if !planned.Has(served) {
		l.neighbours, err = l.listPods(ctx, served)
		l.neighbours = slices.DeleteFunc(l.neighbours, func(pod *podstate.Pod) bool { return planned.Has(pod.Namespace) })
	}
	return err
}

// apply takes a manifest in place of the stored object. An invalid step changes nothing that runs.
func (l *snapshot) apply(object manifest.Object) {
	key := keyOf(&object.Unstructured)
	stored := l.stored[key]
	if stored == nil {
		object.SetCreationTimestamp(metav1.NewTime(time.Now()))
	} else if err := mergeInto(&object.Unstructured, stored); err != nil {
		l.report(&object, spec.Problems{{Field: "metadata", Message: "cannot be merged with the stored object: " + err.Error()}})
		return
	}
	if !l.add(&object) {
		return
	}
	delete(l.stored, key)
	if stored != nil && stored.GetKind() == apiv1.StepKind {
		before, _ := spec.ReadStep(stored)
		if after := l.steps[len(l.steps)-1]; !before.Held() && before.Spec.Type == after.Spec.Type && before.Shards != after.Shards {
			l.resharded[types.NamespacedName{Namespace: after.Namespace, Name: after.Name}] = before.Shards
		}
	}
}

// mergeInto makes a manifest what `kubectl apply` would store: fields that it never had are kept.
func mergeInto(manifest, stored *unstructured.Unstructured) error {
	given, err := json.Marshal(manifest.Object)
	if err != nil {
		return err
	}
	current, _ := json.Marshal(stored.Object) // it came as JSON
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch([]byte(stored.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), given, current)
	if err != nil {
		return err
	}
	merged, err := jsonpatch.MergePatch(current, patch)
	if err == nil {
		err = manifest.UnmarshalJSON(merged)
	}
	manifest.SetUID(stored.GetUID())
	manifest.SetCreationTimestamp(stored.GetCreationTimestamp())
	return err
}

// addStored adds the objects that stay as they are, valid or not.
func (l *snapshot) addStored() error {
	for _, key := range slices.Sorted(maps.Keys(l.stored)) {
		object, source := l.stored[key], &apiv1.BitflowSource{}
		if object.GetKind() == apiv1.StepKind {
			step, _ := l.reserved.ReadStep(object)
			l.steps = append(l.steps, step)
		} else if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, source); err != nil {
			return fmt.Errorf("read source %q: %w", object.GetName(), err)
		} else if lineage.IsOutput(source) {
			l.outputs = append(l.outputs, source)
		} else {
			l.sources = append(l.sources, spec.ReadSource(source))
		}
	}
	return nil
}
