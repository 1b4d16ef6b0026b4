// Package launch writes Cassandra's configuration, and its command line. It uses Java and the jars of the image,
// but none of its scripts, which edit files in place and size the heap by the machine.
package launch

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"unicode/utf16"

	"go.yaml.in/yaml/v3"

	"bitflow.com/bitflow/libs/cassandra/node"
	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/services/cassandra-agent/internal/jolokia"
	"bitflow.com/bitflow/services/cassandra-agent/internal/volume"
)

const confDir = agent.ScratchDir + "/conf"

// storePassword protects nothing, as it stands beside the stores. Java insists on one.
var storePassword = rand.Text()

// Start is what differs from one start of a node to the next.
type Start struct {
	node.Config
	Address string
	Seeds   []string
	// Replaces is the address of the dead node whose place it takes.
	Replaces string
	Record   volume.Record
}

// Rescue reports whether the node is to ask for no login, on loopback alone.
func (s Start) Rescue() bool { return s.Record.Marks[node.MarkRescue] != "" }

// CQLAddress is where the node serves clients.
func (s Start) CQLAddress() string {
	if s.Rescue() {
		return "127.0.0.1"
	}
	return s.Address
}

func (s Start) settings() map[string]any {
	data := volume.Volume(node.DataDir)
	settings := maps.Clone(s.Settings)
	maps.Copy(settings, map[string]any{
		"cluster_name": s.Cluster, "endpoint_snitch": "GossipingPropertyFileSnitch",
		"listen_address": s.Address, "rpc_address": s.CQLAddress(), "broadcast_rpc_address": s.Address,
		"start_native_transport": s.Record.Marks[node.MarkClosed] == "",
		"seed_provider": []any{map[string]any{
			"class_name": "org.apache.cassandra.locator.SimpleSeedProvider", "parameters": []any{map[string]any{"seeds": strings.Join(s.Seeds, ",")}},
		}},
		"data_file_directories": []string{data.Path(volume.Data)}, "commitlog_directory": data.Path(volume.CommitLog),
		"hints_directory": data.Path(volume.Hints), "saved_caches_directory": data.Path(volume.Caches), "cdc_raw_directory": data.Path(volume.CDC),
	})
	if tokens := s.Record.Tokens; len(tokens) > 0 {
		settings["initial_token"], settings["num_tokens"], settings["auto_bootstrap"] = strings.Join(tokens, ","), len(tokens), false
	}
	if s.Rescue() {
		settings["authenticator"], settings["authorizer"] = "AllowAllAuthenticator", "AllowAllAuthorizer"
		delete(settings, "network_authorizer") // it needs a login
	}
	if s.NodeTLS {
		settings["server_encryption_options"] = withStores(map[string]any{"internode_encryption": "all", "require_client_auth": true})
	}
	if s.ClientTLS {
		settings["client_encryption_options"] = withStores(map[string]any{"enabled": true})
	}
	return settings
}

func withStores(options map[string]any) map[string]any {
	maps.Copy(options, map[string]any{
		"optional": false, "store_type": "PKCS12",
		"keystore": keystore, "keystore_password": storePassword, "truststore": truststore, "truststore_password": storePassword,
	})
	return options
}

// WriteSettings writes cassandra.yaml. Cassandra reads it again when it is told to reload its seeds.
func (s Start) WriteSettings() error {
	text, err := yaml.Marshal(s.settings())
	if err != nil {
		return err
	}
	return replaceFile(confDir+"/cassandra.yaml", text)
}

func replaceFile(path string, content []byte) error {
	err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path+".partial", content, 0o600))
	if err != nil {
		return err
	}
	return os.Rename(path+".partial", path)
}

// property escapes a value for a .properties file, which Java reads as Latin-1.
func property(value string) (escaped string) {
	for _, unit := range utf16.Encode([]rune(value)) {
		escaped += fmt.Sprintf(`\u%04x`, unit)
	}
	return escaped
}

const logback = `<configuration>
  <appender name="stdout" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%-5level [%thread] %date{ISO8601} %logger{0} - %msg%n</pattern></encoder>
  </appender>
  <root level="INFO"><appender-ref ref="stdout"/></root>
</configuration>
`

