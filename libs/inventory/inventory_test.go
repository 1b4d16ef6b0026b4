package inventory

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestTroubleIsToldFromWorkInProgress(t *testing.T) {
	const (
		ready       = `{type: Ready, status: "True"}`
		busy        = `{type: Ready, status: "False", reason: Busy, message: why}`
		down        = `{type: Ready, status: "False", reason: NodeDown, message: why}`
		unavailable = `{type: Available, status: "False"}`
	)
	objects := map[string][]*unstructured.Unstructured{}
	add := func(kind, name string, day int, spec, status string) {
		object := &unstructured.Unstructured{}
		text := fmt.Sprintf(`{kind: %s, metadata: {namespace: db, name: %s, creationTimestamp: "2026-01-%02dT00:00:00Z"}, spec: {%s}, status: {%s}}`,
			kind, name, day, spec, status)
		if err := yaml.Unmarshal([]byte(text), object); err != nil {
			t.Fatal(err)
		}
		resource := strings.ToLower(kind) + "s"
		objects[resource] = append(objects[resource], object)
	}
	const two = `cassandra: {datacenters: [{size: 3}, {size: 2}]}`
	add("K8ssandraCluster", "ring-down", 1, two, `conditions: [`+busy+`], datacenters: [{name: a, nodesUp: 3}, {name: b, nodesUp: 1, cassandra: {conditions: [`+down+`]}}]`)
	add("K8ssandraCluster", "ring-busy", 1, two, `conditions: [`+busy+`], datacenters: [{name: a, nodesUp: 3, cassandra: {conditions: [`+busy+`]}}]`)
	add("K8ssandraCluster", "foreign", 1, `cassandra: text`, ``)
	add("CassandraDatacenter", "stopped", 1, `size: 3`, `conditions: [{type: Ready, status: "False", reason: Stopped}]`)
	add("CassandraBackup", "a-failed", 1, "cassandraDatacenter: a", `phase: Failed, conditions: [`+busy+`]`)
	add("CassandraBackup", "b-good", 2, "cassandraDatacenter: b", `phase: Succeeded, conditions: [`+ready+`]`)
	add("CassandraRestore", "restarting", 1, "cassandraDatacenter: {name: a}", `phase: Restarting, conditions: [`+busy+`]`)
	add("Ndb", "a-settled", 1, "", `managementNodes: 2/2, dataNodes: 4/4, sqlNodes: 1/1, conditions: [`+ready+`]`)
	add("Ndb", "b-new", 1, "", `conditions: [`+busy+`, `+unavailable+`]`)
	add("Ndb", "c-rolling", 1, "", `fingerprint: f, dataNodes: 3/4, conditions: [`+busy+`]`)
	add("Ndb", "d-lost", 1, "", `fingerprint: f, conditions: [`+busy+`, `+unavailable+`]`)
	add("Ndb", "e-stalled", 1, "", `conditions: [`+busy+`, {type: Stalled, status: "True"}]`)
	add("Ndb", "f-replica", 1, "", `replication: {running: false, error: denied}, conditions: [`+ready+`]`)
	add("Ndb", "g-degraded", 1, "", `conditions: [`+down+`]`)
	add("NdbBackup", "outdone", 1, "cluster: a", `phase: Failed, conditions: [`+busy+`]`)
	add("NdbBackup", "good", 2, "cluster: a", `phase: Succeeded, conditions: [`+ready+`]`)
	add("NdbBackup", "running", 3, "cluster: a", `phase: Running, nodes: [{phase: Succeeded}, {phase: Running}], conditions: [`+busy+`]`)
	add("NdbRestore", "failed", 1, "cluster: a", `phase: Failed, conditions: [`+busy+`]`)

	var got []string
	for _, kind := range Kinds {
		for _, d := range kind.Describe(objects[kind.Resource.Resource]) {
			health := strings.TrimPrefix(d.GetHealth().String(), "HEALTH_")
			got = append(got, strings.Join(strings.Fields(fmt.Sprintf("%s %s %d/%d %s %s", d.GetName(), d.GetCluster(), d.GetNodesUp(), d.GetNodes(), health, d.GetMessage())), " "))
			if d.GetFailing() != (health == "FAILING") {
				t.Errorf("%s is %s, and failing is %t", d.GetName(), health, d.GetFailing())
			}
		}
	}
	want := []string{
		"ring-busy 3/5 WAITING why", "ring-down 4/5 FAILING why", "stopped 0/3 IDLE", "b-good b 0/0 OK", "a-failed a 0/0 FAILING why", "restarting a 0/0 WAITING why",
		"a-settled 7/7 OK", "b-new 0/0 WAITING why", "c-rolling 3/4 WAITING why", "d-lost 0/0 FAILING why",
		"e-stalled 0/0 FAILING why", "f-replica 0/0 FAILING replication has stopped: denied", "g-degraded 0/0 FAILING why",
		"running a 1/2 WAITING why", "good a 0/0 OK", "failed a 0/0 FAILING why",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
