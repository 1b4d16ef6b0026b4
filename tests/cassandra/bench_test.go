//go:build e2e && linux

package cassandra

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"
	"golang.org/x/sync/errgroup"

	"bitflow.com/bitflow/tests/dbsuite"
	"bitflow.com/bitflow/tools/localcluster/testbed"
)

// BenchmarkCassandra measures each figure beside its baseline. docs/cassandra-testing.md has the method.
func BenchmarkCassandra(b *testing.B) {
	suite.NeedImages(b, "5.0.9")
	c := cluster{name: "demo", prefix: "demo", plain: true}
	began := time.Now()
	suite.Kubectl(b, "apply", "--filename=../../examples/cassandra.yaml")
	suite.Kubectl(b, "wait", "--for=condition=Ready", c.String(), "--timeout="+suite.Patience.String())
	ours := time.Since(began)
	command := javaCommandOfANode(b)

	sinkRatio := sinkAgainstDriver(b, c)
	var agent float64
	for _, pod := range c.pods(b) {
		agent = max(agent, dbsuite.Metric(b, pod.Status.PodIP, "cassandra_agent_process_resident_memory_bytes"))
	}
	c.remove(b)
	byHand := startByHand(b, command)

	b.Logf("three nodes are Ready in %.0f s, and by hand in %.0f s", ours.Seconds(), byHand.Seconds())
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.Seconds()/byHand.Seconds(), "start/by-hand")
	b.ReportMetric(sinkRatio, "sink/driver")
	b.ReportMetric(agent/(1<<20), "agent-MiB")
}

// javaCommandOfANode returns those of a running node's options that do not tie it to its pod.
func javaCommandOfANode(b *testing.B) []string {
	commands := slices.Collect(maps.Values(dbsuite.Processes("java")))
	if len(commands) == 0 {
		b.Fatal("no node runs")
	}
	return slices.DeleteFunc(commands[0], func(option string) bool {
		return !strings.HasPrefix(option, "--add-opens") && !strings.HasPrefix(option, "-X") && !strings.HasPrefix(option, "-Dio.netty")
	})
}

const settingsByHand = `{cluster_name: demo, partitioner: org.apache.cassandra.dht.Murmur3Partitioner, commitlog_sync: periodic, commitlog_sync_period: 10s,
endpoint_snitch: SimpleSnitch, num_tokens: 16, allocate_tokens_for_local_replication_factor: 3, authenticator: PasswordAuthenticator, authorizer: CassandraAuthorizer,
seed_provider: [{class_name: org.apache.cassandra.locator.SimpleSeedProvider, parameters: [{seeds: 127.0.0.11}]}], listen_address: %s, rpc_address: %[1]s}`

// startByHand starts each node as a plain process, the moment that the one before it takes connections.
func startByHand(b *testing.B, options []string) time.Duration {
	java, jars, err := testbed.CassandraHome(b.Context(), "5.0.9")
	check(b, err)
	jamm, _ := filepath.Glob(jars + "/jamm-*.jar")
	began := time.Now()
	for _, address := range []string{"127.0.0.11", "127.0.0.12", "127.0.0.13"} {
		dir := b.TempDir()
		check(b, os.WriteFile(dir+"/cassandra.yaml", fmt.Appendf(nil, settingsByHand, address), 0o600))
		check(b, os.WriteFile(dir+"/logback.xml", []byte(`<configuration><root level="INFO"/></configuration>`), 0o600))
		node := exec.CommandContext(b.Context(), java+"/bin/java", append(slices.Clone(options), "-javaagent:"+jamm[0], "-classpath", dir+":"+jars+"/*",
			"-Dcassandra-foreground=yes", "-Dcassandra.storagedir="+dir, "org.apache.cassandra.service.CassandraDaemon")...)
		check(b, node.Start())
		b.Cleanup(func() { _ = node.Wait() }) // the end of the benchmark's context has killed it
		suite.Eventually(b, func() error {
			connection, err := net.Dial("tcp", address+":9042")
			if err != nil {
				return err
			}
			return connection.Close()
		})
	}
	return time.Since(began)
}

const (
	benchSamples = 1000
	benchMetrics = 40
)

// sinkAgainstDriver returns the median ratio of their rates. They take turns, and the first rounds only warm Cassandra up.
func sinkAgainstDriver(b *testing.B, c cluster) float64 {
	const warmUp, rounds = 2, 5
	execute(b, c.session(b), `CREATE KEYSPACE bench WITH replication = {'class': 'NetworkTopologyStrategy', 'dc1': 3}`)
	config := c.driver(b, "dc1")
	login := config.Authenticator.(gocql.PasswordAuthenticator)
	var ratios []float64
	for round := range warmUp + rounds {
		start := time.Unix(int64(1e9+round*benchSamples), 0).UTC()
		samples := bytes.NewBufferString("time,tags")
		for column := range benchMetrics {
			fmt.Fprint(samples, ",metric", column)
		}
		for i := range benchSamples {
			fmt.Fprint(samples, "\n", start.Add(time.Duration(i)*time.Second).Format(time.DateTime), ",host=a", strings.Repeat(",1.5", benchMetrics))
		}
		var sinkTook, driverTook time.Duration
		turns := []func(){func() {
			sink := exec.CommandContext(b.Context(), testbed.Program("bitflow-step"), "sink", "--in", "-", "--out", "cassandra://"+config.Hosts[0]+"/bench")
			sink.Stdin, sink.Env = samples, []string{"CASSANDRA_USERNAME=" + login.Username, "CASSANDRA_PASSWORD=" + login.Password}
			began := time.Now()
			if printed, err := sink.CombinedOutput(); err != nil {
				b.Fatalf("the sink: %v\n%s", err, printed)
			}
			sinkTook = time.Since(began)
		}, func() {
			began := time.Now()
			check(b, insertWithTheDriver(b.Context(), *config, start))
			driverTook = time.Since(began)
		}}
		turns[round%2]()
		turns[1-round%2]()
		if round >= warmUp {
			ratios = append(ratios, driverTook.Seconds()/sinkTook.Seconds())
			b.Logf("the sink writes %.0f rows a second, and the driver %.0f", benchSamples*benchMetrics/sinkTook.Seconds(), benchSamples*benchMetrics/driverTook.Seconds())
		}
	}
	slices.Sort(ratios)
	return ratios[len(ratios)/2]
}

// insertWithTheDriver writes as many rows as the sink, with as many at a time, and does nothing else.
func insertWithTheDriver(ctx context.Context, config gocql.ClusterConfig, start time.Time) error {
	config.Consistency, config.PoolConfig.HostSelectionPolicy = gocql.LocalQuorum, gocql.TokenAwareHostPolicy(gocql.RoundRobinHostPolicy())
	session, err := config.CreateSession()
	if err != nil {
		return err
	}
	defer session.Close()
	var next atomic.Int64
	var group errgroup.Group
	id := []byte(rand.Text()[:16])
	for range 64 {
		group.Go(func() (err error) {
			for i := next.Add(1) - 1; i < benchSamples*benchMetrics && err == nil; i = next.Add(1) - 1 {
				err = session.Query("INSERT INTO bench.samples (metric, tags, day, time, micros, id, value) VALUES (?, ?, ?, ?, ?, ?, ?)",
					fmt.Sprint("metric", i%benchMetrics), `{"host":"b"}`, start, start.Unix()*1000+i/benchMetrics*1000, int16(0), id, 1.5).ExecContext(ctx)
			}
			return err
		})
	}
	return group.Wait()
}
