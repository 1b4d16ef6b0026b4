package render_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/libs/analysis/installation"
	"bitflow.com/bitflow/libs/analysis/lineage"
	"bitflow.com/bitflow/libs/analysis/names"
	"bitflow.com/bitflow/libs/analysis/render"
	"bitflow.com/bitflow/libs/analysis/settings"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/naming"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tests/fixture"
)

// inputs is all that a pod is made from.
type inputs struct {
	step         *fixture.StepBuilder
	assignment   *pb.Assignment
	installation installation.Installation
	settings     settings.Settings
}

func newInputs() *inputs {
	current, _ := settings.Read(nil, settings.Default())
	return &inputs{
		step: fixture.Step("detect"),
		assignment: &pb.Assignment{
			Namespace: "default", Step: "detect", Pod: "detect-1", Origin: &pb.Origin{Lineage: []string{"detect"}, Root: "cpu"},
			Source: &pb.Source{Name: "cpu", Url: "tcp://192.0.2.1:9000", Labels: fixture.Labels("x", "y", "a", "b")},
		},
		installation: installation.Installation{Labels: fixture.Labels("controller", "bitflow"), GatewayURL: "http://gateway:8888/"},
		settings:     current,
	}
}

func (in *inputs) main() *corev1.Container { return &in.step.Spec.Template.Spec.Containers[0] }

func (in *inputs) renderer() *render.Renderer {
	return render.New(in.step.Read(), &in.installation, in.settings)
}

func (in *inputs) pod(t *testing.T) *corev1.Pod {
	t.Helper()
	pod, problem := in.renderer().Pod(in.assignment)
	if problem != nil {
		t.Fatal(problem)
	}
	return pod
}

func (in *inputs) setType(stepType apiv1.StepType) {
	in.step.Type(stepType)
	in.assignment.Source = nil
}

func TestMetadata(t *testing.T) {
	in := newInputs()
	in.assignment.Source.Name = strings.Repeat("s", 253)
	in.step.Spec.Template.Metadata = metav1.ObjectMeta{
		Name: "ignored", Namespace: "ignored",
		Labels:      fixture.Labels("app", "mine", "controller", "mine", apiv1.LabelStep, "mine"),
		Annotations: fixture.Labels("note", "mine", names.AnnotationUnassigned, "copied", names.AnnotationResources, "copied"),
	}
	want := metav1.ObjectMeta{
		Namespace: "default", Name: "detect-1",
		Labels: fixture.Labels("app", "mine", "controller", "bitflow", "bitflow-analysis-step", "detect", "bitflow-analysis-type", "one-to-one",
			"bitflow-data-source-name", naming.LabelValue(in.assignment.GetSource().GetName())),
		Annotations: fixture.Labels("note", "mine", "bitflow.com/step", "detect", "bitflow.com/lineage", "detect", "bitflow.com/root", "cpu",
			"karpenter.sh/do-not-disrupt", "true", "cluster-autoscaler.kubernetes.io/safe-to-evict", "false",
			"bitflow.com/source", in.assignment.GetSource().GetName(), "bitflow.com/fingerprint", in.renderer().Fingerprint(in.assignment).String()),
		OwnerReferences: []metav1.OwnerReference{lineage.StepOwner("detect", "uid-detect")},
	}
	if diff := cmp.Diff(want, in.pod(t).ObjectMeta); diff != "" {
		t.Errorf("metadata (-want +got):\n%s", diff)
	}
}

func TestTheOperatorsPodOwnsOnlyInItsOwnNamespace(t *testing.T) {
	for namespace, want := range map[string]string{"default": "operator", "other": "detect"} {
		in := newInputs()
		in.installation.Owner, in.installation.OwnerNamespace = new(lineage.PodOwner("operator", "uid")), namespace
		if got := in.pod(t).OwnerReferences[0].Name; got != want {
			t.Errorf("with the operator in %s, the owner is %s, want %s", namespace, got, want)
		}
	}
}

func TestVariables(t *testing.T) {
	oneToOne := func(source string, more ...string) map[string]string {
		return fixture.Labels(append(more, "BITFLOW_ANALYSIS_STEP", "detect", "BITFLOW_ANALYSIS_TYPE", "one-to-one", "BITFLOW_DATA_SOURCE", source,
			"BITFLOW_DATA_SOURCE_NAME", "cpu", "BITFLOW_DATA_SOURCE_LABELS", "a=b, x=y")...)
	}
	for name, c := range map[string]struct {
		edit func(*inputs)
		want map[string]string
	}{
		"a one-to-one pod gets its source":        {func(*inputs) {}, oneToOne("tcp://192.0.2.1:9000")},
		"one that follows its source gets a list": {func(in *inputs) { in.step.Spec.FollowSource = true }, oneToOne("http://gateway:8888/dataSources/detect-1")},
		"an all-to-one pod gets a list, in the scheme that is set": {
			func(in *inputs) { in.setType(apiv1.AllToOne); in.settings.ListScheme = "dynamic" },
			fixture.Labels("BITFLOW_ANALYSIS_STEP", "detect", "BITFLOW_ANALYSIS_TYPE", "all-to-one", "BITFLOW_DATA_SOURCE", "dynamic://gateway:8888/dataSources/detect-1"),
		},
		"a singleton gets no source": {
			func(in *inputs) { in.setType(apiv1.Singleton) }, fixture.Labels("BITFLOW_ANALYSIS_STEP", "detect", "BITFLOW_ANALYSIS_TYPE", "singleton"),
		},
		"ours override the template's, those the setting's, and those the flag's": {
			func(in *inputs) {
				in.installation.ExtraEnv = fixture.Labels("A", "flag", "B", "flag", "C", "flag")
				in.settings.ExtraEnv = fixture.Labels("B", "setting", "C", "setting", apiv1.EnvStep, "setting")
				in.main().Env = []corev1.EnvVar{{Name: "C", Value: "template"}, {Name: apiv1.EnvSource, Value: "template"}}
			},
			oneToOne("tcp://192.0.2.1:9000", "A", "flag", "B", "setting", "C", "template"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			in := newInputs()
			c.edit(in)
			container := in.pod(t).Spec.Containers[0]
			got, _ := start(container)
			if diff := cmp.Diff(c.want, got); diff != "" || len(container.Env) != len(c.want) {
				t.Errorf("%d variables (-want +got):\n%s", len(container.Env), diff)
			}
		})
	}
}

func TestRenderingLeavesTheTemplateAlone(t *testing.T) {
	in := newInputs()
	in.main().Args = []string{"{BITFLOW_DATA_SOURCE_NAME}"}
	r := in.renderer()
	for _, name := range []string{"first", "second"} {
		in.assignment.Source.Name = name
		if pod, _ := r.Pod(in.assignment); pod.Spec.Containers[0].Args[0] != name {
			t.Errorf("got %v, want %s", pod.Spec.Containers[0].Args, name)
		}
	}
}
