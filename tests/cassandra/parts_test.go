//go:build e2e && linux

package cassandra

import (
	"fmt"
	"strings"
	"testing"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"

	"bitflow.com/bitflow/tests/dbsuite"
)

// This cluster has every part. Stargate gives it Cassandra 4.1, on Java 11. Reaper and Stargate are stand-ins.
const everything = `
apiVersion: k8ssandra.io/v1alpha1
kind: K8ssandraCluster
metadata: {name: test}
spec:
  cassandra:
    clusterName: test
    auth: {enabled: true}
    datacenters: [{name: dc1, size: 3}]
    config:
      jvmOptions: {heapSize: %s, additionalOptions: [-XX:TieredStopAtLevel=1, -Dcassandra.ring_delay_ms=5000]}
  reaper:
    serverConfig:
      jmxUserSecretName: my-jmx
      cassandraBackend: {replication: {networkTopology: {dc1: 5}}}
  stargate: {enabled: true, replicas: 2}
  medusa: {enabled: true}
`

func TestAClusterWithEveryPart(t *testing.T) {
	suite.Long(t)
	suite.NeedImages(t, "4.1.10")
	for _, image := range []string{"thelastpickle/cassandra-reaper:4.0.0", "stargateio/stargate-4_0:v1.0.77"} {
		check(t, suite.Bed.Tag(t.Context(), "bitflow.test/standin:e2e", "docker.io/"+image))
	}
	c := cluster{name: "test", prefix: "test", plain: true}
	suite.Apply(t, `{apiVersion: v1, kind: Secret, metadata: {name: my-jmx}, stringData: {username: repairer, password: "se=cr#et"}}`)
	suite.Apply(t, everything, "384M")
	t.Cleanup(func() { c.remove(t) })
	suite.SaveOnFailure(t)

	// The Services come at once, and all else waits for the datacenter.
	suite.Await(t, c.String(), "is joining the ring")
	if made := suite.Kubectl(t, "get", "services,servicemonitors,jobs,deployments", "--selector=bitflow.com/cassandra in (reaper, stargate)", "--output=name"); made !=
		"service/test-dc1-reaper-service\nservice/test-dc1-stargate-service\nservicemonitor.monitoring.coreos.com/test-dc1-stargate\n" {
		t.Errorf("before the datacenter is Ready, there are:\n%s", made)
	}
	suite.AwaitReady(t, c.String())
	suite.Kubectl(t, "wait", "--for=condition=Ready", c.String(), "cassdc/dc1", "reaper/test-dc1-reaper", "stargate/test-dc1-stargate", "--timeout=10s")

	at := func(object, path string, more ...string) time.Time {
		moment, err := time.Parse(time.RFC3339, suite.Field(t, object, path, more...))
		check(t, err)
		return moment
	}
	const created, job = "{.metadata.creationTimestamp}", "--selector=bitflow.com/cassandra=reaper"
	initialized := at("cassdc/dc1", `{.status.conditions[?(@.type=="Initialized")].lastTransitionTime}`)
	if at("jobs", "{.items[0].metadata.creationTimestamp}", job).Before(initialized) || at("deployment/test-dc1-stargate", created).Before(initialized) ||
		at("deployment/test-dc1-reaper", created).Before(at("jobs", "{.items[0].status.completionTime}", job)) {
		t.Error("the order is not: the datacenter, then Stargate and Reaper's Job, then Reaper")
	}
	const ready = `.conditions[?(@.type=="Ready")].status}`
	if got := suite.Field(t, c.String(), "{.status.version} {.status.datacenters[0].nodesUp} {.status.datacenters[0].cassandra"+ready+
		" {.status.datacenters[0].reaper"+ready+" {.status.datacenters[0].stargate"+ready); got != "4.1.10 3 True True True" {
		t.Errorf("the status is %q", got)
	}
	if warnings := suite.Field(t, c.String(), "{.status.warnings}"); !strings.Contains(warnings, "gets 3 replicas in datacenter dc1, and not 5") || !strings.Contains(warnings, "no storageProperties") {
		t.Errorf("the warnings are %s", warnings)
	}
	if log := suite.Kubectl(t, "logs", "deployment/test-dc1-reaper"); strings.Count(log, "registered test-dc1-service") != 1 {
		t.Errorf("Reaper's log is:\n%s", log)
	}
	session := c.session(t)
	execute(t, session, `SELECT auth_token, username, created_timestamp FROM data_endpoint_auth."token"`,
		`CREATE KEYSPACE app WITH replication = {'class': 'NetworkTopologyStrategy', 'dc1': 3}`, `CREATE TABLE app.rows (id bigint PRIMARY KEY, value text)`)

	// Real JMX, from another pod, as Reaper would use it. The kubelet takes up to a minute to deliver the Secret.
	remote := func(password string) (string, error) {
		return suite.TryKubectl(t.Context(), "", "exec", c.pod(0), "--", "java", "-XX:TieredStopAtLevel=1", "-classpath", "/opt/cassandra/lib/*",
			"--add-opens=java.base/jdk.internal.ref=ALL-UNNAMED", "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED", "org.apache.cassandra.tools.NodeTool",
			"--host", suite.Field(t, "pod/"+c.pod(1), "{.status.podIP}"), "--username=repairer", "--password", password, "version")
	}
	suite.Eventually(t, func() error {
		if printed, err := remote("se=cr#et"); !strings.Contains(printed, "ReleaseVersion: 4.1.10") {
			return fmt.Errorf("nodetool printed %q: %w", printed, err)
		}
		return nil
	})
	if printed, err := remote("wrong"); err == nil {
		t.Errorf("JMX takes a wrong password: %s", printed)
	}

	c.whileServing(t, rows{}, gocql.Quorum, func() {
		suite.Apply(t, everything, "448M")
		suite.Await(t, c.String(), "Updating: ")
		suite.Kubectl(t, "wait", "--for=condition=Ready", c.String(), "--timeout="+suite.Patience.String())
	})
	if heap := dbsuite.Metric(t, c.pods(t)[0].Status.PodIP, "cassandra_heap_max_bytes"); heap != 448<<20 {
		t.Errorf("the heap has %.0f bytes", heap)
	}

	lives := c.lives(t)
	c.edit(t, `{"reaper": null, "stargate": null}`)
	suite.Kubectl(t, "wait", "--for=delete", "deployment/test-dc1-reaper", "deployment/test-dc1-stargate", "--timeout=1m")
	suite.AwaitReady(t, c.String())
	if version := suite.Field(t, "cassdc/dc1", "{.spec.serverVersion}"); c.lives(t) != lives || version != "4.1.10" {
		t.Errorf("without its add-ons, the cluster has restarted, or gone to version %s", version)
	}

	// The data and the passwords outlive the resource.
	c.remove(t)
	suite.Apply(t, `{apiVersion: k8ssandra.io/v1alpha1, kind: K8ssandraCluster, metadata: {name: test}, spec: {cassandra: {version: 4.1.10, datacenters: [{name: dc1, size: 3}]}}}`)
	suite.AwaitReady(t, c.String())
	if len(readRows(t, c.session(t), gocql.All)) == 0 {
		t.Error("the rows are gone")
	}
}
