package databases

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

const (
	clusterSpec = `
spec:
  cassandra:
    clusterName: Orders
    version: 4.1.10
    racks: [{name: a}, {name: b}]
    storageConfig: {cassandraDataVolumeClaimSpec: {storageClassName: fast, resources: {requests: {storage: 10Gi}}}}
    datacenters: [{name: dc1, size: 4}, {name: cold, size: 2, stopped: true}]`
	datacenterSpec = `
spec:
  clusterName: Orders
  serverType: cassandra
  serverVersion: 4.1.10
  size: 3
  storageConfig: {cassandraDataVolumeClaimSpec: {resources: {requests: {storage: 10Gi}}}}`
)

func size(storage string) string {
	return "storageConfig: {cassandraDataVolumeClaimSpec: {resources: {requests: {storage: " + storage + "}}}}"
}

// edits makes each in a dry run. An empty reason says that it is allowed.
func (s space) edits(reference, within string, reasons map[string]string) {
	s.Helper()
	for edit, reason := range reasons {
		err := shared.Client.Patch(s.Context(), s.object(reference), s.mergePatch(strings.Replace(within, "…", edit, 1)), client.DryRunAll)
		if reason == "" && err != nil || reason != "" && (err == nil || !strings.Contains(err.Error(), reason)) {
			s.Errorf("%s: got %v, want %q", edit, err, reason)
		}
	}
}

func TestUnsafeEditsOfAClusterAreRefusedAtApply(t *testing.T) {
	s := newSpace(t)
	s.create("K8ssandraCluster/orders", clusterSpec)
	s.await("CassandraDatacenter/dc1", readiness, "^Starting")
	s.check(shared.Client.Status().Patch(t.Context(), s.object("CassandraDatacenter/dc1"), s.mergePatch(`status: {serverVersion: 4.1.10, storage: 10Gi}`)))
	s.await("K8ssandraCluster/orders", "{.status.datacenters[0].storage}", "10Gi")

	const cold = "{name: cold, size: 2, stopped: true}"
	s.edits("K8ssandraCluster/orders", "spec: {cassandra: {…}}", map[string]string{
		"clusterName: orders":                      "cannot change",
		"clusterName: null":                        "cannot change",
		"version: 4.0.17":                          "older one cannot read",
		"version: 4.1.9":                           "",
		"version: 5.0.9":                           "",
		"version: '5.0'":                           "written in full",
		"version: 3.11.17":                         "supported versions",
		"auth: {enabled: false}":                   "auth.enabled cannot change",
		"auth: {enabled: true}":                    "",
		"tls: {nodes: true}":                       "tls.nodes cannot change",
		"tls: {clients: true}":                     "",
		size("9Gi"):                                "cannot shrink",
		size("1Ti"):                                "",
		size("lots"):                               "storage",
		"storageConfig: null":                      "cannot shrink",
		"racks: [{name: a}]":                       "renamed or removed",
		"racks: [{name: a}, {name: B}]":            "renamed or removed",
		"racks: [{name: b}, {name: a}]":            "",
		"racks: [{name: a}, {name: b}, {name: c}]": "every rack needs a node",

		"config: {jvmOptions: {heapSize: 8 GB}}":                                    "heapSize",
		"config: {jvmOptions: {heapSize: 512m}}":                                    "",
		"storageConfig: {cassandraDataVolumeClaimSpec: {storageClassName: slow}}":   "only the size",
		"datacenters: [{name: DC1, size: 4}, " + cold + "]":                         "cannot be renamed",
		"datacenters: [{name: dc1, size: 4}]":                                       "resume it first",
		"datacenters: [" + cold + "]":                                               "",
		"datacenters: []":                                                           "at least 1",
		"datacenters: [{name: dc1, size: 0}, " + cold + "]":                         "size",
		"datacenters: [{name: dc1, size: 4, " + size("1Gi") + "}, " + cold + "]":    "cannot shrink",
		"datacenters: [{name: dc1, size: 4}, {name: ' x', size: 2}, " + cold + "]":  "no space at either end",
		"datacenters: [{name: dc1, size: 4}, {name: 'x y', size: 2}, " + cold + "]": "",
	})
	s.edits("K8ssandraCluster/orders", "spec: {…}", map[string]string{
		"stargate: {}": "",
		"stargate: {}, cassandra: {version: 5.0.9}":                                    "Stargate does not work with Cassandra 5",
		"stargate: {enabled: false}, cassandra: {version: 5.0.9}":                      "",
		"reaper: {}, cassandra: {tls: {clients: true}}":                                "Reaper is not supported together",
		"medusa: {storageProperties: {storageProvider: s3_compatible, bucketName: b}}": "host goes with",
	})

	// The version that it got by default counts as well.
	s.create("K8ssandraCluster/new", `spec: {cassandra: {datacenters: [{name: dc1, size: 1}]}}`)
	s.await("K8ssandraCluster/new", "{.status.version}", `^5\.0\.`)
	s.edits("K8ssandraCluster/new", "spec: {…}", map[string]string{"stargate: {enabled: true}": "Stargate does not work with Cassandra 5"})
}

