package spec_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"bitflow.com/bitflow/deploy"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/fixture"
)

func stepWith(edit func(s *apiv1.StepSpec, size int)) func(int) string {
	return func(size int) string {
		return fixture.Step("a").Takes("a", "b").Output("a", "a", "b").Edit(func(s *apiv1.StepSpec) { edit(s, size) }).Read().Invalid
	}
}

func urlOf(size int) string { return "tcp://:1/" + strings.Repeat("a", size-len("tcp://:1/")) }

func TestLimitsHoldHereAndInTheCRDs(t *testing.T) {
	for _, c := range []struct {
		field string
		limit int
		// schema is the CRD, and the path of the same limit below its spec.
		schema  string
		problem func(size int) string
	}{
		{"spec.url", spec.MaxURLLength, "sources url maxLength", func(size int) string {
			return fixture.Source("s", "a", "b").URL(urlOf(size)).Read().Problems.String()
		}},
		{"metadata.labels[bitflow-pipeline-depth]", spec.MaxDepth, "", func(size int) string {
			return fixture.Source("s", apiv1.LabelDepth, strconv.Itoa(size)).Read().Problems.String()
		}},
		{"spec.ingest", spec.MaxSelectors, "steps ingest maxItems", stepWith(func(s *apiv1.StepSpec, size int) { s.Ingest = slices.Repeat(s.Ingest, size) })},
		{"spec.ingest[0].key", spec.MaxPatternLength, "steps ingest items properties key maxLength", stepWith(func(s *apiv1.StepSpec, size int) {
			s.Ingest[0].Key = strings.Repeat("a", size)
		})},
		{"spec.ingest[0].value", spec.MaxPatternLength, "steps ingest items properties value maxLength", stepWith(func(s *apiv1.StepSpec, size int) {
			s.Ingest[0].Value, s.Ingest[0].Check = strings.Repeat("a", size), apiv1.CheckRegex
		})},
		{"spec.outputs", spec.MaxOutputs, "steps outputs maxItems", stepWith(func(s *apiv1.StepSpec, size int) {
			s.Outputs = slices.Repeat(s.Outputs, size)
			for i := range s.Outputs {
				s.Outputs[i].Name = strconv.Itoa(i)
			}
		})},
		{"spec.outputs[0].url", spec.MaxOutputURLLength, "steps outputs items properties url maxLength", stepWith(func(s *apiv1.StepSpec, size int) {
			s.Outputs[0].URL = urlOf(size)
		})},
		{"spec.outputs[0].labels", spec.MaxOutputLabels, "steps outputs items properties labels maxProperties", stepWith(func(s *apiv1.StepSpec, size int) {
			for i := range size - 1 {
				s.Outputs[0].Labels[strconv.Itoa(i)] = ""
			}
		})},
	} {
		t.Run(c.field, func(t *testing.T) {
			if got := c.problem(c.limit); got != "" {
				t.Errorf("at the limit: %s", got)
			}
			if got := c.problem(c.limit + 1); !strings.HasPrefix(got, c.field+": ") || !strings.HasSuffix(got, fmt.Sprint(" ", c.limit)) {
				t.Errorf("above the limit: got %q, want the field and its limit", got)
			}
			if path := strings.Fields(c.schema); len(path) > 0 {
				if got := schemaValue(t, path[0], path[1:]); got != float64(c.limit) {
					t.Errorf("the CRD's limit is %v, want %d", got, c.limit)
				}
			}
		})
	}
}

func schemaValue(t *testing.T, plural string, path []string) any {
	t.Helper()
	var crd struct {
		Spec struct{ Versions []map[string]any }
	}
	data, err := deploy.CRDs.ReadFile("crds/bitflow.com_bitflow-" + plural + ".yaml")
	if err == nil {
		err = yaml.Unmarshal(data, &crd)
	}
	if err != nil {
		t.Fatal(err)
	}
	path = append([]string{"schema", "openAPIV3Schema", "properties", "spec", "properties"}, path...)
	value, _, _ := unstructured.NestedFieldNoCopy(crd.Spec.Versions[0], path...)
	return value
}
