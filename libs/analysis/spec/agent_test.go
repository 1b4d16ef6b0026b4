package spec_test

import (
	"testing"
	"time"
)

func TestWhatClashesWithAgentOrCheckpoint(t *testing.T) {
	const (
		both = "agent: true\ncheckpoint: {claimName: c}\n"
		main = "spec.template.spec.containers[0]."
		own  = "spec.checkpoint.claimTemplate."
	)
	claim := func(fields string) string {
		return "checkpoint: {claimTemplate: {spec: {resources: {requests: {storage: 1Mi}}, " + fields + "}}}"
	}
	pod := func(metadata, fields string) string {
		return "template: {metadata: {" + metadata + "}, spec: {containers: [{name: a, image: i}], " + fields + "}}"
	}
	for text, want := range map[string]string{
		both + container("ports: [{containerPort: 9696}]"):                                          main + "ports[0].containerPort",
		both + container("ports: [{containerPort: 10000, protocol: UDP}]"):                          main + "ports[0].containerPort",
		both + container("ports: [{containerPort: 1}, {containerPort: 2, name: hints}]"):            main + "ports[1].name",
		both + pod("", "initContainers: [{name: b, image: i, ports: [{containerPort: 9696}]}]"):     "spec.template.spec.initContainers[0].ports[0].containerPort",
		both + `outputs: [{name: a, url: "tcp://:9696", labels: {a: b}}]`:                           "spec.outputs[0].url",
		both + container("env: [{name: BITFLOW_AGENT_URL}]"):                                        main + "env[0].name",
		both + container("env: [{name: BITFLOW_POD_NAME}]"):                                         main + "env[0].name",
		both + container("env: [{name: BITFLOW_CHECKPOINT_DIR}]"):                                   main + "env[0].name",
		both + container("volumeMounts: [{name: v, mountPath: /var/lib/bitflow/checkpoint/}]"):      main + "volumeMounts[0].mountPath",
		both + container("volumeMounts: [{name: v, mountPath: /var/run/secrets/bitflow.com/more}]"): main + "volumeMounts[0].mountPath",
		both + pod("", "volumes: [{name: bitflow-token}]"):                                          "spec.template.spec.volumes[0].name",
		both + pod("annotations: {kubectl.kubernetes.io/default-container: b}", ""):                 "spec.template.metadata.annotations[kubectl.kubernetes.io/default-container]",
		pod(`labels: {bitflow.com/agent: "true"}`, ""):                                              "spec.template.metadata.labels[bitflow.com/agent]",

		`checkpoint: {}`: "spec.checkpoint",
		`checkpoint: {claimName: c, claimTemplate: {spec: {}}}`: "spec.checkpoint",
		`checkpoint: {claimName: Not_A_Name}`:                   "spec.checkpoint.claimName",
		`checkpoint: {claimName: c, retention: 7d}`:             "spec.checkpoint.retention",
		`checkpoint: {claimName: c, retention: -1}`:             "spec.checkpoint.retention",
		`checkpoint: {claimName: c, interval: 0}`:               "spec.checkpoint.interval",
		`checkpoint: {claimName: c, interval: often}`:           "spec.checkpoint.interval",
		`checkpoint: {claimTemplate: {spec: {}}}`:               own + "spec.resources.requests[storage]",
		claim("volumeName: v"):                                  own + "spec.volumeName",
		claim("volumeMode: Block"):                              own + "spec.volumeMode",
		claim("accessModes: [ReadOnlyMany]"):                    own + "spec.accessModes[0]",

		// These are no clashes.
		both + container("ports: [{containerPort: 10000}], volumeMounts: [{name: v, mountPath: /var/lib/bitflow}]"): "",
		container("ports: [{containerPort: 9696, name: agent}], env: [{name: BITFLOW_CHECKPOINT_DIR}]"):             "",
		"agent: true\n" + container("env: [{name: BITFLOW_CHECKPOINT_DIR}]"):                                        "",
		pod("annotations: {kubectl.kubernetes.io/default-container: b}", ""):                                        "",
	} {
		_, problems := mustReadStep(t, text)
		if want == "" && problems != nil || want != "" && (len(problems) != 1 || problems[0].Field != want) {
			t.Errorf("%s\ngot %v, want a problem with %q alone", text, problems, want)
		}
	}
}

func TestCheckpointTimes(t *testing.T) {
	for text, want := range map[string][2]time.Duration{
		`checkpoint: {claimName: c}`:                             {24 * time.Hour, time.Minute},
		`checkpoint: {claimName: c, retention: 0, interval: 5s}`: {0, 5 * time.Second},
	} {
		if step, problems := mustReadStep(t, text); problems != nil || [2]time.Duration{step.Retention, step.CheckpointInterval} != want {
			t.Errorf("%s: got %v, %v and %v, want %v", text, step.Retention, step.CheckpointInterval, problems, want)
		}
	}
}
