package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	decoding "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"bitflow.com/bitflow/tools/localcluster/helm"
)

const (
	namespace = "bitflow-system"
	header    = "# Generated from charts/bitflow by `make generate`. Do not edit.\n"
)

type object = unstructured.Unstructured

// render returns the chart's objects without Helm's marks, in an order that no release of Helm changes.
func render(ctx context.Context, settings ...string) ([]*object, error) {
	program, err := helm.Find(ctx)
	if err != nil {
		return nil, err
	}
	values := strings.Join(append([]string{"crds.install=false", "collector.enabled=true"}, settings...), ",")
	template := exec.CommandContext(ctx, program, "template", "bitflow", chartDir,
		"--namespace", namespace, "--skip-tests", "--set", values)
	template.Stderr = os.Stderr
	manifests, err := template.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", template, err)
	}

	var objects []*object
	for documents := decoding.NewYAMLToJSONDecoder(bytes.NewReader(manifests)); ; {
		o := &object{}
		if err := documents.Decode(&o.Object); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("read what Helm rendered: %w", err)
		}
		if o.Object != nil {
			objects = append(objects, withoutHelm(o))
		}
	}
	slices.SortFunc(objects, func(a, b *object) int {
		return cmp.Or(cmp.Compare(a.GetKind(), b.GetKind()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return objects, nil
}

func turnOn(switches ...string) (settings []string) {
	for _, name := range switches {
		settings = append(settings, name+".enabled=true")
	}
	return settings
}

func withoutHelm(o *object) *object {
	for _, label := range []string{"app.kubernetes.io/managed-by", "helm.sh/chart"} {
		unstructured.RemoveNestedField(o.Object, "metadata", "labels", label)
		unstructured.RemoveNestedField(o.Object, "spec", "template", "metadata", "labels", label)
	}
	if o.GetAnnotations()["helm.sh/hook"] != "" {
		o.SetAnnotations(nil)
	}
	o.SetNamespace("")
	return o
}

// part tells the objects that are optional from those of the operator itself.
func part(o *object) string {
	if component := o.GetLabels()["app.kubernetes.io/component"]; component == "collector" || component == "cleanup" {
		return component
	}
	return "operator"
}

// addYAML appends a document to one of the tree's files.
func (t tree) addYAML(file string, document any) error {
	content, err := yaml.Marshal(document)
	separator := "---\n"
	if t[file] == nil {
		separator = header
	}
	t[file] = slices.Concat(t[file], []byte(separator), content)
	return err
}
