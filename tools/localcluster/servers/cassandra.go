package servers

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bitflow.com/bitflow/tools/localcluster/internal/programs"
)

// CassandraDatacenter is that of StartCassandra's node.
const CassandraDatacenter = "datacenter1"

// With commitlog_sync: batch, a lone node has on disk what it has acknowledged.
const cassandraSettings = `
cluster_name: test
num_tokens: 1
partitioner: org.apache.cassandra.dht.Murmur3Partitioner
endpoint_snitch: SimpleSnitch
listen_address: 127.0.0.1
rpc_address: 127.0.0.1
native_transport_port: %d
storage_port: %d
seed_provider: [{class_name: org.apache.cassandra.locator.SimpleSeedProvider, parameters: [{seeds: "127.0.0.1:%[2]d"}]}]
commitlog_sync: batch
auto_snapshot: false
read_request_timeout: 10s
write_request_timeout: 10s
cas_contention_timeout: 10s
`

const cassandraLogging = `<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender"><encoder><pattern>%level %msg%n</pattern></encoder></appender>
  <root level="WARN"><appender-ref ref="out"/></root>
</configuration>`

// openedToCassandra is the packages of Java that it reaches into.
const openedToCassandra = `java.base/java.io java.base/java.lang java.base/java.lang.reflect java.base/java.math java.base/java.net java.base/java.nio
java.base/java.util java.base/java.util.concurrent java.base/java.util.concurrent.atomic java.base/jdk.internal.misc java.base/jdk.internal.ref
java.base/sun.nio.ch java.rmi/sun.rmi.registry jdk.management/com.sun.management.internal`

// StartCassandra runs one real node of Cassandra 5, which asks for no login and has no JMX port.
func StartCassandra(t testing.TB) *Database {
	t.Helper()
	java := find(t, func(ctx context.Context, progress func(string)) (string, error) {
		return programs.FindJava(ctx, 17, progress)
	})
	jars := find(t, func(ctx context.Context, progress func(string)) (string, error) {
		return programs.FindCassandra(ctx, "5.0.9", progress)
	})
	dir, address := t.TempDir(), reservePort(t)
	jamm, _ := filepath.Glob(filepath.Join(jars, "jamm-*.jar")) // the pattern is valid
	err := errors.Join(
		os.WriteFile(filepath.Join(dir, "cassandra.yaml"), fmt.Appendf(nil, cassandraSettings, address.Port(), reservePort(t).Port()), 0o600),
		os.WriteFile(filepath.Join(dir, "logback.xml"), []byte(cassandraLogging), 0o600),
	)
	if err != nil || len(jamm) == 0 {
		t.Fatalf("%v; %s has the agents %q", err, jars, jamm)
	}
	command := []string{
		filepath.Join(java, "bin", "java"), "-classpath", dir + ":" + jars + "/*", "-javaagent:" + jamm[0],
		"-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:+PerfDisableSharedMem", "-Djava.net.preferIPv4Stack=true",
		"-Djava.io.tmpdir=" + dir, "-Djna.tmpdir=" + dir, "-Dcassandra.storagedir=" + dir, "-Dcassandra.triggers_dir=" + dir,
		"-Dcassandra-foreground=yes", "-Dcassandra.skip_wait_for_gossip_to_settle=0", "-Dcassandra.ring_delay_ms=0",
	}
	for name := range strings.FieldsSeq(openedToCassandra) {
		command = append(command, "--add-opens="+name+"=ALL-UNNAMED")
	}
	return startDatabase(t, address, append(command, "org.apache.cassandra.service.CassandraDaemon"), func() error {
		connection, err := net.Dial("tcp", address.String())
		if err != nil {
			return err
		}
		return connection.Close()
	})
}
