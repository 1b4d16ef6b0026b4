package main

import (
	"errors"
	"maps"
	"slices"
	"strings"
)

// podImages has an overlay's `images` apply to the pods that the services start, too.
var podImages = map[string]any{"images": []any{
	map[string]any{"kind": "Deployment", "path": `spec/template/metadata/annotations/bitflow.com\/pod-image`},
}}

// kustomizeBase has a folder for each part, so that one can be applied or deleted without the CRDs.
func kustomizeBase(objects, withWorkflows []*object, crds tree) (tree, error) {
	base := tree{}
	base.add("crds", crds)
	failures := []error{
		base.addYAML("kustomization.yaml", kustomization("crds", "operator")),
		base.addYAML("crds/kustomization.yaml", kustomization(slices.Sorted(maps.Keys(crds))...)),
	}
	parts := map[string]bool{}
	add := func(part string, o *object) {
		parts[part] = true
		failures = append(failures, base.addYAML(part+"/objects.yaml", o.Object))
	}
	for _, o := range objects {
		add(part(o), o)
	}
	// Workflows change the other services too, so this part takes the operator's place.
	for _, o := range withWorkflows {
		if part(o) == "operator" {
			add("operator-with-workflows", o)
		}
	}
	for name := range parts {
		index := kustomization("objects.yaml")
		index["namespace"] = namespace
		if strings.HasPrefix(name, "operator") {
			index["configurations"] = []string{"images.yaml"}
			failures = append(failures, base.addYAML(name+"/images.yaml", podImages))
		}
		failures = append(failures, base.addYAML(name+"/kustomization.yaml", index))
	}
	return base, errors.Join(failures...)
}

func kustomization(resources ...string) map[string]any {
	return map[string]any{"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization", "resources": resources}
}