func TestTheRackThatAClusterGetsByDefaultCannotBeRenamed(t *testing.T) {
	s := newSpace(t)
	s.create("K8ssandraCluster/a", `spec: {cassandra: {datacenters: [{name: dc1, size: 1}]}}`)
	s.edits("K8ssandraCluster/a", "spec: {cassandra: {…}}", map[string]string{
		"racks: [{name: a}]": "one named default", "datacenters: [{name: dc1, size: 1, racks: [{name: a}]}]": "one named default",
		"racks: [{name: default}, {name: b}], datacenters: [{name: dc1, size: 2}]":      "",
		"datacenters: [{name: dc1, size: 1}, {name: dc2, size: 1, racks: [{name: a}]}]": "",
	})
}

func TestUnsafeEditsAndForeignFieldsOfADatacenterAreRefusedAtApply(t *testing.T) {
	s := newSpace(t)
	s.create("CassandraDatacenter/dc1", datacenterSpec)
	// While no node has run, a mistake can be taken back.
	s.edits("CassandraDatacenter/dc1", "spec: {…}", map[string]string{"serverVersion: 4.0.17": "", size("1Gi"): ""})
	s.check(shared.Client.Status().Patch(t.Context(), s.object("CassandraDatacenter/dc1"), s.mergePatch(`status: {serverVersion: 4.1.10, storage: 10Gi}`)))
	s.edits("CassandraDatacenter/dc1", "spec: {…}", map[string]string{
		"serverVersion: 4.0.17":                        "older one cannot read",
		size("1Gi"):                                    "cannot shrink",
		"clusterName: Other":                           "cannot change",
		"datacenterName: other":                        "cannot change",
		"serverType: dse":                              "only Apache Cassandra",
		"racks: [{name: a}]":                           "in the rack named default",
		"racks: [{name: default}]":                     "",
		"racks: [{name: default}, {name: b}]":          "raise size too",
		"racks: [{name: default}, {name: b}], size: 6": "",
		"stopped: true, decommission: true":            "resume it first",
		"networking: {hostNetwork: true}":              "spec.networking: Invalid value",
		"managementApiAuth: {insecure: {}}":            "Bitflow does not carry out this field",
		"canaryUpgrade: true":                          "spec.canaryUpgrade",
		"canaryUpgrade: false":                         "",
		"replaceNodes: [pod-0]":                        "spec.replaceNodes[0]",
		"configSecret: mine":                           "spec.configSecret",
	})
}

// The design of K8ssandra's operator is among the public data.
func TestTheExamplesOfTheDesignApplyAsTheyAre(t *testing.T) {
	design, err := os.ReadFile("../../../shared/background/k8ssandra-operator.md")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip(err)
	}
	examples := regexp.MustCompile("(?s)```\n(apiVersion: k8ssandra.io/v1alpha1\nkind: K8ssandraCluster\n.*?)```").FindAllSubmatch(design, -1)
	if err != nil || len(examples) != 3 {
		t.Fatalf("found %d examples: %v", len(examples), err)
	}
	for i, example := range examples {
		t.Run(strconv.Itoa(i+1), func(t *testing.T) {
			s := newSpace(t)
			object := s.object("K8ssandraCluster/")
			s.check(yaml.Unmarshal(example[1], object))
			object.SetNamespace(s.namespace)
			s.check(shared.Client.Create(t.Context(), object, client.FieldValidation("Strict")))
			s.await("StatefulSet/"+object.GetName()+"-dc1-default-sts", "{.spec.replicas} {.spec.template.spec.containers[0].image}", `^3 cassandra:4\.`)
			s.await("K8ssandraCluster/"+object.GetName(), "{.status.datacenters[0].stargate.conditions[0].message}", "waiting for CassandraDatacenter dc1")
		})
	}
}

func TestWhatMigrateMakesIsAccepted(t *testing.T) {
	files, err := filepath.Glob("../../tools/bitflowctl/internal/migrate/testdata/cassandra/*.migrated")
	if err != nil || len(files) != 3 {
		t.Fatalf("found %v: %v", files, err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			s := newSpace(t)
			text, err := os.ReadFile(file)
			s.check(err)
			object := s.object("K8ssandraCluster/")
			s.check(yaml.Unmarshal(text[bytes.LastIndex(text, []byte("---\n")):], object))
			object.SetNamespace(s.namespace)
			s.check(shared.Client.Create(t.Context(), object, client.FieldValidation("Strict")))
			s.await("K8ssandraCluster/"+object.GetName(), readiness, "^(Starting|BadSecret): datacenter .*(waiting for|no Secret admin-login)")
		})
	}
}
