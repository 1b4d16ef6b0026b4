package rig

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"bitflow.com/bitflow/libs/analysis/placement"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tools/localcluster"
)

// spaceLabel keeps a test's pods on its own nodes.
const spaceLabel = "test.bitflow.com/space"

var spaces atomic.Int32

// Space is a namespace and some nodes that belong to one test. Its methods end the test on an error.
type Space struct {
	*Rig
	Name string
	// Began is when the test did.
	Began time.Time

	t   testing.TB
	ctx context.Context
}

// Space returns a new space. When the test ends it is removed, and checked for duplicate pods.
func (r *Rig) Space(t testing.TB) *Space {
	t.Helper()
	s := &Space{Rig: r, Name: fmt.Sprint("t", spaces.Add(1)), Began: time.Now(), t: t, ctx: context.Background()}
	s.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Name, Labels: map[string]string{spaceLabel: s.Name}}})
	Eventually(t, func() error { return r.Client.Get(s.ctx, s.Key("default"), &corev1.ServiceAccount{}) })
	t.Cleanup(s.remove)
	return s
}

func (s *Space) remove() {
	for _, life := range s.History.Lives(s.Name) {
		if life.Duplicate {
			s.t.Errorf("pod %s was a second pod for step %q and source %q", life.Name, life.Step, life.Source)
		}
	}
	if s.t.Failed() {
		out, _ := s.RunKubectl("", "-n", s.Name, "get", "bitflow-steps,pods,events", "-o", "wide")
		s.t.Logf("%.8000s", out)
	}
	here := client.InNamespace(s.Name)
	Must(s.t,
		s.Client.DeleteAllOf(s.ctx, &apiv1.BitflowStep{}, here),
		s.Client.DeleteAllOf(s.ctx, &corev1.Pod{}, here, client.GracePeriodSeconds(0)),
		s.Client.DeleteAllOf(s.ctx, &corev1.Node{}, client.MatchingLabels{spaceLabel: s.Name}),
		client.IgnoreNotFound(s.Client.Delete(s.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Name}})),
	)
}

// Key names an object of the space.
func (s *Space) Key(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: s.Name, Name: name}
}

// Meta is the metadata of a new object in the space.
func (s *Space) Meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.Name, Name: name}
}

// Create creates objects, several at a time.
func (s *Space) Create(objects ...client.Object) {
	s.t.Helper()
	var group errgroup.Group
	group.SetLimit(16)
	for _, object := range objects {
		group.Go(func() error { return s.Client.Create(s.ctx, object) })
	}
	Must(s.t, group.Wait())
}

// Delete deletes an object.
func (s *Space) Delete(object client.Object, options ...client.DeleteOption) {
	s.t.Helper()
	Must(s.t, s.Client.Delete(s.ctx, object, options...))
}

// Patch applies a merge patch, given as YAML.
func (s *Space) Patch(object client.Object, patch string) {
	s.t.Helper()
	Must(s.t, s.Client.Patch(s.ctx, object, s.mergePatch(patch)))
}

// PatchStatus is Patch for the status.
func (s *Space) PatchStatus(object client.Object, patch string) {
	s.t.Helper()
	Must(s.t, s.Client.Status().Patch(s.ctx, object, s.mergePatch(patch)))
}

func (s *Space) mergePatch(patch string) client.Patch {
	s.t.Helper()
	data, err := yaml.YAMLToJSON([]byte(patch))
	Must(s.t, err)
	return client.RawPatch(types.MergePatchType, data)
}

// Node adds a node with that many CPUs, 256 GiB and room for 250 pods. Its name starts with the space's.
func (s *Space) Node(suffix string, cpus int64) *corev1.Node {
	s.t.Helper()
	return s.Nodes(cpus, s.Name+"-"+suffix)[0]
}

