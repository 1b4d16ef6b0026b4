package render_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"bitflow.com/bitflow/libs/analysis/render"
	"bitflow.com/bitflow/libs/analysis/spec"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/fixture"
)

const richTemplate = `
metadata: {labels: {app: detect}, annotations: {note: "<a&b>"}}
spec:
  nodeSelector: {zone: a}
  tolerations: [{key: k, operator: Exists}]
  affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {}, topologyKey: host}]}}
  securityContext: {runAsUser: 0, runAsNonRoot: false}
  imagePullSecrets: [{name: registry}]
  volumes:
  - {name: a, emptyDir: {}}
  - {name: b, configMap: {name: c, items: [{key: k, path: p}]}}
  - {name: c, persistentVolumeClaim: {claimName: c}}
  initContainers: [{name: init, image: i, restartPolicy: Always}]
  containers:
  - name: main
    image: analysis:1
    command: [sh, -c, "run '{BITFLOW_DATA_SOURCE}'"]
    env:
    - {name: EMPTY}
    - {name: A, valueFrom: {secretKeyRef: {name: s, key: k}}}
    - {name: B, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
    ports: [{containerPort: 9000}]
    resources: {limits: {cpu: 0.5, memory: 1024Mi}}
    volumeMounts: [{name: a, mountPath: /a}]
    readinessProbe: {httpGet: {port: http}}
    livenessProbe: {grpc: {port: 1}}
`

// Running pods carry these values. A release that changes one restarts every analysis, so change
// the code and never the values.
func TestFingerprintsNeverChange(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*inputs)
		want string
	}{
		"the least template":                  {func(*inputs) {}, "v1.c8fe548a28723a70.9745b7dc032fa948.e3b0c44298fc1c14"},
		"an all-to-one step":                  {func(in *inputs) { in.setType(apiv1.AllToOne) }, "v1.a34015f48f870483.e3b0c44298fc1c14.e3b0c44298fc1c14"},
		"a step that follows its source":      {func(in *inputs) { in.step.Spec.FollowSource = true }, "v1.c8fe548a28723a70.e3b0c44298fc1c14.e3b0c44298fc1c14"},
		"a template that mentions the labels": {mentionLabels, "v1.8f21824ca079a900.41c4ba33ddbc595a.e3b0c44298fc1c14"},
		"extra variables":                     {func(in *inputs) { in.settings.ExtraEnv = fixture.Labels("B", "2", "A", "1") }, "v1.c8fe548a28723a70.9745b7dc032fa948.edd4a009515cbe20"},
		"a template with much in it": {func(in *inputs) {
			if err := yaml.UnmarshalStrict([]byte(richTemplate), &in.step.Spec.Template); err != nil {
				t.Error(err)
			}
		}, "v1.21d4616be225f223.9745b7dc032fa948.e3b0c44298fc1c14"},
	} {
		t.Run(name, func(t *testing.T) {
			in := newInputs()
			c.edit(in)
			if got := in.renderer().Fingerprint(in.assignment).String(); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
			received := render.New(spec.StepFromProto(in.step.Read().Proto()), &in.installation, in.settings)
			if got := received.Changed(c.want, in.assignment); got != render.Unchanged {
				t.Errorf("sending the step changed its %s", got)
			}
		})
	}
}

func mentionLabels(in *inputs) { in.main().Args = []string{"$(BITFLOW_DATA_SOURCE_LABELS)"} }

func TestWhatReplacesAPod(t *testing.T) {
	relabel := func(in *inputs) { in.assignment.Source.Labels["new"] = "label" }
	move := func(in *inputs) { in.assignment.Source.Url = "tcp://192.0.2.2:9000" }
	follow := func(in *inputs) { in.step.Spec.FollowSource = true }
	limit := func(cpu string) func(*inputs) {
		return func(in *inputs) { in.main().Resources.Limits = fixture.Resources(cpu, "") }
	}
	avoid := func(selector *metav1.LabelSelector) func(*inputs) {
		return func(in *inputs) {
			in.step.Spec.Template.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{LabelSelector: selector}}
		}
	}
	extraEnv := func(in *inputs) { in.settings.ExtraEnv = fixture.Labels("A", "b") }
	for name, c := range map[string]struct {
		before, edit func(*inputs)
		want         render.Cause
	}{
		"a new image does":                        {nil, func(in *inputs) { in.main().Image = "analysis:2" }, render.TemplateChanged},
		"an empty label in the template does":     {nil, func(in *inputs) { in.step.Spec.Template.Metadata.Labels = fixture.Labels("a", "") }, render.TemplateChanged},
		"an annotation in the template does":      {nil, func(in *inputs) { in.step.Spec.Template.Metadata.Annotations = fixture.Labels("a", "b") }, render.TemplateChanged},
		"the template's own limit does":           {limit("1"), limit("2"), render.TemplateChanged},
		"an empty selector in place of none does": {avoid(nil), avoid(&metav1.LabelSelector{}), render.TemplateChanged},
		"another type does":                       {func(in *inputs) { in.setType(apiv1.AllToOne) }, func(in *inputs) { in.setType(apiv1.Singleton) }, render.TemplateChanged},
		"the source's URL does":                   {nil, move, render.SourceChanged},
		"the source's labels do where mentioned":  {mentionLabels, relabel, render.SourceChanged},
		"starting to follow the source does":      {nil, follow, render.SourceChanged},
		"extra.env does":                          {nil, extraEnv, render.EnvChanged},
		"the source's labels otherwise do not":    {nil, relabel, render.Unchanged},
		"a source that is followed does not":      {func(in *inputs) { follow(in); mentionLabels(in) }, func(in *inputs) { move(in); relabel(in) }, render.Unchanged},
		"another spelling of a quantity does not": {limit("1"), limit("1000m"), render.Unchanged},
		"an extra.env that is unknown does not":   {extraEnv, func(in *inputs) { in.settings.ExtraEnv, in.settings.ExtraEnvKnown = nil, false }, render.Unchanged},
		"the list URL does not":                   {follow, func(in *inputs) { in.installation.GatewayURL, in.settings.ListScheme = "http://moved", "dynamic" }, render.Unchanged},
		"what a whole pod manifest adds does not": {nil, func(in *inputs) {
			template := &in.step.Spec.Template
			template.Kind, template.Metadata.Name, template.Spec.SecurityContext = "Pod", "name", &corev1.PodSecurityContext{}
		}, render.Unchanged},
		"the rest of the step does not": {nil, func(in *inputs) {
			in.step.Takes("a", "*").Output("out", "a", "b").Linger("1m").Type(apiv1.OneToOne).Edit(func(s *apiv1.StepSpec) {
				s.Scheduler, s.NodeLabels, s.MinResources, s.MaxPods = "random", map[string][]string{"a": {"b"}}, fixture.Resources("1", ""), new(int32(1))
			})
		}, render.Unchanged},
	} {
		t.Run(name, func(t *testing.T) {
			in := newInputs()
			if c.before != nil {
				c.before(in)
			}
			recorded := in.renderer().Fingerprint(in.assignment).String()
			c.edit(in)
			if got := in.renderer().Changed(recorded, in.assignment); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAFingerprintThatCannotBeReadReplacesNothing(t *testing.T) {
	in := newInputs()
	for _, recorded := range []string{"", "v2.a.b.c", "v1.a.b.c.d"} {
		if got := in.renderer().Changed(recorded, in.assignment); got != render.Unchanged {
			t.Errorf("%q counts as a change of the %s", recorded, got)
		}
	}
}
