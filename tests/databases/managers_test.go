package databases

import (
	"strings"
	"testing"
)

func TestNamesWithCapitalsAndSpacesGiveObjects(t *testing.T) {
	s := newSpace(t)
	long := strings.Repeat("Long ", 19) + "Name"
	s.create("K8ssandraCluster/a", `spec: {cassandra: {clusterName: My Cluster, datacenters: [{name: EU_West 1, size: 3, racks: [{name: Rack B}, {name: Rack A}]}]}}`)
	s.create("K8ssandraCluster/b", `spec: {reaper: {}, cassandra: {clusterName: `+long+`, datacenters: [{name: "1 `+long[:89]+`", size: 1}]}}`)
	s.await("StatefulSet/mycluster-eu-west1-racka-sts", `{.spec.replicas} {.spec.template.metadata.annotations.bitflow\.com/config}`,
		`^2 {"cluster":"My Cluster","datacenter":"EU_West 1","rack":"Rack A"`)
	s.await("StatefulSet/mycluster-eu-west1-rackb-sts", "{.status.replicas}", "^1$")
	s.await("Service/mycluster-seed-service", "{.spec.clusterIP}", "None")
	s.await("K8ssandraCluster/b", readiness, `^Starting: datacenter 1 Long.*-0: .*no nodes available`)
}

func TestClustersOfOneNamespaceStayApart(t *testing.T) {
	s := newSpace(t)
	const spec = `spec: {cassandra: {clusterName: NAME, datacenters: [{name: dc1, size: 1}]}}`
	s.create("K8ssandraCluster/a", strings.Replace(spec, "NAME", "one", 1))
	s.await("CassandraDatacenter/dc1", "{.spec.clusterName}", "^one$")
	s.create("K8ssandraCluster/b", strings.Replace(spec, "NAME", "two", 1))
	s.await("CassandraDatacenter/two-dc1", "{.spec.datacenterName}", "^dc1$")
	s.create("K8ssandraCluster/c", strings.Replace(spec, "NAME", "O n e", 1))
	s.await("K8ssandraCluster/c", readiness, "^NameTaken: its nodes would join those of K8ssandraCluster a")
	s.create("CassandraDatacenter/twin", strings.Replace(datacenterSpec, "Orders", "one\n  datacenterName: DC1", 1))
	s.await("CassandraDatacenter/twin", readiness, "^NameTaken")
}

func TestADatacenterOverridesTheClusterAndADirectEditIsPutBack(t *testing.T) {
	s := newSpace(t)
	s.create("K8ssandraCluster/a", `
spec:
  stargate: {replicas: 2}
  cassandra:
    config: {cassandraYaml: {concurrent_reads: 8, concurrent_writes: 8}, jvmOptions: {heapSize: 1G}}
    datacenters:
      - {name: dc1, size: 1}
      - {name: dc2, size: 1, config: {cassandraYaml: {concurrent_reads: 64}}, stargate: {enabled: false}, reaper: {}}`)
	const config = "{.spec.config.cassandra-yaml} {.spec.config.jvm-server-options.max_heap_size}"
	s.await("CassandraDatacenter/dc1", config, `^{"concurrent_reads":8,"concurrent_writes":8} 1G$`)
	s.await("CassandraDatacenter/dc2", config, `^{"concurrent_reads":64,"concurrent_writes":8} 1G$`)
	s.await("Stargate/a-dc1-stargate", "{.spec.replicas}", "^2$")
	s.await("Reaper/a-dc2-reaper", readiness, "waiting for CassandraDatacenter dc2")
	s.await("Stargate/a-dc2-stargate", "", "not found")

	s.patch("CassandraDatacenter/dc1", `spec: {size: 5, stopped: true, config: {cassandra-yaml: {extra: 1}}}`)
	s.await("CassandraDatacenter/dc1", "{.spec.size} {.spec.stopped} "+config, `^1  {"concurrent_reads":8,"concurrent_writes":8} 1G$`)
	s.patch("StatefulSet/a-dc1-default-sts", `spec: {replicas: 4}`)
	s.await("StatefulSet/a-dc1-default-sts", "{.spec.replicas}", "^1$")

	s.patch("K8ssandraCluster/a", `spec: {cassandra: {datacenters: [{name: dc1, size: 1}]}}`)
	s.await("CassandraDatacenter/dc2", "{.spec.decommission}", "^true$")
	s.await("Reaper/a-dc2-reaper", "", "not found")
	s.patch("K8ssandraCluster/a", `spec: {cassandra: {datacenters: [{name: dc1, size: 1}, {name: dc2, size: 1}]}}`)
	s.await("CassandraDatacenter/dc2", "{.spec.size} {.spec.decommission}", "^1 $")
}

