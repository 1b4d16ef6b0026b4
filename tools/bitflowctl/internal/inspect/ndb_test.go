package inspect

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic/fake"
	"sigs.k8s.io/yaml"

	ndb "bitflow.com/bitflow/libs/api/ndb/v1alpha1"
)

func TestStatusTellsTroubleInNDBFromWorkInProgress(t *testing.T) {
	const (
		ready       = `{type: Ready, status: "True"}`
		busy        = `{type: Ready, status: "False", reason: Busy, message: why}`
		unavailable = `{type: Available, status: "False"}`
	)
	var objects []runtime.Object
	add := func(kind, name string, day int, cluster, status string) {
		object := &unstructured.Unstructured{}
		text := fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {namespace: db, name: %s, creationTimestamp: "2026-01-%02dT00:00:00Z"}, spec: {cluster: %q}, status: {%s}}`,
			ndb.GroupVersion, kind, name, day, cluster, status)
		if err := yaml.Unmarshal([]byte(text), object); err != nil {
			t.Fatal(err)
		}
		objects = append(objects, object)
	}
	add("Ndb", "a-settled", 1, "", `managementNodes: 2/2, dataNodes: 4/4, sqlNodes: 1/1, conditions: [`+ready+`]`)
	add("Ndb", "b-new", 1, "", `conditions: [`+busy+`, `+unavailable+`]`)
	add("Ndb", "c-rolling", 1, "", `fingerprint: f, dataNodes: 3/4, conditions: [`+busy+`]`)
	add("Ndb", "d-lost", 1, "", `fingerprint: f, conditions: [`+busy+`, `+unavailable+`]`)
	add("Ndb", "e-stalled", 1, "", `conditions: [`+busy+`, {type: Stalled, status: "True"}]`)
	add("Ndb", "f-replica", 1, "", `replication: {running: false, error: denied}, conditions: [`+ready+`]`)
	add("Ndb", "g-degraded", 1, "", `conditions: [{type: Ready, status: "False", reason: NodeDown, message: why}]`)
	add("NdbBackup", "outdone", 1, "a", `phase: Failed, conditions: [`+busy+`]`)
	add("NdbBackup", "good", 2, "a", `phase: Succeeded, conditions: [`+ready+`]`)
	add("NdbBackup", "running", 3, "a", `phase: Running, nodes: [{phase: Succeeded}, {phase: Running}], conditions: [`+busy+`]`)
	add("NdbRestore", "failed", 1, "a", `phase: Failed, conditions: [`+busy+`]`)

	lists := map[schema.GroupVersionResource]string{}
	for resource, list := range map[string]string{"ndbs": "NdbList", "ndbbackups": "NdbBackupList", "ndbrestores": "NdbRestoreList"} {
		lists[ndb.GroupVersion.WithResource(resource)] = list
	}
	found, err := listNDB(t.Context(), fake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), lists, objects...), "db")
	var got []string
	for _, d := range found {
		got = append(got, fmt.Sprintf("%s %d/%d failing=%t %s", d.Name, d.NodesUp, d.Nodes, d.Failing, d.Message))
	}
	want := []string{
		"a-settled 7/7 failing=false ", "b-new 0/0 failing=false why", "c-rolling 3/4 failing=false why", "d-lost 0/0 failing=true why",
		"e-stalled 0/0 failing=true why", "f-replica 0/0 failing=true replication has stopped: denied", "g-degraded 0/0 failing=true why",
		"running 1/2 failing=false why", "good 0/0 failing=false ", "failed 0/0 failing=true why",
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("got %v, and (-want +got):\n%s", err, diff)
	}
}
