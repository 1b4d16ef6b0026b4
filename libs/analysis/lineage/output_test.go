package lineage_test

import (
	"net/url"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/libs/analysis/lineage"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tests/fixture"
)

var outputURLs = map[string]struct{ template, address, want string }{
	"an empty host is filled":           {"http://:7000/data", "192.0.2.1", "http://192.0.2.1:7000/data"},
	"a host is overwritten":             {"tcp://old:9000", "192.0.2.1", "tcp://192.0.2.1:9000"},
	"an IPv6 address gets brackets":     {"tcp://:9000", "2001:db8::1", "tcp://[2001:db8::1]:9000"},
	"an IPv6 host is overwritten whole": {"http://[2001:db8::1]/a", "192.0.2.1", "http://192.0.2.1/a"},
	"the rest stays byte for byte":      {"HTTP://u:p@:1/a%2fb c?x=a@b:c#{}", "192.0.2.1", "HTTP://u:p@192.0.2.1:1/a%2fb c?x=a@b:c#{}"},
	"a broker keeps its host":           {"json+kafka://kafka:9092/scored?group=g", "192.0.2.1", "json+kafka://kafka:9092/scored?group=g"},
	"a pod may be its own broker":       {"mqtt://0.0.0.0:1883/a/#", "192.0.2.1", "mqtt://192.0.2.1:1883/a/#"},
	"a scheme may have a plus":          {"otlp+http://:4318", "192.0.2.1", "otlp+http://192.0.2.1:4318"},
	"a scheme is required":              {":9000", "192.0.2.1", ""},
	"a URL in the query is no scheme":   {"/a?u=tcp://:1", "192.0.2.1", ""},
	"port 0 is refused":                 {"tcp://:0", "192.0.2.1", ""},
	"port 65536 is refused":             {"tcp://:65536", "192.0.2.1", ""},
}

func TestOutputURL(t *testing.T) {
	for name, c := range outputURLs {
		t.Run(name, func(t *testing.T) {
			if got, err := lineage.OutputURL(c.template, c.address); got != c.want || (err != nil) != (c.want == "") {
				t.Errorf("got %q, %v, want %q", got, err, c.want)
			}
		})
	}
}

func FuzzOutputURL(f *testing.F) {
	for _, c := range outputURLs {
		f.Add(c.template)
	}
	f.Fuzz(func(t *testing.T, template string) {
		first, err := lineage.OutputURL(template, "2001:db8::1")
		if err != nil {
			t.Skip("refused")
		}
		if other, _ := lineage.OutputURL(template, "192.0.2.1"); other == first && regexp.MustCompile(`(?i)^[^:]*(nats|kafka|mqtt)://`).MatchString(template) {
			t.Skip("on a broker")
		}
		if parsed, err := url.Parse(first); err == nil && parsed.Scheme != "" && parsed.Hostname() != "2001:db8::1" {
			t.Errorf("%q has the host %q", first, parsed.Hostname())
		}
		want, _ := lineage.OutputURL(template, "192.0.2.1")
		if got, err := lineage.OutputURL(first, "192.0.2.1"); got != want {
			t.Errorf("moving %q gives %q, %v, want %q", first, got, err, want)
		}
	})
}

func TestAnOutputFollowsItsProducer(t *testing.T) {
	assignment := &pb.Assignment{Namespace: "n", Step: "b", Pod: "b-1", Origin: &pb.Origin{Lineage: []string{"a", "b"}, Root: "s"}}
	output := &pb.Output{Name: "output.b-1.out", UrlTemplate: "tcp://:9000", Labels: fixture.Labels("kind", "b")}
	owner := lineage.StepOwner("b", "uid")
	if got := lineage.Source(assignment, output, owner, nil, nil); got != nil {
		t.Fatalf("before the pod has an address, got %v", got)
	}
	want := &apiv1.BitflowSource{
		TypeMeta: metav1.TypeMeta{APIVersion: "bitflow.com/v1", Kind: "BitflowSource"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "n", Name: "output.b-1.out", Labels: fixture.Labels("kind", "b"), OwnerReferences: []metav1.OwnerReference{owner},
			Annotations: fixture.Labels("bitflow.com/step", "b", "bitflow.com/pod", "b-1", "bitflow.com/lineage", "a,b", "bitflow.com/root", "s",
				"bitflow.com/ready", "true", "bitflow.com/pod-uid", "first", "bitflow.com/node", "node-1"),
		},
		Spec: apiv1.SourceSpec{URL: "tcp://192.0.2.1:9000"},
	}
	check := func(when string, got *apiv1.BitflowSource) *apiv1.BitflowSource {
		t.Helper()
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("%s (-want +got):\n%s", when, diff)
		}
		return got
	}
	stored := check("once it has one", lineage.Source(assignment, output, owner, &lineage.Producer{UID: "first", Address: "192.0.2.1", Node: "node-1"}, nil))

	stored.Labels["edited"], stored.Annotations["note"] = "by hand", "kept"
	want.Annotations["note"], want.Annotations["bitflow.com/ready"] = "kept", "false"
	assignment.Origin.Root = ""
	delete(want.Annotations, "bitflow.com/root")
	stored = check("while it is away", lineage.Source(assignment, output, owner, nil, stored))

	want.Spec.URL, want.Annotations["bitflow.com/ready"], want.Annotations["bitflow.com/pod-uid"] = "tcp://192.0.2.2:9000", "true", "second"
	check("when it is back", lineage.Relocated(stored, &lineage.Producer{UID: "second", Address: "192.0.2.2", Node: "node-1"}))
}

func TestOursAreKnownByOwnerAndAnnotation(t *testing.T) {
	recorded := fixture.Labels(apiv1.AnnotationStep, "a", apiv1.AnnotationPod, "a-1")
	for name, c := range map[string]struct {
		owner       metav1.OwnerReference
		annotations map[string]string
		want        bool
	}{
		"one that a step owns is ours":           {lineage.StepOwner("a", "uid"), recorded, true},
		"one that its pod owns is ours":          {lineage.PodOwner("a-1", "uid"), recorded, true},
		"a copy without the owner is not":        {metav1.OwnerReference{}, recorded, false},
		"one that a collector's pod owns is not": {lineage.PodOwner("collector", "uid"), nil, false},
	} {
		t.Run(name, func(t *testing.T) {
			source := &apiv1.BitflowSource{ObjectMeta: metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{c.owner}, Annotations: c.annotations}}
			if got := lineage.IsOutput(source); got != c.want {
				t.Errorf("got %t, want %t", got, c.want)
			}
		})
	}
}
