package render

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"bitflow.com/bitflow/libs/api/database"
	api "bitflow.com/bitflow/libs/api/ndb/v1alpha1"
	"bitflow.com/bitflow/libs/database/pods"
	"bitflow.com/bitflow/libs/ndb/names"
	"bitflow.com/bitflow/libs/ndb/node"
)

func cluster(t *testing.T, edit string) *api.Ndb {
	n := &api.Ndb{}
	const base = `{metadata: {name: a, namespace: b, uid: c}, spec: {version: 9.6.0, mgmd: {nodes: 2}, ndbd: {nodes: 2, redundancy: 2}}, status: {config: {generation: 1}}}`
	for _, part := range []string{base, "{" + edit + "}"} {
		if err := yaml.UnmarshalStrict([]byte(part), n); err != nil {
			t.Fatal(err)
		}
	}
	return n
}

func fingerprints(t *testing.T, n *api.Ndb, agentImage string) (all []string) {
	for _, set := range names.Sets(n)[:3] {
		template, err := Pod(n, set, agentImage)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, template.Annotations[pods.AnnotationFingerprint])
	}
	return all
}

func TestTheFingerprintsAreThoseOfTheRelease(t *testing.T) {
	if got := fmt.Sprint(fingerprints(t, cluster(t, ""), "agent")); got != "[52cde4db604a5773435bb0ff 841e0c05ca24c29653d99c8b 2eb9eac157bbcf884aea3601]" {
		t.Errorf("got %s, so an upgrade would restart every node", got)
	}
}

func TestAnEditReplacesOnlyThePodsThatItConcerns(t *testing.T) {
	base := fingerprints(t, cluster(t, ""), "older agent")
	for edit, want := range map[string]string{
		`spec: {mysqld: {replicas: 3, groups: [{name: x}], users: [{name: u, passwordSecret: {name: s}}]}}`: "",
		`spec: {ndbd: {nodes: 4, startTimeoutSeconds: 5, allowFullRestart: true}, deleteClaims: true}`:      "",
		`status: {config: {generation: 2, slots: {a-mysqld: [148]}}}`:                                       "mgmd",
		`spec: {ndbd: {config: {NoOfFragmentLogFiles: 8}}}`:                                                 "ndbd",
		`spec: {mysqld: {config: {max_connections: 500}}}`:                                                  "mysqld",
		`spec: {version: 9.6.1}`: "mgmd ndbd mysqld",
	} {
		var replaced []string
		for i, got := range fingerprints(t, cluster(t, edit), "newer agent") {
			if got != base[i] {
				replaced = append(replaced, []string{"mgmd", "ndbd", "mysqld"}[i])
			}
		}
		if got := strings.Join(replaced, " "); got != want {
			t.Errorf("%s replaces %q, want %q", edit, got, want)
		}
	}
}

func TestEveryPodCanPullItsImagesAndNoneIsToldToWipe(t *testing.T) {
	n := cluster(t, `spec: {imagePullSecrets: [{name: registry}], ndbd: {config: {NoOfFragmentLogFiles: 8}}}`)
	var templates []any
	for _, set := range names.Sets(n) {
		template, _ := Pod(n, set, "agent")
		templates = append(templates, template)
	}
	for _, action := range []string{node.JobUpload, node.JobRestore, node.JobPurge} {
		job, _ := Job(n, n, &database.Storage{}, node.Job{Action: action}, "", "agent")
		templates = append(templates, job.Spec.Template)
	}
	for _, template := range templates {
		if text, _ := yaml.Marshal(template); !strings.Contains(string(text), "name: registry") || strings.Contains(string(text), "--initial") || strings.Contains(string(text), "livenessProbe") {
			t.Errorf("got\n%s", text)
		}
	}
}
