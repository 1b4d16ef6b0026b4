package compat

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"bitflow.com/bitflow/tools/localcluster/helm"
	"bitflow.com/bitflow/tools/testbin"
)

// An upgrade deletes an object that is no longer rendered, and fails on a selector that has changed.
func TestTheReleasesChartValuesStillGiveItsObjects(t *testing.T) {
	released := filepath.Join(checkOutRelease(t, "charts"), "charts", "bitflow")
	program, err := helm.Find(t.Context())
	if err != nil {
		unavailable(t, err)
	}
	for name, values := range map[string]string{
		"its defaults": "{}",
		"all that is optional": `
allNamespaces: true
podPrefix: bf-
ownership: pod
tls: {existingSecret: own}
collector: {enabled: true, sourceLabels: {team: a}}
discovery: {enabled: true}
workflows: {enabled: true}
monitoring: {serviceMonitor: {enabled: true}, rules: {enabled: true}, dashboards: {enabled: true}}
services: {gateway: {replicas: 3, args: [-v]}}`,
		"another namespace": "{watchNamespace: analysis, fullnameOverride: other, crds: {install: false}, settings: {resource.limit: 0.2}}",
	} {
		t.Run(name, func(t *testing.T) {
			// The release's values.yaml names every key, and the schema refuses one that it does not know.
			args := []string{"template", "bitflow", "--values", filepath.Join(released, "values.yaml"), "--values", write(t, "values.yaml", values)}
			before := selectors(t, run(t, program, append(args, released)...))
			after := selectors(t, run(t, program, append(args, filepath.Join(testbin.Root(), "charts", "bitflow"))...))
			if len(before) == 0 {
				t.Fatal("the release's chart renders nothing")
			}
			for object, want := range before {
				if got, found := after[object]; !found {
					t.Errorf("%s is gone", object)
				} else if !reflect.DeepEqual(got, want) {
					t.Errorf("%s selects %v, and did select %v", object, got, want)
				}
			}
		})
	}
}

// selectors returns each object's spec.selector, or nil, by KIND/NAMESPACE/NAME.
func selectors(t *testing.T, manifests string) map[string]any {
	t.Helper()
	all := map[string]any{}
	for document := range strings.SplitSeq(manifests, "\n---\n") {
		var o struct {
			Kind     string
			Metadata struct{ Namespace, Name string }
			Spec     struct{ Selector any }
		}
		check(t, yaml.Unmarshal([]byte(document), &o))
		if o.Kind != "" {
			all[o.Kind+"/"+o.Metadata.Namespace+"/"+o.Metadata.Name] = o.Spec.Selector
		}
	}
	return all
}
