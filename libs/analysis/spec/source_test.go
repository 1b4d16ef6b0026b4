package spec_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/libs/analysis/lineage"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/fixture"
)

func TestSourceProblems(t *testing.T) {
	at := func(url string) *fixture.SourceBuilder { return fixture.Source("s", "a", "b").URL(url) }
	url, depth := []string{"spec.url"}, []string{"metadata.labels[bitflow-pipeline-depth]"}
	for name, c := range map[string]struct {
		source *fixture.SourceBuilder
		want   []string
	}{
		"a bare host and port is valid":            {at("192.0.2.1:9000"), nil},
		"a file is valid":                          {at("file:///data/in.csv"), nil},
		"text that a shell would act on is too":    {at(`http://h/a$$b?x=$(TOKEN)&y={BITFLOW_ANALYSIS_STEP};'"`), nil},
		"the URL is required":                      {at(""), url},
		"the URL needs a scheme":                   {at("/data"), url},
		"a port is a number":                       {at("tcp://h:port"), url},
		"no control character hides in a fragment": {at("tcp://h:1#\x00"), url},
		"a label is required":                      {fixture.Source("s"), []string{"metadata.labels"}},
		"the depth is a number":                    {fixture.Source("s", apiv1.LabelDepth, "abc"), depth},
		"the depth is not negative":                {fixture.Source("s", apiv1.LabelDepth, "-1"), depth},
	} {
		t.Run(name, func(t *testing.T) {
			if got := c.source.Read().Problems; !cmp.Equal(c.want, fields(got)) {
				t.Errorf("got %v, want problems with %v", got, c.want)
			}
		})
	}
}

func TestLineageIsReadFromAnnotationsAndLabels(t *testing.T) {
	b := fixture.Source("s", apiv1.LabelDepth, "3", "bitflow-pipeline-1", "first", "bitflow-pipeline-x", "no-step")
	b.Annotations = map[string]string{apiv1.AnnotationLineage: "merged", apiv1.AnnotationStep: "own", apiv1.AnnotationPod: "p", apiv1.AnnotationReady: "false"}
	want := lineage.Traits{Labels: b.Labels, Steps: []string{"first", "merged", "own"}, Depth: 3}
	if got := b.Read(); !got.Equal(want) || got.Producer != nil || !got.Ready {
		t.Errorf("without an owner, got %+v, want a ready source of the user's with %v", got, want)
	}
	b.OwnerReferences = []metav1.OwnerReference{lineage.StepOwner("own", "uid")}
	if got := b.Read(); got.Producer.GetPod() != "p" || got.Producer.GetStep() != "own" || got.Ready {
		t.Errorf("with an owner, got %+v, want an output of pod p that is not ready", got)
	}
}

func TestCheckMetadataFindsWhatTheServerWouldRefuse(t *testing.T) {
	got := fields(spec.CheckMetadata(&fixture.Source("Name", "a", "b c").In("a.b").ObjectMeta))
	if diff := cmp.Diff([]string{"metadata.name", "metadata.namespace", "metadata.labels[a]"}, got); diff != "" {
		t.Errorf("fields (-want +got):\n%s", diff)
	}
}
