//go:build e2e && linux

package cassandra

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/libs/operator/podhealth"
)

// cluster is a K8ssandraCluster.
type cluster struct {
	name string
	// prefix starts the names of its objects.
	prefix string
	plain  bool
}

func (c cluster) String() string { return "k8ssandracluster/" + c.name }

// create applies testdata/cluster.yaml, after making these replacements in it.
func create(t testing.TB, name string, replacements ...string) cluster {
	t.Helper()
	manifest, err := os.ReadFile("testdata/cluster.yaml")
	check(t, err)
	suite.Apply(t, "%s", strings.NewReplacer(append(replacements, "NAME", name)...).Replace(string(manifest)))
	return cluster{name: name, prefix: name + "pod-ipcluster"}
}

// remove frees the node's memory for the next test.
func (c cluster) remove(t testing.TB) { suite.Remove(t, c.String()) }

// edit changes the spec with a JSON merge patch.
func (c cluster) edit(t testing.TB, spec string) {
	t.Helper()
	suite.Edit(t, c.String(), spec)
}

func (c cluster) pod(ordinal int) string { return fmt.Sprint(c.prefix, "-dc1-default-sts-", ordinal) }

func (c cluster) selector() string {
	return "bitflow.com/cassandra=database,cassandra.datastax.com/cluster=" + c.prefix
}

func (c cluster) pods(t testing.TB) []corev1.Pod {
	t.Helper()
	pods, err := suite.Client.CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{LabelSelector: c.selector()})
	check(t, err)
	return pods.Items
}

// lives changes whenever a pod or its container restarts.
func (c cluster) lives(t testing.TB) string {
	t.Helper()
	return suite.Field(t, "pods", `{range .items[*]}{.metadata.uid}/{.status.containerStatuses[0].restartCount} {end}`, "--selector", c.selector())
}

func (c cluster) nodetool(t testing.TB, args ...string) string {
	t.Helper()
	return suite.Kubectl(t, append([]string{"exec", c.pod(0), "--", "/opt/bitflow/bitflow-cassandra-agent", "nodetool"}, args...)...)
}

// driver is set up as an application's would be: it retries on the other nodes, and stays in one datacenter.
func (c cluster) driver(t testing.TB, datacenter string) *gocql.ClusterConfig {
	t.Helper()
	config := gocql.NewCluster()
	for _, pod := range c.pods(t) {
		if podhealth.Ready(&pod) && pod.Labels["cassandra.datastax.com/datacenter"] == datacenter {
			config.Hosts = append(config.Hosts, pod.Status.PodIP)
		}
	}
	config.Authenticator = gocql.PasswordAuthenticator{Username: suite.Secret(t, c.prefix+"-superuser", "username"), Password: suite.Secret(t, c.prefix+"-superuser", "password")}
	config.Consistency, config.DefaultIdempotence, config.RetryPolicy = gocql.Quorum, true, &gocql.SimpleRetryPolicy{NumRetries: 3}
	config.Timeout, config.ConnectTimeout, config.ReconnectInterval = 20*time.Second, 20*time.Second, 2*time.Second
	config.HostFilter = gocql.DataCenterHostFilter(datacenter)
	if !c.plain {
		trusted := x509.NewCertPool()
		trusted.AppendCertsFromPEM([]byte(suite.Secret(t, c.prefix+"-operator", "ca.crt")))
		config.SslOpts = &gocql.SslOptions{Config: &tls.Config{RootCAs: trusted, ServerName: c.prefix + "-dc1-service." + namespace + ".svc"}, EnableHostVerification: true}
	}
	return config
}

func connect(t testing.TB, config *gocql.ClusterConfig) *gocql.Session {
	t.Helper()
	session, err := config.CreateSession()
	check(t, err)
	t.Cleanup(session.Close)
	return session
}

func (c cluster) session(t testing.TB) *gocql.Session { return connect(t, c.driver(t, "dc1")) }

func execute(t testing.TB, session *gocql.Session, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		check(t, session.Query(statement).Exec())
	}
}

// rows is the content of the table app.rows.
type rows map[int64]string

func readRows(t testing.TB, session *gocql.Session, consistency gocql.Consistency) rows {
	t.Helper()
	found, id, value := rows{}, int64(0), ""
	all := session.Query("SELECT id, value FROM app.rows").Consistency(consistency).Iter()
	for all.Scan(&id, &value) {
		found[id] = value
	}
	check(t, all.Close())
	return found
}

func (want rows) mustBeIn(t testing.TB, session *gocql.Session, consistency gocql.Consistency) {
	t.Helper()
	if got := readRows(t, session, consistency); !maps.Equal(got, want) || len(want) == 0 {
		t.Fatalf("at %v the table has %d rows that are not the %d that were acknowledged", consistency, len(got), len(want))
	}
}
