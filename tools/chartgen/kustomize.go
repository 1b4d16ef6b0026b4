package main

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	"bitflow.com/bitflow/tools/catalog"
)

// podImages has an overlay's `images` apply to the pods that the services start, too.
var podImages = map[string]any{"images": []any{
	map[string]any{"kind": "Deployment", "path": `spec/template/metadata/annotations/bitflow.com\/pod-image`},
}}

// kustomizeBase adds a component for each switch to the analysis' base.
func kustomizeBase(ctx context.Context, crds tree) (tree, error) {
	objects, err := render(ctx)
	if err != nil {
		return nil, err
	}
	base, err := baseOf(objects, crds)
	withWorkflows := kustomization("../operator")
	withWorkflows["components"] = []string{"../components/workflows"}
	failures := []error{err, base.addYAML("operator-with-workflows/kustomization.yaml", withWorkflows)}
	for _, name := range catalog.All.Core().Switches() {
		switched, err := render(ctx, turnOn(name)...)
		files, problem := component(objects, switched)
		base.add("components/"+name, files)
		failures = append(failures, err, problem)
	}
	return base, errors.Join(failures...)
}

// baseOf has a folder for each part, so that one can be applied or deleted without the CRDs.
func baseOf(objects []*object, crds tree) (tree, error) {
	base := tree{}
	base.add("crds", crds)
	failures := []error{
		base.addYAML("kustomization.yaml", kustomization("crds", "operator")),
		base.addYAML("crds/kustomization.yaml", kustomization(slices.Sorted(maps.Keys(crds))...)),
		base.addYAML("operator/images.yaml", podImages),
	}
	parts := map[string]bool{}
	for _, o := range objects {
		parts[part(o)] = true
		failures = append(failures, base.addYAML(part(o)+"/objects.yaml", o.Object))
	}
	for name := range parts {
		index := kustomization("objects.yaml")
		index["namespace"] = namespace
		if name == "operator" {
			index["configurations"] = []string{"images.yaml"}
		}
		failures = append(failures, base.addYAML(name+"/kustomization.yaml", index))
	}
	return base, errors.Join(failures...)
}

// component has the objects that a switch adds to the operator, and patches for those that it changes.
func component(without, with []*object) (files tree, err error) {
	files = tree{}
	index := map[string]any{"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component", "namespace": namespace, "resources": []string{"objects.yaml"}}
	for _, o := range with {
		switch at := slices.IndexFunc(without, func(other *object) bool { return other.GetKind() == o.GetKind() && other.GetName() == o.GetName() }); {
		case at < 0:
			err = errors.Join(err, files.addYAML("objects.yaml", o.Object))
		case !reflect.DeepEqual(o, without[at]):
			index["patches"] = []any{map[string]any{"path": "patches.yaml"}}
			err = errors.Join(err, files.addYAML("patches.yaml", o.Object))
		}
	}
	return files, errors.Join(err, files.addYAML("kustomization.yaml", index))
}

func kustomization(resources ...string) map[string]any {
	return map[string]any{"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization", "resources": resources}
}
