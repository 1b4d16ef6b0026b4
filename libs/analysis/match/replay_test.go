package match_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"bitflow.com/bitflow/libs/analysis/names"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tools/shareddata"
)

func recorded[T any](t *testing.T, name string) (value T) {
	t.Helper()
	data, err := os.ReadFile(shareddata.Path(t, "cluster-2020/"+name))
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// identity tells sources apart without the suffixes of pod names, which were random in 2020.
func identity(labels map[string]string) string {
	labels = maps.Clone(labels)
	delete(labels, apiv1.LabelPod)
	return fmt.Sprint(labels)
}

func TestTheClusterOf2020GetsItsRecordedMatches(t *testing.T) {
	w := newWorld()
	for _, object := range recorded[[]*unstructured.Unstructured](t, "steps.json") {
		step, problems := spec.ReadStep(object)
		if problems != nil {
			t.Fatalf("step %s: %s", step.Name, problems)
		}
		w.setStep(step)
	}
	identities := map[string]string{}
	for _, source := range recorded[[]*apiv1.BitflowSource](t, "sources.json") {
		identities[source.Name] = identity(source.Labels)
		if !strings.HasPrefix(source.Name, names.OutputPrefix) {
			w.setSource(spec.ReadSource(source))
		}
	}
	collectors := len(w.sources)
	w.mustRun(t)
	if diff := cmp.Diff([]int{70, 39, 37}, []int{collectors, w.index.Size(), len(w.sources) - collectors}); diff != "" {
		t.Errorf("collector sources, assignments and outputs (-want +got):\n%s", diff)
	}

	var want, got []string
	for step, sources := range recorded[map[string][]string](t, "expected-matches.json") {
		for _, source := range sources {
			want = append(want, step+" < "+identities[source])
		}
	}
	for match := range w.index.Matches("") {
		for _, step := range match.GetSteps() {
			got = append(got, step+" < "+identity(match.GetSource().GetLabels()))
		}
	}
	slices.Sort(want)
	slices.Sort(got)
	if diff := cmp.Diff(want, got); diff != "" || len(got) != 162 {
		t.Errorf("%d matches, want 162 (-want +got):\n%s", len(got), diff)
	}
}
