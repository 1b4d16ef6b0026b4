package spec_test

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"bitflow.com/bitflow/libs/analysis/spec"
)

func TestATemplateMayNotUseWhatIsTheOperators(t *testing.T) {
	reserved := spec.Reserved{Namespace: "ops", ServiceAccounts: []string{"matcher"}, Secret: "tls"}
	read := func(namespace, container, pod string) string {
		object := &unstructured.Unstructured{}
		text := fmt.Sprintf("{kind: BitflowStep, metadata: {namespace: %s}, spec: {template: {spec: {containers: [{name: tls, image: tls, %s}], %s}}}}", namespace, container, pod)
		if err := yaml.Unmarshal([]byte(text), object); err != nil {
			t.Fatal(err)
		}
		step, _ := reserved.ReadStep(object)
		return step.Invalid
	}
	for _, test := range []struct{ container, pod, want string }{
		{"", "serviceAccountName: matcher", `serviceAccountName: "matcher"`},
		{"", "serviceAccount: matcher", `serviceAccount: "matcher"`},
		{"", "imagePullSecrets: [{name: tls}]", `imagePullSecrets[0].name: "tls"`},
		{"", "volumes: [{name: v, secret: {secretName: tls}}]", `volumes[0].secret.secretName: "tls"`},
		{"", "volumes: [{name: v, projected: {sources: [{secret: {name: tls}}]}}]", `volumes[0].projected.sources[0].secret.name: "tls"`},
		{"", "volumes: [{name: v, csi: {driver: d, nodePublishSecretRef: {name: tls}}}]", `volumes[0].csi.nodePublishSecretRef.name: "tls"`},
		{"envFrom: [{secretRef: {name: tls}}]", "", `containers[0].envFrom[0].secretRef.name: "tls"`},
		{"env: [{name: K, valueFrom: {secretKeyRef: {name: tls, key: k}}}]", "", `containers[0].env[0].valueFrom.secretKeyRef.name: "tls"`},
		{"envFrom: [{configMapRef: {name: tls}}, {secretRef: {name: mine}}]", "serviceAccountName: mine", ""},
	} {
		want := ""
		if test.want != "" {
			want = "spec.template.spec." + test.want + " is the operator's own"
		}
		if got := read("ops", test.container, test.pod); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if got := read("elsewhere", test.container, test.pod); got != "" {
			t.Errorf("in another namespace the names mean other things, yet: %s", got)
		}
	}
}
