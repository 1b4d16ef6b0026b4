package render_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"bitflow.com/bitflow/libs/analysis/render"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
)

const (
	shared   = `checkpoint: {claimName: state}`
	template = `checkpoint: {claimTemplate: {spec: {resources: {requests: {storage: 1Mi}}}}}`
)

// withSpec returns inputs whose step has these fields too, given as YAML.
func withSpec(t *testing.T, fields string) *inputs {
	t.Helper()
	in := newInputs()
	decode(t, fields, &in.step.Spec)
	if invalid := in.step.Read().Invalid; invalid != "" {
		t.Fatal(invalid)
	}
	return in
}

func decode(t *testing.T, text string, into any) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), into); err != nil {
		t.Fatal(err)
	}
}

func TestAnAgentWithAFolderInASharedClaim(t *testing.T) {
	pod := withSpec(t, `{agent: true, checkpoint: {claimName: state, interval: 90}}`).pod(t)
	var want corev1.PodSpec
	decode(t, `
securityContext: {fsGroup: 65532, fsGroupChangePolicy: OnRootMismatch}
volumes:
- {name: bitflow-token, projected: {sources: [{serviceAccountToken: {audience: bitflow.com/agent, path: token}}]}}
- {name: bitflow-checkpoint, persistentVolumeClaim: {claimName: state}}
containers:
- name: main
  image: analysis:1
  ports: [{name: agent, containerPort: 9696, protocol: TCP}, {name: hints, containerPort: 10000, protocol: UDP}]
  startupProbe: {httpGet: {path: /livez, port: agent}, periodSeconds: 2, failureThreshold: 300, timeoutSeconds: 5}
  livenessProbe: {httpGet: {path: /livez, port: agent}, periodSeconds: 10, failureThreshold: 6, timeoutSeconds: 5}
  readinessProbe: {httpGet: {path: /livez, port: agent}, periodSeconds: 10, failureThreshold: 3, timeoutSeconds: 5}
  terminationMessagePolicy: FallbackToLogsOnError
  volumeMounts:
  - {name: bitflow-token, mountPath: /var/run/secrets/bitflow.com, readOnly: true}
  - {name: bitflow-checkpoint, mountPath: /var/lib/bitflow/checkpoint, subPath: detect-1}
  env:
  - {name: BITFLOW_AGENT_URL, value: "http://gateway:8888"}
  - {name: BITFLOW_ANALYSIS_STEP, value: detect}
  - {name: BITFLOW_ANALYSIS_TYPE, value: one-to-one}
  - {name: BITFLOW_CHECKPOINT_DIR, value: /var/lib/bitflow/checkpoint}
  - {name: BITFLOW_CHECKPOINT_INTERVAL, value: 1m30s}
  - {name: BITFLOW_DATA_SOURCE, value: "tcp://192.0.2.1:9000"}
  - {name: BITFLOW_DATA_SOURCE_LABELS, value: "a=b, x=y"}
  - {name: BITFLOW_DATA_SOURCE_NAME, value: cpu}
  - {name: BITFLOW_POD_NAME, value: detect-1}
  - {name: BITFLOW_TOKEN_FILE, value: /var/run/secrets/bitflow.com/token}`, &want)
	if diff := cmp.Diff(want, pod.Spec); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if pod.Labels[apiv1.LabelAgent] != "true" {
		t.Errorf("the labels are %v", pod.Labels)
	}
}

func TestAClaimOfItsOwnNeedsNoAgent(t *testing.T) {
	pod := withSpec(t, template).pod(t)
	main := pod.Spec.Containers[0]
	if claim := pod.Spec.Volumes[0].PersistentVolumeClaim.ClaimName; len(pod.Spec.Volumes) != 1 || claim != "checkpoint-detect-1" || main.VolumeMounts[0].SubPath != "" {
		t.Errorf("got the volumes %v, mounted as %v", pod.Spec.Volumes, main.VolumeMounts)
	}
	if main.Ports != nil || main.LivenessProbe != nil || pod.Labels[apiv1.LabelAgent] != "" {
		t.Errorf("got an agent in %v", pod)
	}
}

func TestOnlyTheDefaultContainerIsChangedAndKeepsWhatItHas(t *testing.T) {
	in := withSpec(t, `
agent: true
`+shared+`
template:
  metadata: {annotations: {kubectl.kubernetes.io/default-container: second}}
  spec:
    securityContext: {fsGroup: 7}
    containers:
    - {name: first, image: i, args: ["{BITFLOW_CHECKPOINT_DIR}"]}
    - {name: second, image: i, args: ["{BITFLOW_CHECKPOINT_DIR}"], livenessProbe: {exec: {command: [cat, /tmp/healthy]}}}`)
	pod := in.pod(t)
	first, second := pod.Spec.Containers[0], pod.Spec.Containers[1]
	if first.Ports != nil || first.VolumeMounts != nil || first.StartupProbe != nil || strings.Contains(first.String(), apiv1.EnvTokenFile) {
		t.Errorf("the other container was changed: %v", &first)
	}
	if second.Args[0] != "/var/lib/bitflow/checkpoint" || second.LivenessProbe.Exec == nil || second.ReadinessProbe == nil {
		t.Errorf("got %v, want its own liveness probe, our readiness probe and the folder's path", &second)
	}
	if diff := cmp.Diff(&corev1.PodSecurityContext{FSGroup: new(int64(7))}, pod.Spec.SecurityContext); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if unfilled := in.renderer().Unfilled(); len(unfilled) != 1 || unfilled[0].Field != "spec.template.spec.containers[0].args[0]" {
		t.Errorf("got %v, want the first container's placeholder alone", unfilled)
	}
}

// As with TestFingerprintsNeverChange, change the code and never the values.
func TestFingerprintsWithAgentOrCheckpointNeverChange(t *testing.T) {
	for fields, want := range map[string]string{
		`agent: true`: "0d44aa45d3a4339e",
		shared:        "c70a3d627fd49e54",
		template:      "a546358638f102f1",
	} {
		in := withSpec(t, fields)
		if got := in.renderer().Fingerprint(in.assignment).Template; got != want {
			t.Errorf("%s: got %s, want %s", fields, got, want)
		}
	}
}

func TestWhichEditsOfAgentAndCheckpointReplaceAPod(t *testing.T) {
	for name, c := range map[string]struct {
		before, after string
		want          render.Cause
	}{
		"adding the agent does":             {`{}`, `agent: true`, render.TemplateChanged},
		"adding a checkpoint does":          {`{}`, template, render.TemplateChanged},
		"another claim does":                {shared, `checkpoint: {claimName: other}`, render.TemplateChanged},
		"the other form does":               {shared, template, render.TemplateChanged},
		"another interval does":             {shared, `checkpoint: {claimName: state, interval: 5s}`, render.TemplateChanged},
		"spelling out the default does not": {shared, `{agent: false, checkpoint: {claimName: state, interval: 60}}`, render.Unchanged},
		"another retention does not":        {shared, `checkpoint: {claimName: state, retention: 1h}`, render.Unchanged},
		"another claim template does not":   {template, strings.Replace(template, "1Mi", "2Mi", 1), render.Unchanged},
	} {
		t.Run(name, func(t *testing.T) {
			before, after := withSpec(t, c.before), withSpec(t, c.after)
			if got := after.renderer().Changed(before.renderer().Fingerprint(before.assignment).String(), after.assignment); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