func TestASpecThatCannotBeUsedLeavesThePodsAlone(t *testing.T) {
	s := newSpace(t)
	s.create("CassandraDatacenter/dc1", datacenterSpec)
	const set, fingerprint = "StatefulSet/orders-dc1-default-sts", `{.spec.template.metadata.annotations.bitflow\.com/fingerprint}`
	before := s.await(set, fingerprint, "^[0-9a-f]{24}$")
	for edit, want := range map[string]string{
		`config: {cassandra-yaml: {listen_address: x}}`:                                         "Invalid: the setting listen_address",
		`config: {jvm-server-options: {max_heap_size: 512}}`:                                    "Invalid: a heap of 512 bytes",
		`config: {jvm-server-options: {max_heap_size: 2G}}, resources: {limits: {memory: 2Gi}}`: "Invalid: a heap of 2048 MiB does not fit",
		`podTemplateSpec: {spec: {priorityClas: high}}`:                                         `Invalid: podTemplateSpec: unknown field "spec.priorityClas"`,
		`superuserSecretName: missing`:                                                          "BadSecret: there is no Secret missing",
	} {
		s.patch("CassandraDatacenter/dc1", "spec: {"+edit+"}")
		s.await("CassandraDatacenter/dc1", readiness, "^"+want)
		s.await(set, fingerprint, before)
		s.patch("CassandraDatacenter/dc1", "spec: {config: null, resources: null, podTemplateSpec: null, superuserSecretName: null}")
	}
	s.create("Secret/echoed", `stringData: {username: admin, password: "hunter2\n"}`)
	s.patch("CassandraDatacenter/dc1", "spec: {superuserSecretName: echoed}")
	s.await("CassandraDatacenter/dc1", readiness, "^BadSecret: the password in Secret echoed ends with a line break, as echo without -n adds$")
}

func TestGeneratedSecretsOutliveTheirCluster(t *testing.T) {
	s := newSpace(t)
	s.create("CassandraDatacenter/dc1", datacenterSpec)
	password := s.await("Secret/orders-superuser", "{.data.password}", "^[A-Za-z0-9+/=]{30,}$")
	s.await("StatefulSet/orders-dc1-default-sts", "{.spec.persistentVolumeClaimRetentionPolicy.whenDeleted}", "^Retain$")
	s.check(shared.Client.Delete(t.Context(), s.object("CassandraDatacenter/dc1")))
	s.await("StatefulSet/orders-dc1-default-sts", "", "not found")
	s.create("CassandraDatacenter/dc1", datacenterSpec)
	s.await("CassandraDatacenter/dc1", readiness, "^Starting")
	if now := s.await("Secret/orders-superuser", "{.data.password}", "."); now != password {
		t.Error("the password was made anew")
	}
}

