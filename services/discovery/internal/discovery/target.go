package discovery

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/analysis/lineage"
	"bitflow.com/bitflow/libs/analysis/names"
	"bitflow.com/bitflow/libs/analysis/settings"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/loopback"
	"bitflow.com/bitflow/libs/operator/podhealth"
)

const podKind, serviceKind = "Pod", "Service"

// target is a Pod or a Service, reduced to what its source is made of. No watch can select by
// annotation, so the caches hold one of these for every pod.
type target struct {
	// ObjectMeta has its identity and version only.
	metav1.ObjectMeta
	kind string
	// offer is nil unless it asks for a source.
	offer *offer
}

type offer struct {
	url, labels   string
	address, node string
	analysis      bool
}

func readTarget(object client.Object) *target {
	t := &target{kind: serviceKind, ObjectMeta: metav1.ObjectMeta{
		Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(), ResourceVersion: object.GetResourceVersion(),
	}}
	url, asks := object.GetAnnotations()[apiv1.AnnotationSourceURL]
	o := &offer{url: url, labels: object.GetAnnotations()[apiv1.AnnotationSourceLabels], address: t.Name + "." + t.Namespace + ".svc"}
	if pod, ok := object.(*corev1.Pod); ok {
		t.kind, o.address, o.node, o.analysis = podKind, pod.Status.PodIP, pod.Spec.NodeName, lineage.Managed(pod)
		// The address of a pod that has ended goes to another.
		asks = asks && !podhealth.Ended(pod.Status.Phase)
	}
	if asks {
		t.offer = o
	}
	return t
}

func (t *target) sourceName() string { return names.Discovered(strings.ToLower(t.kind), t.Name) }

func (t *target) ref() *corev1.ObjectReference {
	return &corev1.ObjectReference{APIVersion: "v1", Kind: t.kind, Namespace: t.Namespace, Name: t.Name, UID: t.UID}
}

// source returns what the target offers: the stored source, if any, brought up to date. It is nil
// while a pod has no address.
func (t *target) source(stored *apiv1.BitflowSource, nodeLabel string) (*apiv1.BitflowSource, error) {
	if t.offer.analysis {
		// Its source would have no lineage, so its own step could take it, and so on without end.
		return nil, errors.New("an analysis pod is not discovered: give its step an output instead")
	}
	if t.offer.address == "" {
		return nil, nil
	}
	source := stored.DeepCopy()
	if source == nil {
		source = &apiv1.BitflowSource{ObjectMeta: metav1.ObjectMeta{Namespace: t.Namespace, Name: t.sourceName()}}
	}
	var err error
	if source.Labels, err = settings.ParsePairs(t.offer.labels); err != nil {
		return nil, fmt.Errorf("%s: %w", apiv1.AnnotationSourceLabels, err)
	}
	if source.Spec.URL, err = withAddress(t.offer.url, t.offer.address); err != nil {
		return nil, fmt.Errorf("%s: %w", apiv1.AnnotationSourceURL, err)
	}
	source.Labels[apiv1.LabelDiscovered] = strings.ToLower(t.kind)
	if node := t.offer.node; node != "" && len(validation.IsValidLabelValue(node)) == 0 {
		source.Labels[nodeLabel] = node
	}
	source.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: t.kind, Name: t.Name, UID: t.UID, Controller: new(true)}}
	if problems := append(spec.CheckMetadata(&source.ObjectMeta), spec.ReadSource(source).Problems...); len(problems) > 0 {
		return nil, fmt.Errorf("its source would be invalid: %s", problems)
	}
	return source, nil
}

// withAddress puts the address in place of a host that is missing, or means "here".
func withAddress(given, address string) (string, error) {
	if parsed, err := url.Parse(given); err == nil && !slices.Contains([]string{"", "0.0.0.0", "::"}, parsed.Hostname()) && !loopback.IsHost(parsed.Host) {
		return given, nil
	}
	return lineage.OutputURL(given, address)
}

// ownerOf returns the Pod or Service from which a source was discovered, or nil if it was not.
func ownerOf(source *apiv1.BitflowSource) *metav1.OwnerReference {
	owner := metav1.GetControllerOfNoCopy(source)
	if owner == nil || owner.APIVersion != "v1" || source.Name != names.Discovered(strings.ToLower(owner.Kind), owner.Name) {
		return nil
	}
	return owner
}
