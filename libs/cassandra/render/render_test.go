package render

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	api "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/cassandra/node"
	"bitflow.com/bitflow/libs/database/pods"
)

func rendered(t *testing.T, edit, agent, restore string) corev1.PodTemplateSpec {
	t.Helper()
	dc := &api.CassandraDatacenter{}
	for _, text := range []string{`{metadata: {name: dc1}, spec: {clusterName: Orders, serverVersion: 5.0.9, size: 3}}`, "spec: {" + edit + "}"} {
		if err := yaml.UnmarshalStrict([]byte(text), dc); err != nil {
			t.Fatal(err)
		}
	}
	template, err := Pod(dc, names.Racks(dc)[0], agent, restore)
	if err != nil {
		t.Fatal(err)
	}
	return template
}

func fingerprint(t *testing.T, edit string) string {
	t.Helper()
	return rendered(t, edit, "agent:1", "").Annotations[pods.AnnotationFingerprint]
}

// A change to one of these restarts every node of every user's cluster at the next upgrade.
func TestTheFingerprintsAreThoseOfTheRelease(t *testing.T) {
	for edit, want := range map[string]string{
		``: "5b8f20a5914f016916ca6c35",
		`serverVersion: 4.0.17, tls: {nodes: true}, allowMultipleNodesPerWorker: true, racks: [{name: a, nodeAffinityLabels: {zone: a}}],
		config: {cassandra-yaml: {concurrent_reads: 8}, jvm-server-options: {max_heap_size: 4G}}, podTemplateSpec: {spec: {priorityClassName: high}}`: "42eba01a98ee72ff0bf58cf8",
	} {
		if got := fingerprint(t, strings.ReplaceAll(edit, "\t", " ")); got != want {
			t.Errorf("%s: got %s, want %s", edit, got, want)
		}
	}
}

func TestOnlyWhatANodeRunsWithRestartsIt(t *testing.T) {
	base := fingerprint(t, "")
	if got := rendered(t, "", "agent:2", "a-restore").Annotations[pods.AnnotationFingerprint]; got != base {
		t.Error("the agent's image or a restore is part of the fingerprint")
	}
	for edit, restarts := range map[string]bool{
		`size: 9`: false, `stopped: true`: false, `managedKeyspaces: {reaper_db: 3}`: false, `superuserSecretName: mine`: false, `users: [{secretName: app}]`: false,
		`storageConfig: {cassandraDataVolumeClaimSpec: {resources: {requests: {storage: 1Ti}}}, deleteClaims: true}`: false,
		`config: {jvm-server-options: {max_heap_size: 1Gi}}`:                                                         false, // which it had by default

		`serverVersion: 5.0.10`: true, `config: {jvm-server-options: {max_heap_size: 900M}}`: true, `config: {cassandra-yaml: {concurrent_reads: 8}}`: true,
		`podTemplateSpec: {metadata: {annotations: {restarted: now}}}`: true, `racks: [{name: default}, {name: b}]`: false,
	} {
		if got := fingerprint(t, edit) != base; got != restarts {
			t.Errorf("%s restarts the nodes: %t", edit, got)
		}
	}
}

func TestTheUsersTemplateIsMergedButCannotMoveThePods(t *testing.T) {
	template := rendered(t, `podTemplateSpec: {metadata: {labels: {team: a, cassandra.datastax.com/rack: b}},
 spec: {securityContext: {runAsNonRoot: true}, containers: [{name: sidecar, image: s}, {name: cassandra, env: [{name: TZ, value: UTC}]}]}}`, "agent", "")
	database := template.Spec.Containers[1]
	if template.Labels["team"] != "a" || template.Labels[api.LabelRack] != "default" || template.Spec.SecurityContext.RunAsUser != nil ||
		database.Image != "cassandra:5.0.9" || database.Env[0].Name != "TZ" || len(database.Env) < 2 {
		t.Errorf("got %v", template)
	}
}

func TestSettingsReachTheAgentAsTheyAreWritten(t *testing.T) {
	var config node.Config
	text := rendered(t, `config: {cassandra-yaml: {commitlog_sync: batch, big: 9007199254740993, num_tokens: 4}, jvm-server-options: {additional-jvm-opts: [-XX:+UseZGC]}}`, "", "").Annotations["bitflow.com/config"]
	if err := json.Unmarshal([]byte(text), &config); err != nil || !strings.Contains(text, `"big":9007199254740993`) || config.Settings["num_tokens"] != 4.0 ||
		strings.Contains(text, "commitlog_sync_period") || strings.Contains(text, "G1") {
		t.Errorf("got %s: %v", text, err)
	}
}

func TestAHeapIsReadAsJavaReadsIt(t *testing.T) {
	for text, want := range map[string]int64{"512M": 512 << 20, "512m": 512 << 20, "512Mi": 512 << 20, "1.5G": 3 << 29, "268435456": 256 << 20} {
		if got, err := Bytes(new(intstr.Parse(text))); got != want || err != nil {
			t.Errorf("%s: got %d, %v", text, got, err)
		}
	}
}