func TestAnotherOperatorsStatefulSetIsLeftAlone(t *testing.T) {
	s := newSpace(t)
	s.create("StatefulSet/orders-dc1-default-sts", `
spec:
  replicas: 0
  selector: {matchLabels: {cassandra.datastax.com/rack: default}}
  template: {metadata: {labels: {cassandra.datastax.com/rack: default}}, spec: {containers: [{name: cassandra, image: theirs}]}}`)
	s.create("CassandraDatacenter/dc1", datacenterSpec)
	s.awaitEvent("OtherOperator")
	s.await("CassandraDatacenter/dc1", "{.status}", "^$")
	s.await("Service/orders-dc1-service", "", "not found")
}

func TestABackupThatCannotEndFailsAtItsDeadlineAndIsNotRestored(t *testing.T) {
	s := newSpace(t)
	s.create("K8ssandraCluster/a", `spec: {cassandra: {datacenters: [{name: dc1, size: 1}]}, medusa: {storageProperties: {storageProvider: s3, bucketName: b}}}`)
	s.await("CassandraDatacenter/dc1", readiness, "^Starting")
	s.create("CassandraBackup/stuck", `spec: {cassandraDatacenter: dc1, timeoutSeconds: 1}`)
	s.await("CassandraBackup/stuck", "{.status.phase} "+readiness, "^Failed Failed: its time was up while waiting for CassandraDatacenter dc1")
	s.create("CassandraRestore/r", `spec: {backup: stuck, inPlace: true, cassandraDatacenter: {name: dc1}}`)
	s.await("CassandraRestore/r", readiness, "^Failed: CassandraBackup stuck is Failed")
	s.create("CassandraRestore/other", `spec: {backup: stuck, inPlace: true, cassandraDatacenter: {name: dc1, clusterName: b}}`)
	s.await("CassandraRestore/other", readiness, `^Failed: CassandraDatacenter dc1 is in cluster "a"`)

	s.patch("K8ssandraCluster/a", `spec: {medusa: {schedule: "0 3 * *"}, monitoring: {prometheus: {enabled: true}, grafana: {enabled: true}}}`)
	s.await("K8ssandraCluster/a", "{.status.warnings}", "no ServiceMonitor is made.*spec.medusa.schedule: expected exactly 5 fields")
	s.await("ConfigMap/a-cassandra", "{.metadata.labels.grafana_dashboard}", "^1$")
	s.patch("K8ssandraCluster/a", `spec: {monitoring: null}`)
	s.await("ConfigMap/a-cassandra", "", "not found")
}

func TestAStatefulSetIsReplacedOnceForALargerVolumeAndKeepsItsPods(t *testing.T) {
	s := newSpace(t)
	// No claim of this class is bound, and so none has to grow.
	s.create("CassandraDatacenter/dc1", strings.Replace(datacenterSpec, "{resources", "{storageClassName: none, resources", 1))
	const set, pod = "StatefulSet/orders-dc1-default-sts", "Pod/orders-dc1-default-sts-0"
	uid := s.await(pod, "{.metadata.uid}", "^[-0-9a-f]{36}$")
	s.patch("CassandraDatacenter/dc1", "spec: {"+size("20Gi")+"}")
	replaced := s.await(set, "{.metadata.uid} {.spec.volumeClaimTemplates[0].spec.resources.requests.storage}", " 20Gi$")
	s.await(pod, "{.metadata.uid} {.metadata.ownerReferences[0].uid} 20Gi", "^"+uid+" "+replaced)
}

func TestAClassThatCannotGrowIsReportedAndTheSizeCanBeTakenBack(t *testing.T) {
	s := newSpace(t)
	s.create("CassandraDatacenter/dc1", datacenterSpec)
	s.await("CassandraDatacenter/dc1", "{.status.storage}", "^10Gi$")
	s.patch("CassandraDatacenter/dc1", "spec: {"+size("20Gi")+"}")
	s.await("CassandraDatacenter/dc1", readiness, "^Refused: claim server-data-orders-dc1-default-sts-. cannot grow")
	s.patch("CassandraDatacenter/dc1", "spec: {"+size("10Gi")+"}")
	s.await("CassandraDatacenter/dc1", readiness, "^Starting")
}