// Nodes is Node for nodes with exactly these names. It returns once the schedulers can use them.
func (s *Space) Nodes(cpus int64, names ...string) []*corev1.Node {
	s.t.Helper()
	resources := corev1.ResourceList{
		corev1.ResourceCPU: *resource.NewQuantity(cpus, resource.DecimalSI), corev1.ResourceMemory: resource.MustParse("256Gi"), corev1.ResourcePods: resource.MustParse("250"),
	}
	var nodes []*corev1.Node
	for _, name := range names {
		nodes = append(nodes, &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{spaceLabel: s.Name}},
			Status:     corev1.NodeStatus{Capacity: resources, Allocatable: resources},
		})
		s.Create(nodes[len(nodes)-1])
	}
	for _, node := range nodes {
		Eventually(s.t, func() error {
			node.Spec.Taints = nil
			if err := s.Client.Get(s.ctx, client.ObjectKeyFromObject(node), node); err != nil {
				return err
			}
			return errors.Join(Equal("taints of "+node.Name, nil, node.Spec.Taints), Equal("readiness of "+node.Name, true, placement.IsReady(node)))
		})
	}
	return nodes
}

// Lose stops a node's simulated kubelet.
func (s *Space) Lose(node *corev1.Node) {
	s.t.Helper()
	s.Patch(node, fmt.Sprintf(`metadata: {annotations: {%s: %s}}`, localcluster.KubeletAnnotation, localcluster.KubeletStopped))
}

// NewSource returns a source with labels written as "key=value". Its URL is never dialled.
func (s *Space) NewSource(name string, labels ...string) *apiv1.BitflowSource {
	source := &apiv1.BitflowSource{ObjectMeta: s.Meta(name), Spec: apiv1.SourceSpec{URL: "tcp://" + name[:min(len(name), 50)] + ".invalid:9000"}}
	for _, label := range labels {
		key, value, _ := strings.Cut(label, "=")
		metav1.SetMetaDataLabel(&source.ObjectMeta, key, value)
	}
	return source
}

// Source creates a source.
func (s *Space) Source(name string, labels ...string) *apiv1.BitflowSource {
	s.t.Helper()
	source := s.NewSource(name, labels...)
	s.Create(source)
	return source
}

// Sources creates that many sources, named prefix-0 and so on.
func (s *Space) Sources(prefix string, count int, labels ...string) []client.Object {
	s.t.Helper()
	sources := make([]client.Object, count)
	for i := range sources {
		sources[i] = s.NewSource(fmt.Sprint(prefix, "-", i), labels...)
	}
	s.Create(sources...)
	return sources
}

// NewStep returns a step that runs on the space's nodes and takes the sources labelled stage=from.
// Unless to is empty, it has an output labelled stage=to. The spec, as YAML, overrides any of that.
func (s *Space) NewStep(name, from, to, spec string) *apiv1.BitflowStep {
	s.t.Helper()
	step := &apiv1.BitflowStep{ObjectMeta: s.Meta(name), Spec: apiv1.StepSpec{
		Template:   apiv1.PodTemplate{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "analysis:1"}}}},
		NodeLabels: map[string][]string{spaceLabel: {s.Name}},
		Rollout:    apiv1.Rollout{MinReadySeconds: new(int32(0))},
	}}
	if from != "" {
		step.Spec.Ingest = []apiv1.Selector{{Key: "stage", Value: from}}
	}
	if to != "" {
		step.Spec.Outputs = []apiv1.Output{{Name: "out", URL: "tcp://:9000", Labels: map[string]string{"stage": to}}}
	}
	Must(s.t, yaml.UnmarshalStrict([]byte(spec), &step.Spec))
	return step
}

// Step creates what NewStep returns.
func (s *Space) Step(name, from, to, spec string) *apiv1.BitflowStep {
	s.t.Helper()
	step := s.NewStep(name, from, to, spec)
	s.Create(step)
	return step
}

// SetImage changes the image of a step that NewStep made.
func (s *Space) SetImage(step *apiv1.BitflowStep, image string) {
	s.t.Helper()
	s.Patch(step, fmt.Sprintf(`spec: {template: {spec: {containers: [{name: main, image: %q}]}}}`, image))
}

// In returns a view of an existing namespace, which the test's end leaves alone.
func (s *Space) In(namespace string) *Space {
	view := *s
	view.Name = namespace
	return &view
}

// For returns the space for use in a subtest.
func (s *Space) For(t testing.TB) *Space {
	view := *s
	view.t = t
	return &view
}