// Command writes all files, and returns the process to start.
func (s Start) Command() (*exec.Cmd, error) {
	err := errors.Join(
		s.WriteSettings(),
		replaceFile(confDir+"/cassandra-rackdc.properties", fmt.Appendf(nil, "dc=%s\nrack=%s\n", property(s.Datacenter), property(s.Rack))),
		replaceFile(confDir+"/logback.xml", []byte(logback)),
		os.MkdirAll(confDir+"/triggers", 0o700),
	)
	if err != nil {
		return nil, fmt.Errorf("write the configuration: %w", err)
	}
	jamm, _ := filepath.Glob(libDir() + "/jamm-*.jar") // the pattern is valid
	if len(jamm) == 0 {
		return nil, fmt.Errorf("%s has no jamm-*.jar: the image needs the layout of the official one", libDir())
	}
	options := []string{
		"-javaagent:" + jamm[0],
		fmt.Sprintf("-javaagent:%s=host=%s,port=%s,discoveryEnabled=false,executor=cached,disableDetectors=true", jolokiaJar, jolokia.Host, jolokia.Port),
		"-XX:+ExitOnOutOfMemoryError", "-XX:+PerfDisableSharedMem", "-Xss512k",
		"-Djdk.attach.allowAttachSelf=true", "-Dio.netty.tryReflectionSetAccessible=true", "-Dio.netty.transport.estimateSizeOnSubmit=false",
		"-Dcassandra-foreground=yes", "-Dcassandra.storagedir=" + node.DataDir, "-Dcassandra.logdir=" + agent.ScratchDir,
		// The port is open whether or not there is a Reaper, so that adding one restarts nothing.
		fmt.Sprint("-Dcassandra.jmx.remote.port=", node.JMXPort), fmt.Sprint("-Dcom.sun.management.jmxremote.rmi.port=", node.JMXPort),
		"-Dcom.sun.management.jmxremote.authenticate=true", "-Dcom.sun.management.jmxremote.password.file=" + jmxUsers,
		"-Djava.rmi.server.hostname=" + s.Address,
	}
	if s.Replaces != "" {
		options = append(options, "-Dcassandra.replace_address_first_boot="+s.Replaces)
	}
	if !s.Record.Member {
		options = append(options, "-Dcassandra.superuser_setup_delay_ms=0")
	}
	return java(append(options, s.JVMOptions...), "org.apache.cassandra.service.CassandraDaemon"), nil
}

func libDir() string { return cmp.Or(os.Getenv("CASSANDRA_HOME"), "/opt/cassandra") + "/lib" }

// opened is the packages of Java that Cassandra reaches into.
var opened = map[string]string{
	"java.base": "java.io java.lang java.lang.module java.lang.ref java.lang.reflect java.math java.net java.nio java.util java.util.concurrent " +
		"java.util.concurrent.atomic jdk.internal.loader jdk.internal.math jdk.internal.misc jdk.internal.module jdk.internal.ref " +
		"jdk.internal.reflect jdk.internal.util.jar sun.nio.ch",
	"java.management":     "com.sun.jmx.remote.security",
	"java.management.rmi": "com.sun.jmx.remote.internal.rmi",
	"java.rmi":            "sun.rmi.registry sun.rmi.server",
	"java.sql":            "java.sql",
	"jdk.management":      "com.sun.management.internal",
	"jdk.unsupported":     "sun.misc",
}

func java(options []string, classAndArguments ...string) *exec.Cmd {
	cmd := exec.Command("java", "-classpath", confDir+":"+libDir()+"/*", "-Djava.io.tmpdir="+agent.ScratchDir, "-Djna.tmpdir="+agent.ScratchDir)
	for module, packages := range opened {
		for name := range strings.FieldsSeq(packages) {
			cmd.Args = append(cmd.Args, "--add-opens="+module+"/"+name+"=ALL-UNNAMED")
		}
	}
	cmd.Args = append(append(cmd.Args, options...), classAndArguments...)
	cmd.Env = append([]string{"MALLOC_ARENA_MAX=4"}, os.Environ()...)
	return cmd
}
